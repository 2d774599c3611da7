import json
import shutil
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from safetensors.numpy import load_file
from tensorboardX.proto.event_pb2 import Event

from jaxverify.data.dataset import SAMPLE_FOLDER
from jaxverify.errors import UserError
from jaxverify.parameters import get_parameters
from jaxverify.training import loop
from jaxverify.training.run import run
from jaxverify.training.trainer import Trainer
from jaxverify.training.workdir import open_workdir
from tests import tiny


def train(task, folder):
    with open_workdir(folder) as workdir:
        loop.train(task, workdir)


def history(workdir):
    return tiny.read_jsonl(workdir / "history.jsonl")


def weights(workdir):
    return (workdir / "model" / "weights.safetensors").read_bytes()


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def test_a_run_leaves_its_record(prune_run):
    rows = history(prune_run)
    assert [row["step"] for row in rows] == list(range(1, 15))
    assert {"loss", "retrieval", "stance", "rationale", "l0", "edges_kept"} <= rows[0].keys()
    assert sum(row["loss"] for row in rows[7:]) < sum(row["loss"] for row in rows[:7])

    record = json.loads((prune_run / "config.json").read_text())
    assert (record["device_count"], record["versions"]["jax"]) == (
        jax.device_count(),
        jax.__version__,
    )
    assert "corpus.jsonl" in record["digests"]

    (events,) = (prune_run / "tensorboard").iterdir()
    data, logged = events.read_bytes(), []
    while data:  # Each record is its length, a checksum, the event and another checksum.
        size = int.from_bytes(data[:8], "little")
        values = Event.FromString(data[12 : 12 + size]).summary.value
        logged += [each.simple_value for each in values if each.tag == "train/loss"]
        data = data[16 + size :]
    assert logged == [row["loss"] for row in rows]


def test_the_same_seed_gives_the_same_run(nli_folder, tmp_path, empty_cache):
    # Not `prune_run`: other tests filled its cache from other batches, which round differently.
    first, second = tmp_path / "first", tmp_path / "second"
    for workdir in (first, second):
        train(tiny.task(nli_folder), workdir)
        shutil.rmtree(empty_cache)
    assert history(first) == history(second)
    assert weights(first) == weights(second)


def test_another_seed_gives_another_run(prune_run, nli_folder, tmp_path):
    train(tiny.task(nli_folder, {"seed": 1, "max_steps": 1}), tmp_path)
    assert history(tmp_path)[0]["loss"] != history(prune_run)[0]["loss"]


def test_a_resumed_run_is_the_same_run(prune_run, nli_folder, tmp_path, caplog):
    train(tiny.task(nli_folder, {"max_steps": 3}), tmp_path)
    with (tmp_path / "history.jsonl").open("a") as file:
        file.write('{"step": 4, "loss": 0}\n{"step": 5, "lo')  # As a crash would leave it.
    caplog.set_level("INFO", "jaxverify")
    train(tiny.task(nli_folder), tmp_path)
    assert "Resuming from step 3" in caplog.text
    assert history(tmp_path) == history(prune_run)
    assert weights(tmp_path) == weights(prune_run)


def test_a_workdir_saved_in_format_1_still_resumes(nli_folder, tmp_path):
    """Never regenerate this folder: a failure here means that users' runs are lost too."""
    workdir = shutil.copytree(Path(__file__).parents[1] / "formats" / "workdir_v1", tmp_path / "a")
    train(tiny.task(nli_folder, {"max_steps": 3, "precision": "auto"}), workdir)
    np.testing.assert_equal(
        load_file(workdir / "model" / "weights.safetensors"),
        load_file(workdir / "expected.safetensors"),
    )
    train(tiny.task(nli_folder, {"max_steps": 4, "precision": "auto"}), workdir)
    assert [row["step"] for row in history(workdir)] == [1, 2, 3, 4]


def test_the_best_checkpoint_is_exported(nli_folder, tmp_path):
    task, seen, exported = tiny.task(nli_folder, {"epochs": 4, "checkpoint_every": 5}), [], []

    def validate(model):
        seen.append(model.pooling_query[...].tolist())
        return {"score": [0.1, 0.9, 0.5, 0.2][len(seen) - 1]}

    task.validate = validate
    task.export = lambda model, validation: (
        lambda _: exported.append((model.pooling_query[...].tolist(), validation))
    )
    train(task, tmp_path)
    assert exported == [(seen[1], {"score": 0.9})]
    assert sorted(int(path.name) for path in (tmp_path / "checkpoints").iterdir()) == [14, 25, 28]


