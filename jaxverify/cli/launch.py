"""Flag parsing and logging for `python -m jaxverify.main`."""

import logging
import os
import sys
from pathlib import Path

from absl import app, flags
from absl import logging as absl_logging
from ml_collections import config_flags

from jaxverify.config_files import (
    bundled_names,
    refuse_arguments,
    reporting_bad_flags,
    split_variant,
)
from jaxverify.errors import UserError, exit_on_user_error


def parse_flags(argv: list[str]) -> list[str]:
    """Parses the flags, reporting mistakes in one line."""
    with exit_on_user_error():
        with reporting_bad_flags():
            refuse_arguments(app.parse_flags_with_usage(argv)[1:])
        if flags.FLAGS.config is None:
            raise UserError(f"pass --config=FILE, or one of: {bundled_names()}")
    return argv[:1]


def config_name() -> str:
    """The config file's name, followed by its variant if it has one."""
    path, variant = split_variant(config_flags.get_config_filename(flags.FLAGS["config"]))
    return Path(path).stem + variant.replace(":", "-")


def quieten_libraries() -> None:
    absl_logging.set_verbosity(absl_logging.ERROR)
    absl_logging.get_absl_handler().setLevel(logging.ERROR)


def reserve_standard_output() -> None:
    """Gloo and NCCL print there from C++. This sends their lines to standard error."""
    results = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    sys.stdout = results
