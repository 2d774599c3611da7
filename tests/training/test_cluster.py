"""The command on several devices and processes, and stopped in every way."""

import json
import shutil
import signal

import pytest

from tests import tiny
from tests.training.launching import launch, rounded
from tests.verqcs.made_up import write_annotations, write_pairs

STEP = r"write .*/history\.jsonl$"
EXAMPLE = r"read .*\.npy$"


def cue(name, pattern, count):
    return {"signal": name, "pattern": pattern, "count": count}


def rows(folder, name="history"):
    return tiny.read_jsonl(folder / "run" / f"{name}.jsonl")


def saved_steps(folder):
    return sorted(path.name for path in (folder / "run" / "checkpoints").iterdir())


def notes(folder, process):
    return (folder / f"notes-{process}").read_text().splitlines()


def assert_alike(folder, reference):
    for name in ("history", "predictions"):
        assert rows(folder, name) == rounded(rows(reference, name))


@pytest.fixture(scope="module")
def flags(nli_folder):
    """Two epochs of seven steps, of which one is short."""
    return [*tiny.prune_flags(nli_folder), "--config.checkpoint_every=3"]


@pytest.fixture(scope="module")
def unbroken(flags, nli_folder, tmp_path_factory):
    task = tiny.task(nli_folder)
    sizes = [len(each.items) for each in task.batches(task.create_model(), range(7))]
    assert min(sizes) % 4
    folder = tmp_path_factory.mktemp("unbroken")
    launch(flags, folder)
    assert any(each["evidence"] for each in rows(folder, "predictions"))
    return folder


def test_a_run_that_is_stopped_and_killed_ends_as_an_unbroken_one(flags, unbroken, tmp_path):
    stopped = launch(flags, tmp_path, cues={0: cue("SIGINT", STEP, 1)}, status=130)
    assert f"Stopping at step {saved_steps(tmp_path)[-1]}" in stopped.stderr
    assert len(rows(tmp_path)) == int(saved_steps(tmp_path)[-1]) < 7

    in_mid_save = cue("SIGKILL", "rename .*/checkpoints/9$", 1)
    launch(flags, tmp_path, cues={0: in_mid_save}, status=-signal.SIGKILL)
    assert "9.orbax-checkpoint-tmp" in saved_steps(tmp_path)
    assert len(rows(tmp_path)) >= 9

    before_validating = cue("SIGTERM", r"rename .*/checkpoints/14\.orbax.*/default$", 1)
    resumed = launch(flags, tmp_path, cues={0: before_validating}, status=143)
    assert "Resuming from step 7" in resumed.stderr
    assert not (tmp_path / "run" / "model").exists()

    assert "Resuming from step 14" in launch(flags, tmp_path).stderr
    for name in ("history.jsonl", "validation.jsonl", "model/weights.safetensors"):
        assert (tmp_path / "run" / name).read_bytes() == (unbroken / "run" / name).read_bytes()


@pytest.mark.slow
def test_a_checkpoint_moves_between_one_device_and_four(flags, unbroken, tmp_path):
    spread = [*flags, "--config.shard_weights", "--config.rematerialize"]
    shutil.copytree(unbroken / "run", tmp_path / "run", ignore=shutil.ignore_patterns("1[24]"))
    killed = {0: cue("SIGTERM", STEP, 3)}
    assert (
        "Resuming from step 7"
        in launch(spread, tmp_path, devices=4, cues=killed, status=143).stderr
    )
    assert json.loads((tmp_path / "run" / "config.json").read_text())["device_count"] == 4
    assert 7 < (reached := len(rows(tmp_path))) < 14
    assert f"Resuming from step {reached}" in launch(flags, tmp_path).stderr
    assert_alike(tmp_path, unbroken)


@pytest.mark.parametrize("one_dies", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_two_processes_share_the_work_and_survive_each_other(one_dies, flags, unbroken, tmp_path):
    pair = {"flags": [*flags, "--config.shard_weights"], "processes": 2, "devices": 2}
    stopped = launch(**pair, folder=tmp_path, cues={1: cue("SIGTERM", EXAMPLE, 14)}, status=143)
    assert stopped.stderr.count("Stopping at step") == 1
    assert (reached := len(rows(tmp_path))) == int(saved_steps(tmp_path)[-1])

    if one_dies:  # The other takes a minute to notice.
        died = launch(**pair, folder=tmp_path, cues={1: cue("SIGKILL", EXAMPLE, 14)}, status=None)
        assert f"Resuming from step {reached}" in died.stderr

    finished = launch(**pair, folder=tmp_path)
    assert finished.stderr.count("Resuming from step") == 1
    assert json.loads(finished.stdout) == json.loads((tmp_path / "run/metrics.json").read_text())
    assert_alike(tmp_path, unbroken)

    def reads(folder, process):
        return sum(each.startswith("read") and ".npy" in each for each in notes(folder, process))

    # It reads half of the training examples' states, and all of those that are scored.
    assert 0 < reads(tmp_path, 1) < 0.75 * reads(unbroken, 0)
    written = [each for each in notes(tmp_path, 1) if each.startswith(f"write {tmp_path}")]
    assert all("/checkpoints/" in each for each in written)


@pytest.mark.slow
@pytest.mark.parametrize("system", ["prune", "verifier", "extractor", "verqcs"])
def test_every_system_gives_one_result_on_any_devices(
    system, nli_folder, bert_folder, ranker_folder, tmp_path, monkeypatch
):
    (data := tmp_path / "data").mkdir()
    common = {"data_dir": data, "epochs": 1, "batch_size": 50, "tuning.dropout": 0.1}
    if system == "prune":
        flags = tiny.prune_flags(nli_folder)
    elif system == "verifier":
        flags = tiny.verifier_flags(nli_folder, ranker_folder)
    elif system == "extractor":
        write_annotations(data)
        changes = {"tuning.frozen_layers": 1, "tuning.dropped_layers": 0, "model.hidden_dim": 32}
        flags = tiny.flags(system, common | changes | {"encoder": nli_folder})
    else:
        write_pairs(data)
        flags = tiny.flags(system, common | {"encoder": bert_folder, "model.hidden_dim": 24})
    for name, options in {
        "one": {},
        "four": {"devices": 4},
        "two": {"processes": 2, "devices": 2},
    }.items():
        monkeypatch.setenv("JAXVERIFY_CACHE", str(tmp_path / f"cache-{name}"))
        launch(flags, tmp_path / name, **options)
        assert_alike(tmp_path / name, tmp_path / "one")
