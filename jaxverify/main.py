"""Trains or evaluates a model: python -m jaxverify.main --config=configs/prune.py"""

import json
from pathlib import Path

from absl import app, flags

from jaxverify.cli.launch import (
    config_name,
    parse_flags,
    quieten_libraries,
    reserve_standard_output,
)
from jaxverify.cli.messages import show_progress_messages
from jaxverify.config_files import define_config_flag
from jaxverify.devices import keep_compiled_programs
from jaxverify.errors import exit_on_user_error
from jaxverify.processes import is_leader, join, launched_together
from jaxverify.systems import create_task
from jaxverify.training.run import MODES, run

_CONFIG = define_config_flag()
flags.declare_key_flag(_CONFIG)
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
        workdir = _WORKDIR.value or Path("runs", config_name())
        results = run(create_task(_CONFIG.value), _MODE.value, workdir)
        if results and _MODE.value != "predict" and is_leader():
            print(json.dumps(results.metrics, indent=2))


if __name__ == "__main__":
    app.run(main, flags_parser=parse_flags)
