"""Keeps a workdir to one experiment, and to one process at a time."""

import contextlib
import dataclasses
import json
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

import filelock
import jax
from flax.traverse_util import flatten_dict

import jaxverify
from jaxverify.errors import UserError
from jaxverify.experiment import RESUMABLE_CHANGES
from jaxverify.files import write_json
from jaxverify.task import Stage

FORMAT_VERSION = 1
"""Covers `config.json` and the checkpoints beside it."""

_LIBRARIES = ("jax", "jaxlib", "flax", "optax", "jraph", "orbax-checkpoint", "numpy", "tokenizers")
_OUTPUTS = ("model", "checkpoints", "history.jsonl", "validation.jsonl")


@contextlib.contextmanager
def locked(workdir: Path) -> Iterator[None]:
    workdir.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(workdir / ".lock").acquire(timeout=0)
    except filelock.Timeout:
        raise UserError(f"{workdir} is in use by another run") from None
    with held:
        yield


def record_experiment(workdir: Path, task: Stage) -> None:
    """Writes `config.json`, unless the workdir holds work that this run would spoil."""
    path = workdir / "config.json"
    versions = {name: metadata.version(name) for name in _LIBRARIES}
    record = {
        "format_version": FORMAT_VERSION,
        "config": dataclasses.asdict(task.config),
        "digests": dict(task.digests),
        "versions": {"jaxverify": jaxverify.__version__, **versions},
        "device_count": jax.device_count(),
        "device_kind": jax.devices()[0].device_kind,
    }
    if path.exists():
        earlier = _read_record(path)
        has_progress = (workdir / "model").exists() or any(workdir.glob("checkpoints/*"))
        if has_progress and (changes := _changes(earlier, record)):
            raise UserError(
                f"{workdir} holds a different experiment ({'; '.join(changes)}). "
                "Pass another --workdir."
            )
    elif taken := [name for name in _OUTPUTS if (workdir / name).exists()]:
        raise UserError(
            f"{workdir} already has a {taken[0]} but no config.json. Pass another --workdir."
        )
    write_json(path, record)


def _read_record(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
        version, _, _ = int(record["format_version"]), record["config"], record["digests"]
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path} is not a jaxverify run's. Pass another --workdir.") from None
    if version > FORMAT_VERSION:
        raise UserError(f"{path} has format version {version}, from a newer jaxverify. Upgrade it.")
    return record


def _changes(earlier: dict[str, Any], current: dict[str, Any]) -> list[str]:
    """Keys that the earlier record lacks were added since, and are not changes."""
    # Through JSON, so that a tuple equals the list that it was stored as.
    before, after = (
        flatten_dict(json.loads(json.dumps(each["config"])), sep=".") for each in (earlier, current)
    )
    settings = [
        f"{key} was {value!r}, not {after[key]!r}"
        for key, value in before.items()
        if key not in RESUMABLE_CHANGES and after.get(key, value) != value
    ]
    files = [
        f"{name} has changed"
        for name, digest in earlier["digests"].items()
        if current["digests"].get(name, digest) != digest
    ]
    return settings + files
