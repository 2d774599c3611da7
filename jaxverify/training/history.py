"""The record of a run: `history.jsonl`, `validation.jsonl` and TensorBoard scalars."""

import json
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from tensorboardX import SummaryWriter

from jaxverify.files import write_jsonl
from jaxverify.processes import is_leader
from jaxverify.task import Scalars


class History:
    """Every process keeps the validations in memory, and the leader writes the files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._paths = {"train": folder / "history.jsonl", "validation": folder / "validation.jsonl"}
        self._board: SummaryWriter | None = None
        self.validations: dict[int, Scalars] = {}

    def resume(self, saved_steps: Collection[int]) -> None:
        """Forgets the steps after the last saved one: they are about to be run again."""
        last = max(saved_steps, default=0)
        for row in _read(self._paths["validation"], last):
            if (step := row.pop("step")) in saved_steps:
                self.validations[step] = row
        if is_leader():
            for path in filter(Path.exists, self._paths.values()):
                write_jsonl(path, _read(path, last))
            self._board = SummaryWriter(str(self._folder / "tensorboard"), purge_step=last + 1)

    def best_step(self) -> int | None:
        """Of equals, the latest."""
        scores = [(each["score"], step) for step, each in self.validations.items()]
        return max(scores)[1] if scores else None

    def write(self, kind: str, step: int, scalars: Scalars) -> None:
        if kind == "validation":
            self.validations[step] = scalars
        if self._board:
            with self._paths[kind].open("a", encoding="utf-8") as file:
                print(json.dumps({"step": step, **scalars}), file=file)
            for name, value in scalars.items():
                self._board.add_scalar(f"{kind}/{name}", value, step)

    def flush(self) -> None:
        """Comes before each checkpoint, so that no crash leaves a saved step unrecorded."""
        if self._board:
            self._board.flush()
            for path in filter(Path.exists, self._paths.values()):
                with path.open("a") as file:
                    os.fsync(file.fileno())

    def close(self) -> None:
        if self._board:
            self._board.close()


def _read(path: Path, last_step: int) -> list[dict[str, Any]]:
    if not path.exists():
        return []
    # Whatever follows the last newline is a line that a crash cut short.
    rows = map(json.loads, path.read_bytes().split(b"\n")[:-1])
    return [row for row in rows if row["step"] <= last_step]