def test_without_validation_the_last_step_is_exported(nli_folder, tmp_path, caplog):
    caplog.set_level("INFO", "jaxverify")
    train(
        tiny.task(nli_folder, {"validation_share": 0.0, "max_steps": 3, "checkpoint_every": 1}),
        tmp_path,
    )
    assert "Exported step 3" in caplog.text
    assert not (tmp_path / "validation.jsonl").exists()


def test_a_non_finite_loss_keeps_the_last_good_checkpoint(prune_run, nli_folder, tmp_path):
    task = tiny.task(nli_folder, {"checkpoint_every": 2})
    healthy = task.batches

    def poisoned(model, steps):
        for step, examples in enumerate(healthy(model, steps), start=1):
            inputs = [examples.to_example(each, examples.shape) for each in examples.items]
            if step == 4:
                inputs[0][0].frozen_states[...] = jnp.nan
            yield examples._replace(items=inputs, to_example=lambda each, _: each)

    task.batches = poisoned
    with pytest.raises(UserError, match=r"non-finite .* at step 4.*checkpoint, step 2, is kept"):
        train(task, tmp_path)
    assert history(tmp_path) == history(prune_run)[:3]
    train(tiny.task(nli_folder), tmp_path)
    assert history(tmp_path) == history(prune_run)


def test_a_step_donates_the_trained_weights_and_leaves_the_frozen_ones(nli_folder):
    task = tiny.task(nli_folder, {"precision": "bfloat16"})
    trainer = Trainer(task)
    before = get_parameters(trainer.model)
    (report,) = trainer.steps(task.batches(trainer.model, range(1)))
    assert jnp.isfinite(report.metrics["loss"])
    assert {name for name, each in before.items() if each.is_deleted()} == set(trainer.state.params)
    assert {each.dtype for each in trainer.state.params.values()} == {jnp.dtype("float32")}


def test_another_experiment_is_refused_and_nothing_is_overwritten(prune_run, nli_folder, tmp_path):
    data = shutil.copytree(SAMPLE_FOLDER, tmp_path / "data")
    tiny.write_jsonl(data / "claims_train.jsonl", tiny.read_jsonl(data / "claims_train.jsonl")[1:])
    before = snapshot(prune_run)
    with pytest.raises(
        UserError, match=r"loss\.stance was 1\.0, not 2\.0; claims_train\.jsonl has changed"
    ):
        train(tiny.task(nli_folder, {"loss.stance": 2.0, "data_dir": str(data)}), prune_run)
    assert snapshot(prune_run) == before


def test_a_key_that_an_older_workdir_lacks_had_its_default(prune_run, nli_folder, tmp_path):
    workdir = shutil.copytree(prune_run, tmp_path / "run")
    record = json.loads((workdir / "config.json").read_text())
    del record["config"]["model"]["head"]
    (workdir / "config.json").write_text(json.dumps(record))
    with pytest.raises(UserError, match=r"model\.head was 'prune', not 'kgat'"):
        train(tiny.task(nli_folder, {"model.head": "kgat"}), workdir)


@pytest.mark.parametrize("name", ["config.json", "model"])
def test_someone_elses_folder_is_refused(name, nli_folder, tmp_path):
    (tmp_path / name).write_text("{}")
    with pytest.raises(UserError, match="another --workdir"):
        train(tiny.task(nli_folder), tmp_path)
    assert snapshot(tmp_path) == {tmp_path / name: b"{}"}


def test_a_workdir_in_use_is_refused(nli_folder, tmp_path):
    with open_workdir(tmp_path), pytest.raises(UserError, match="in use by another run"):
        run(tiny.task(nli_folder), "train", tmp_path)


def test_trained_gates_keep_some_edges_and_a_larger_l0_weight_keeps_fewer(
    prune_run, nli_folder, tmp_path
):
    run(tiny.task(nli_folder, {"loss.l0": 10.0}), "train", tmp_path)
    light, heavy = (
        tiny.read_jsonl(each / "validation.jsonl")[-1]["edges_kept"]
        for each in (prune_run, tmp_path)
    )
    assert 0.05 < heavy < light < 0.95
