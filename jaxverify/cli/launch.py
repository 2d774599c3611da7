"""Flag parsing and logging for `python -m jaxverify.main`."""

import inspect
import logging
import os
import re
import runpy
import sys
from pathlib import Path

from absl import app, flags
from absl import logging as absl_logging
from ml_collections import config_flags

from jaxverify.errors import UserError, exit_on_user_error

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the configs inside the package; a checkout has them beside it.
_BUNDLED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def parse_flags(argv: list[str]) -> list[str]:
    """Parses the flags, finding bundled configs by name and reporting mistakes in one line."""
    with exit_on_user_error():
        argv = list(argv)
        for index, argument in enumerate(argv):
            if argument.startswith("--config="):
                argv[index] = "--config=" + _find_config(argument.removeprefix("--config="))
            elif argv[index - 1] == "--config":
                argv[index] = _find_config(argument)
        try:
            _, *extra = app.parse_flags_with_usage(argv)
        except KeyError as error:
            raise UserError(f"unknown config key {error.args[0]}") from None
        except Exception as error:  # ml_collections has no one type for its errors.
            raise UserError(f"bad --config: {error}") from None
        if extra:
            raise UserError(f"unexpected argument {extra[0]!r}; flags look like --config.seed=1")
        if flags.FLAGS.config is None:
            raise UserError(f"pass --config=FILE, or one of: {_bundled_names()}")
    return argv[:1]


def config_name() -> str:
    """The config file's name, followed by its variant if it has one."""
    path, variant = _split_variant(config_flags.get_config_filename(flags.FLAGS["config"]))
    return Path(path).stem + variant.replace(":", "-")


def quieten_libraries() -> None:
    absl_logging.set_verbosity(absl_logging.ERROR)
    absl_logging.get_absl_handler().setLevel(logging.ERROR)


def reserve_standard_output() -> None:
    """Gloo and NCCL print there from C++. This sends their lines to standard error."""
    results = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    sys.stdout = results


def _find_config(value: str) -> str:
    name, variant = _split_variant(value)
    path = Path(name)
    if not path.is_file() and path.parent in (Path(), Path("configs")):
        path = _BUNDLED / f"{path.stem}.py"
    if not path.is_file():
        raise UserError(
            f"there is no config file {name!r}; the bundled ones are: {_bundled_names()}"
        )
    if variant and not inspect.signature(runpy.run_path(str(path))["get_config"]).parameters:
        raise UserError(f"{name} has no variants; leave out {variant!r}")
    return f"{path}{variant}"


def _split_variant(value: str) -> tuple[str, str]:
    path = re.sub(r":[^/\\]*$", "", value)
    return path, value.removeprefix(path)


def _bundled_names() -> str:
    return ", ".join(sorted(path.stem for path in _BUNDLED.glob("*.py")))
