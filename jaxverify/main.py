"""Trains or evaluates a model: python -m jaxverify.main --config=configs/prune.py"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from absl import app, flags
from ml_collections import config_flags

from jaxverify.cascade.task import CascadeTask
from jaxverify.cli.launch import (
    config_name,
    parse_flags,
    quieten_libraries,
    reserve_standard_output,
)
from jaxverify.cli.messages import show_progress_messages
from jaxverify.devices import keep_compiled_programs
from jaxverify.errors import UserError, exit_on_user_error
from jaxverify.extraction.task import ExtractorTask
from jaxverify.processes import is_leader, join, launched_together
from jaxverify.prune.task import PruneTask
from jaxverify.task import Task
from jaxverify.training.run import MODES, run
from jaxverify.verqcs.task import VerqcsTask

_TASKS: dict[str, Callable[[dict[str, Any]], Task]] = {
    "prune": PruneTask,
    "cascade": CascadeTask,
    "extractor": ExtractorTask,
    "verqcs": VerqcsTask,
}

_CONFIG = config_flags.DEFINE_config_file(
    "config",
    help_string="A config file, or a bundled one's name, such as prune, verqcs or demo.",
)
_WORKDIR = flags.DEFINE_string("workdir", None, "A folder or gs:// path. Default: runs/CONFIG.")
_MODE = flags.DEFINE_enum("mode", "train", MODES, "What to do.")
_DISTRIBUTED = flags.DEFINE_bool(
    "distributed",
    None,
    "Join the other processes of a cluster. Default: if a launcher started several.",
)


def main(_: list[str]) -> None:
    quieten_libraries()
    with exit_on_user_error():
        if launched_together() if _DISTRIBUTED.value is None else _DISTRIBUTED.value:
            reserve_standard_output()
            join()
        show_progress_messages(silent=not is_leader())
        keep_compiled_programs()
        if (system := _CONFIG.value.get("system")) not in _TASKS:
            raise UserError(f"--config.system is {system!r}; expected one of: {', '.join(_TASKS)}")
        workdir = _WORKDIR.value or Path("runs", config_name())
        run(_TASKS[system](_CONFIG.value.to_dict()), _MODE.value, workdir)


if __name__ == "__main__":
    app.run(main, flags_parser=parse_flags)
