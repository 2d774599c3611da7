"""The four modes of `python -m jaxverify.main`."""

import logging
from pathlib import Path

import jax

from jaxverify.errors import UserError
from jaxverify.files import write_json, write_jsonl
from jaxverify.processes import are_several
from jaxverify.stopping import handling_signals
from jaxverify.task import Results, Task
from jaxverify.training.loop import train
from jaxverify.training.workdir import open_workdir

MODES = ("train", "eval", "predict", "prepare")

_log = logging.getLogger(__name__)


def run(task: Task, mode: str, location: str | Path) -> Results | None:
    """Training ends with an evaluation of the exported model, so that is what gets scored."""
    if mode == "prepare":
        task.prepare()
        _log.info("The data and the encoder are ready.")
        return None
    if jax.process_count() > 1 and not are_several():
        raise UserError("these devices span several hosts: pass --distributed on all of them")
    with handling_signals(), open_workdir(location) as workdir:
        if mode == "train":
            train(task, workdir)
        split = task.config.predict_split if mode == "predict" else task.config.eval_split
        results = task.evaluate(workdir.folder / "model", split)

        def write_results() -> None:
            write_jsonl(workdir.folder / "predictions.jsonl", results.predictions)
            if mode != "predict":
                write_json(workdir.folder / "metrics.json", results.metrics)

        workdir.write(write_results)
        _log.info("Wrote predictions for the %s split to %s/predictions.jsonl", split, workdir)
        return results
