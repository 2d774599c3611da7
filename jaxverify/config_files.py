"""Finds and loads config files, bundled or not."""

import inspect
import re
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType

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
    values, argv = flags.FlagValues(), ["", f"--config={name}", *overrides]
    config = define_config_flag(values, argv)
    with reporting_bad_flags():
        refuse_arguments(values(argv)[1:])
    return config.value


def define_config_flag(
    values: flags.FlagValues = flags.FLAGS, argv: list[str] | None = None
) -> flags.FlagHolder:
    """`--config=NAME[:VARIANT]`, and a flag for each of its keys."""
    holder = config_flags.DEFINE_config_file(
        "config",
        help_string="A config file, or a bundled one's name, such as prune, verqcs or demo.",
        flag_values=values,
        sys_argv=argv,
    )
    # ml_collections' own parser calls `load_module`, which Python 3.15 does not have.
    values["config"].parser = _ConfigParser()
    return holder


class _ConfigParser(flags.ArgumentParser):
    def parse(self, argument: str) -> ConfigDict:
        name, variant = split_variant(argument)
        path = _find_config(name)
        try:
            get_config = _import_file(path).get_config
            if variant and not inspect.signature(get_config).parameters:
                raise UserError(f"{name} has no variants; leave out {variant!r}")
            return (get_config(variant[1:]) if variant else get_config()).lock()
        except UserError:
            raise
        except Exception as error:  # The file is the user's code, so its line is wanted.
            raise UserError(f"{path} failed:\n{traceback.format_exc()}") from error


def _find_config(name: str) -> Path:
    path = Path(name)
    if not path.is_file() and path.parent in (Path(), Path("configs")):
        path = _BUNDLED / f"{path.stem}.py"
    if not path.is_file():
        raise UserError(
            f"there is no config file {name!r}; the bundled ones are: {bundled_names()}"
        )
    return path


def _import_file(path: Path) -> ModuleType:
    loader = SourceFileLoader(f"{path.stem}_config", str(path))
    spec = spec_from_loader(loader.name, loader)  # type: ignore[arg-type]
    assert spec is not None
    module = sys.modules[loader.name] = module_from_spec(spec)
    loader.exec_module(module)
    return module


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
