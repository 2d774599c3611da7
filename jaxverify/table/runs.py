"""Trains and scores each row with each seed, once. Every run has an ordinary workdir."""

import copy
import dataclasses
import gc
import hashlib
import itertools
import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxverify.errors import UserError
from jaxverify.files import write_json
from jaxverify.metrics.tally import Tally
from jaxverify.systems import create_task
from jaxverify.table.rows import Row
from jaxverify.task import Results, Task
from jaxverify.training.run import run

# Part of the stored scores' name, so that another layout is recomputed rather than misread.
_FORMAT_VERSION = 1

_log = logging.getLogger(__name__)


class Score(NamedTuple):
    """One run, under one protocol."""

    metrics: Mapping[str, Any]
    tally: Tally


Scores = Sequence[Mapping[str, Sequence[Score]]]
"""For each protocol, each row's scores in the order of the seeds."""


class _Run(NamedTuple):
    row: Row
    seed: int
    scores: Path
    """In the run's workdir, and named by a digest of all that decides them."""


class Runs:
    """Making one checks every row, so that no mistake waits for its turn to train."""

    def __init__(
        self, rows: Sequence[Row], seeds: int, protocols: Sequence[str] | None, workdir: str
    ) -> None:
        if "://" in workdir:
            raise UserError(f"a table's --workdir must be a folder, not {workdir}")
        self.folder = Path(workdir).expanduser()
        full = rows[0].config
        if protocols and "protocol" not in full:
            raise UserError("--protocols is for PrunE; VerQCS is given its evidence")
        self._scorings: list[dict[str, str]] = [{}]
        if "protocol" in full:
            names = dict.fromkeys(protocols or ("open", "sampled"))
            self._scorings = [{"protocol": each} for each in names]
        for scoring in self._scorings[1:]:
            _task(full, scoring)

        self._runs: list[_Run] = []
        reference = None
        for row in rows:
            task = _task(row.config, self._scorings[0])
            reference = reference or task
            if not _scored_alike(task, reference):
                raise UserError(f"{row.name} is not scored on the same data as the full model")
            recipe = [_FORMAT_VERSION, dataclasses.asdict(task.config), dict(task.digests)]
            text = json.dumps([*recipe, self._scorings], sort_keys=True)
            name = f"scores-{hashlib.sha256(text.encode()).hexdigest()[:16]}.json"
            for seed in range(full.seed, full.seed + seeds):
                self._runs.append(_Run(row, seed, self.folder / row.name / f"seed-{seed}" / name))

    def complete(self, part: int, parts: int) -> None:
        """Does this part's runs that have no scores yet."""
        pending = [each for each in self._runs[part::parts] if not each.scores.exists()]
        numbered = enumerate(pending, start=1)
        for name, runs in itertools.groupby(numbered, lambda each: each[1].row.name):
            for number, each in runs:
                _log.info("Run %d of %d: %s, seed %d", number, len(pending), name, each.seed)
                self._complete(each)
                gc.collect()
            jax.clear_caches()  # The next row shares none of these programs.

    def scores(self) -> Scores | None:
        """None while any run is missing."""
        if missing := sum(not each.scores.exists() for each in self._runs):
            _log.info("%d runs are left to other parts. The last one writes the table.", missing)
            return None
        found: list[dict[str, list[Score]]] = [{} for _ in self._scorings]
        for each in self._runs:
            for rows, stored in zip(found, json.loads(each.scores.read_bytes()), strict=True):
                tally = Tally(tuple(stored["measures"]), np.array(stored["counts"]))
                rows.setdefault(each.row.name, []).append(Score(stored["metrics"], tally))
        return found

    def _complete(self, each: _Run) -> None:
        workdir = each.scores.parent
        first, *others = (_task(each.row.config, {"seed": each.seed, **s}) for s in self._scorings)
        results = [run(first, "train", workdir)]
        results += [task.evaluate(workdir / "model", task.config.eval_split) for task in others]
        write_json(each.scores, list(map(_stored, results)))


def _task(config: ConfigDict, changes: Mapping[str, object]) -> Task:
    config = copy.deepcopy(config)
    config.update(changes)
    return create_task(config)


def _scored_alike(*tasks: Task) -> bool:
    """A paired comparison needs the same claims on both sides."""
    keys = ("data_dir", "eval_split", "validation_share", "max_eval_examples")
    return len({tuple(getattr(task.config, key) for key in keys) for task in tasks}) == 1


def _stored(results: Results | None) -> dict[str, object]:
    assert results and results.tally, "PrunE and VerQCS tally every labelled split"
    measures, counts = results.tally
    return {"metrics": results.metrics, "measures": measures, "counts": counts.tolist()}
