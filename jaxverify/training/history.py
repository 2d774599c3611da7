"""The record of a run: `history.jsonl`, `validation.jsonl` and TensorBoard scalars."""

import json
from pathlib import Path

from tensorboardX import SummaryWriter

from jaxverify.files import write_jsonl
from jaxverify.task import Scalars


class History:
    """Opens the record at `step`, forgetting any later steps: they are about to be run again."""

    def __init__(self, workdir: Path, step: int) -> None:
        self._paths = {
            "train": workdir / "history.jsonl",
            "validation": workdir / "validation.jsonl",
        }
        for path in filter(Path.exists, self._paths.values()):
            # Whatever follows the last newline is a line that a crash cut short.
            rows = map(json.loads, path.read_bytes().split(b"\n")[:-1])
            write_jsonl(path, (row for row in rows if row["step"] <= step))
        self._board = SummaryWriter(str(workdir / "tensorboard"), purge_step=step + 1)

    def write(self, kind: str, step: int, scalars: Scalars) -> None:
        with self._paths[kind].open("a", encoding="utf-8") as file:
            print(json.dumps({"step": step, **scalars}), file=file)
        for name, value in scalars.items():
            self._board.add_scalar(f"{kind}/{name}", value, step)

    def close(self) -> None:
        self._board.close()
