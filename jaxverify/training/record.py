"""`config.json`, which keeps a workdir to one experiment."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from importlib import metadata
from typing import Any

import jax
from flax.traverse_util import flatten_dict

import jaxverify
from jaxverify.errors import UserError
from jaxverify.experiment import RESUMABLE_CHANGES
from jaxverify.files import write_json
from jaxverify.processes import all_agree, in_any_process
from jaxverify.task import Stage
from jaxverify.training.workdir import Workdir

FORMAT_VERSION = 1
"""Covers `config.json` and the checkpoints beside it."""

_LIBRARIES = ("jax", "jaxlib", "flax", "optax", "jraph", "orbax-checkpoint", "numpy", "tokenizers")
_NAME = "config.json"
_OUTPUTS = ("model", "history.jsonl", "validation.jsonl")


def record_experiments(stages: Mapping[Workdir, Stage]) -> None:
    """Writes each `config.json`, unless some folder holds work that this run would spoil."""
    records = {workdir: _record(stage) for workdir, stage in stages.items()}
    inputs = [(each["config"], each["digests"]) for each in records.values()]
    if not all_agree(hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).digest()):
        raise UserError("the processes do not all have the same config, data and encoder")

    def write() -> None:
        for workdir, record in records.items():
            _refuse_other_work(workdir, record, dataclasses.asdict(type(stages[workdir].config)()))
        for workdir, record in records.items():
            workdir.folder.mkdir(exist_ok=True)
            write_json(workdir.folder / _NAME, record)

    root = next(iter(stages))
    root.share(write)
    if in_any_process(not (root.folder / _NAME).exists()):
        raise UserError(f"not every process can see {root}. Use shared storage or a gs:// path.")


def _record(stage: Stage) -> dict[str, Any]:
    versions = {name: metadata.version(name) for name in _LIBRARIES}
    return {
        "format_version": FORMAT_VERSION,
        "config": dataclasses.asdict(stage.config),
        "digests": dict(stage.digests),
        "versions": {"jaxverify": jaxverify.__version__, **versions},
        "device_count": jax.device_count(),
        "process_count": jax.process_count(),
        "device_kind": jax.devices()[0].device_kind,
    }


def _refuse_other_work(workdir: Workdir, record: dict[str, Any], defaults: dict[str, Any]) -> None:
    taken = [name for name in _OUTPUTS if (workdir.folder / name).exists()]
    if workdir.checkpoints.exists() and any(workdir.checkpoints.iterdir()):
        taken.append("checkpoints")
    if (workdir.folder / _NAME).exists():
        changes = _changes(_read_record(workdir), record, defaults)
        if taken and changes:
            raise UserError(
                f"{workdir} holds a different experiment ({'; '.join(changes)}). "
                "Pass another --workdir."
            )
    elif taken:
        raise UserError(f"{workdir} already has {taken[0]} but no {_NAME}. Pass another --workdir.")


def _read_record(workdir: Workdir) -> dict[str, Any]:
    path = f"{workdir}/{_NAME}"
    try:
        record = json.loads((workdir.folder / _NAME).read_bytes())
        version, _, _ = int(record["format_version"]), record["config"], record["digests"]
    except ValueError, KeyError, TypeError:
        raise UserError(f"{path} is not a jaxverify run's. Pass another --workdir.") from None
    if version > FORMAT_VERSION:
        raise UserError(f"{path} has format version {version}, from a newer jaxverify. Upgrade it.")
    return record


def _changes(
    earlier: dict[str, Any], current: dict[str, Any], defaults: dict[str, Any]
) -> list[str]:
    """Keys that the earlier record lacks were added since, so it had their defaults."""
    # Through JSON, so that a tuple equals the list that it was stored as.
    implied, before, after = (
        flatten_dict(json.loads(json.dumps(each)), sep=".")
        for each in (defaults, earlier["config"], current["config"])
    )
    settings = [
        f"{key} was {value!r}, not {after[key]!r}"
        for key, value in (implied | before).items()
        if key not in RESUMABLE_CHANGES and after.get(key, value) != value
    ]
    files = [
        f"{name} has changed"
        for name, digest in earlier["digests"].items()
        if current["digests"].get(name, digest) != digest
    ]
    return settings + files
