"""Workdirs in Cloud Storage, against a stand-in server."""

import json
import time

import pytest

from jaxverify.errors import UserError
from jaxverify.training import bucket
from jaxverify.training.workdir import open_workdir
from tests import tiny
from tests.training.fake_storage import serve
from tests.training.launching import launch, rounded

URL = "gs://bucket/run"


@pytest.fixture
def objects(monkeypatch):
    monkeypatch.setattr(bucket, "_RENEWAL_SECONDS", 0.05)
    monkeypatch.setattr(bucket, "_LEASE_SECONDS", 1.0)
    with serve() as (stored, variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        yield stored


def test_files_are_there_for_the_next_run(objects):
    with open_workdir(URL + "/") as workdir:
        workdir.write(lambda: (workdir.folder / "history.jsonl").write_text("one"))
        workdir.write(lambda: (workdir.folder / "history.jsonl").write_text("two"))
    assert list(objects) == ["run/history.jsonl"]
    objects["run/../outside"] = objects["run-2/other"] = objects["run/checkpoints/1/x"] = 1, b""
    with open_workdir(URL) as workdir:
        assert {each.name: each.read_text() for each in workdir.folder.iterdir()} == {
            "history.jsonl": "two"
        }
        assert not (workdir.folder.parent / "outside").exists()
        assert str(workdir.stage("first").checkpoints) == URL + "/first/checkpoints"


def test_a_live_runs_lock_holds_and_a_dead_runs_lapses(objects):
    objects["run/.lock"] = 1000, b""
    with open_workdir(URL), pytest.raises(UserError, match="in use by another run"):
        open_workdir(URL).__enter__()


def test_a_run_that_has_lost_its_lock_writes_nothing(objects):
    with open_workdir(URL) as workdir:
        objects["run/.lock"] = 1000, b""
        time.sleep(1)
        with pytest.raises(UserError, match="taken over"):
            workdir.write((workdir.folder / "metrics.json").touch)
    assert objects == {"run/.lock": (1000, b"")}


@pytest.mark.parametrize(
    ("url", "message"), [("gs://absent/run", "cannot use gs://absent"), ("s3://a/b", "gs:// path")]
)
def test_a_place_that_cannot_be_used_is_named(url, message, objects):
    with pytest.raises(UserError, match=message):
        open_workdir(url).__enter__()


@pytest.mark.slow
def test_two_processes_train_and_resume_in_a_bucket(objects, prune_run, nli_folder, tmp_path):
    flags = [*tiny.prune_flags(nli_folder), "--config.checkpoint_every=3", f"--workdir={URL}"]
    pair = {"folder": tmp_path, "processes": 2}
    launch([*flags, "--config.max_steps=7"], **pair)
    objects["run/checkpoints/9/default/cut-short"] = 1, b""
    assert "Resuming from step 7" in launch(flags, **pair).stderr
    for name in ("history.jsonl", "predictions.jsonl"):
        stored = list(map(json.loads, objects[f"run/{name}"][1].splitlines()))
        assert stored == rounded(tiny.read_jsonl(prune_run / name))
    assert not any(name.startswith("run/checkpoints/3/") for name in objects)
