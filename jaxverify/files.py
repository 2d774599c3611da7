"""Atomic writes, digests and the cache folder."""

import contextlib
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import platformdirs


def cache_folder() -> Path:
    """Where downloaded data, frozen layers' output and compiled programs are kept."""
    return Path(os.environ.get("JAXVERIFY_CACHE") or platformdirs.user_cache_dir("jaxverify"))


def file_digest(path: Path) -> str:
    """The file's SHA-256, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextlib.contextmanager
def atomic_file(path: Path, *, keep_draft_as: Path | None = None) -> Iterator[IO[bytes]]:
    """Opens a file that takes the place of `path` only once it is complete.

    Until then it is hidden, unless it has a name of its own, under which it outlasts a failure.
    """
    draft = keep_draft_as or _hidden_sibling(path)
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        if draft.exists() and not (keep_draft_as and draft.stat().st_size):
            draft.unlink()


@contextlib.contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Makes a folder that takes the place of `path` only once it is complete."""
    draft, previous = _hidden_sibling(path), _hidden_sibling(path)
    draft.mkdir(parents=True)
    try:
        yield draft
        if path.exists():
            path.rename(previous)
        draft.rename(path)
        shutil.rmtree(previous, ignore_errors=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_json(path: Path, value: object) -> None:
    with atomic_file(path) as file:
        file.write(json.dumps(value, indent=2).encode() + b"\n")


def write_jsonl(path: Path, rows: Iterable[object]) -> None:
    with atomic_file(path) as file:
        file.writelines(json.dumps(row).encode() + b"\n" for row in rows)


def _hidden_sibling(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid.uuid4().hex}")
