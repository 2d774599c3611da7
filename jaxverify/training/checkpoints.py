"""Orbax checkpoints: the latest few, and the one that did best on validation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import orbax.checkpoint as ocp
from etils import epath
from orbax.checkpoint import checkpoint_managers as policies

from jaxverify import stopping
from jaxverify.training.step import TrainState


@dataclass
class _KeepBest:
    best_step: Callable[[], int | None]

    def should_preserve(self, checkpoints: Sequence[Any], *, context: Any) -> list[bool]:
        return [each.step == self.best_step() for each in checkpoints]


class Checkpoints:
    """Every process takes part. A save that was cut short is discarded on opening."""

    def __init__(self, folder: epath.Path, keep: int, best_step: Callable[[], int | None]) -> None:
        kept = policies.AnyPreservationPolicy([policies.LatestN(keep), _KeepBest(best_step)])
        options = ocp.CheckpointManagerOptions(
            preservation_policy=kept, cleanup_tmp_directories=True
        )
        self._manager = ocp.CheckpointManager(folder, options=options)

    def latest_step(self) -> int | None:
        return self._manager.latest_step()

    def steps(self) -> Sequence[int]:
        return self._manager.all_steps()

    def save(self, state: TrainState) -> None:
        """Returns once the state is copied; writing goes on in the background."""
        arrays = ocp.args.StandardSave(_named_arrays(state))
        self._manager.save(int(state.step), args=arrays, force=True)

    def restore(self, step: int, like: TrainState) -> TrainState:
        """Gives the arrays the sharding of `like`, whatever they were saved from."""
        self._manager.wait_until_finished()
        outline = _named_arrays(like)
        arrays = self._manager.restore(step, args=ocp.args.StandardRestore(outline))
        return jax.tree.unflatten(jax.tree.structure(like), [arrays[name] for name in outline])

    def close(self) -> None:
        with stopping.deferred():
            self._manager.close()


def _named_arrays(state: TrainState) -> dict[str, jax.Array]:
    """Flat names keep the stored form free of Optax's container types."""
    leaves = jax.tree.leaves_with_path(state)
    return {jax.tree_util.keystr(path, simple=True, separator=":"): leaf for path, leaf in leaves}
