"""Finds and loads config files, bundled or not."""

import inspect
import re
import runpy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from absl import flags
from ml_collections import ConfigDict, config_flags

from jaxverify.errors import UserError

_PACKAGE = Path(__file__).parent
# A wheel carries the configs inside the package; a checkout has them beside it.
_BUNDLED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def load_config(name: str, overrides: Sequence[str] = ()) -> ConfigDict:
    """What `--config=NAME` gives, after flags such as `--config.epochs=2`.

    >>> load_config("prune_cpu:kgat", ["--config.epochs=2"]).model.head
    'kgat'
    """
    values, argv = flags.FlagValues(), ["", f"--config={find_config(name)}", *overrides]
    config = config_flags.DEFINE_config_file("config", flag_values=values, sys_argv=argv)
    with reporting_bad_flags():
        refuse_arguments(values(argv)[1:])
    return config.value


def find_config(value: str) -> str:
    """`NAME[:VARIANT]`, with the path of a bundled config in place of its name."""
    name, variant = split_variant(value)
    path = Path(name)
    if not path.is_file() and path.parent in (Path(), Path("configs")):
        path = _BUNDLED / f"{path.stem}.py"
    if not path.is_file():
        raise UserError(
            f"there is no config file {name!r}; the bundled ones are: {bundled_names()}"
        )
    if variant and not inspect.signature(runpy.run_path(str(path))["get_config"]).parameters:
        raise UserError(f"{name} has no variants; leave out {variant!r}")
    return f"{path}{variant}"


def split_variant(value: str) -> tuple[str, str]:
    """The variant keeps its colon."""
    path = re.sub(r":[^/\\]*$", "", value)
    return path, value.removeprefix(path)


def bundled_names() -> str:
    return ", ".join(sorted(path.stem for path in _BUNDLED.glob("*.py")))


def refuse_arguments(extra: Sequence[str]) -> None:
    if extra:
        raise UserError(f"unexpected argument {extra[0]!r}; flags look like --config.seed=1")


@contextmanager
def reporting_bad_flags() -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except KeyError as error:
        raise UserError(f"unknown config key {error.args[0]}") from None
    except Exception as error:  # ml_collections has no one type for its errors.
        raise UserError(f"bad --config: {error}") from None
