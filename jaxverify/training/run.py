"""The four modes of `python -m jaxverify.main`."""

import json
import logging
from pathlib import Path

from jaxverify.files import write_json, write_jsonl
from jaxverify.task import Task
from jaxverify.training.loop import train
from jaxverify.training.workdir import locked

MODES = ("train", "eval", "predict", "prepare")

_log = logging.getLogger(__name__)


def run(task: Task, mode: str, workdir: Path) -> None:
    """Training ends with an evaluation of the exported model, so that is what gets scored."""
    if mode == "prepare":
        task.prepare()
        _log.info("The data and the encoder are ready.")
        return
    with locked(workdir):
        if mode == "train":
            train(task, workdir)
        split = task.config.predict_split if mode == "predict" else task.config.eval_split
        results = task.evaluate(workdir / "model", split)
        write_jsonl(workdir / "predictions.jsonl", results.predictions)
        _log.info("Wrote predictions for the %s split to %s", split, workdir / "predictions.jsonl")
        if mode != "predict":
            write_json(workdir / "metrics.json", results.metrics)
            print(json.dumps(results.metrics, indent=2))
