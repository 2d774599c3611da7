"""Writes a command's output piece by piece, as it is made."""

import contextlib
import logging
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from tqdm import tqdm

from jaxverify.errors import UserError
from jaxverify.files import atomic_file

_log = logging.getLogger(__name__)


def check_destination(path: Path, inputs: Iterable[Path]) -> None:
    """Refuses, before any work is done, a file that cannot or must not be written."""
    if path.is_dir():
        raise UserError(f"--output {path} is a folder")
    if not path.parent.is_dir():
        raise UserError(f"--output {path}: there is no folder {path.parent}")
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise UserError(f"--output {path} is also an input, and would be overwritten")


def write_output(pieces: Iterable[str], path: Path | None) -> None:
    """A file grows as `NAME.partial`, and takes its own name only once it is complete."""
    if path is None:
        _write(pieces, sys.stdout.buffer)
    elif path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
        with path.open("wb") as stream:
            _write(pieces, stream)
    else:
        path = path.resolve()
        partial = path.with_name(f"{path.name}.partial")
        try:
            with atomic_file(path, keep_draft_as=partial) as file:
                _write(pieces, file)
        finally:
            if partial.exists():
                _log.warning("The results so far are in %s", partial)


def _write(pieces: Iterable[str], stream: IO[bytes]) -> None:
    on_screen = stream.isatty()
    for piece in pieces:
        with tqdm.external_write_mode() if on_screen else contextlib.nullcontext():
            stream.write(piece.encode())
            stream.flush()
