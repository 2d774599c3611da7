"""The processes of one run, and how they agree. A single process pays for none of it."""

import os
import sys
from collections.abc import Callable

import jax
import numpy as np
from jax.experimental import multihost_utils
from jaxtyping import ArrayLike, Bool

from jaxverify.errors import UserError

# How long the others outlive a process that has died, or that has left without them.
_PATIENCE_SECONDS = 30

# Not `jax.process_count()`: in someone else's cluster program, each process checks its own claims.
_joined = False


def launched_together() -> bool:
    """Whether launch/local.sh, `srun` or `mpirun` started this process as one of several."""
    counts = ("JAX_NUM_PROCESSES", "SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE")
    return any((_variable(name) or 1) > 1 for name in counts)


def join() -> None:
    """Must come before any computation. JAX finds whatever the environment leaves out."""
    global _joined
    jax.config.update("jax_enable_preemption_service", False)  # It would take over SIGTERM.
    if not any(map(_variable, ("JAX_PROCESS_ID", "SLURM_PROCID", "OMPI_COMM_WORLD_RANK"))):
        print("Waiting for the other processes. --nodistributed runs alone.", file=sys.stderr)
    try:
        jax.distributed.initialize(
            num_processes=_variable("JAX_NUM_PROCESSES"),
            process_id=_variable("JAX_PROCESS_ID"),
            heartbeat_timeout_seconds=_PATIENCE_SECONDS,
            shutdown_timeout_seconds=_PATIENCE_SECONDS,
        )
    except ValueError as error:
        raise UserError(
            f"cannot find the other processes: {error} Outside Slurm, Open MPI and Cloud TPU, set "
            "JAX_COORDINATOR_ADDRESS, JAX_NUM_PROCESSES and JAX_PROCESS_ID."
        ) from None
    _joined = jax.process_count() > 1
    in_any_process(False)  # Connecting times out, so do it before the processes drift apart.


def are_several() -> bool:
    return _joined


def is_leader() -> bool:
    """The leader alone writes logs and results."""
    return not _joined or jax.process_index() == 0


def run_devices() -> list[jax.Device]:
    return jax.devices() if _joined else jax.local_devices()


def in_any_process(flags: Bool[ArrayLike, "*shape"]) -> Bool[np.ndarray, "*shape"]:
    """Every process must call this, from its main thread and in the same order."""
    flags = np.asarray(flags, bool)
    return multihost_utils.process_allgather(flags).any(0) if _joined and flags.size else flags


def all_agree(digest: bytes) -> bool:
    bits = np.unpackbits(np.frombuffer(digest, np.uint8)).astype(bool)
    return not (in_any_process(bits) & in_any_process(~bits)).any()


def on_leader(action: Callable[[], object]) -> None:
    """The others wait for it. If it fails, they leave the leader to say why."""
    failed = True
    try:
        if is_leader():
            action()
        failed = False
    finally:
        if in_any_process(failed) and not failed:
            raise SystemExit(1)


def _variable(name: str) -> int | None:
    value = os.environ.get(name, "")
    if value and not value.isdecimal():
        raise UserError(f"{name} is {value!r}, not a whole number")
    return int(value) if value else None
