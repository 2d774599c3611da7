"""Orbax checkpoints: the latest two, and the one that did best on validation."""

from pathlib import Path

import jax
import orbax.checkpoint as ocp
from orbax.checkpoint import checkpoint_managers as policies

from jaxverify.task import Scalars
from jaxverify.training.step import TrainState


def _score(validation: Scalars) -> float:
    return validation["score"]


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        best = policies.BestN(get_metric_fn=_score, n=1, keep_checkpoints_without_metrics=False)
        options = ocp.CheckpointManagerOptions(
            best_fn=_score,
            preservation_policy=policies.AnyPreservationPolicy([policies.LatestN(2), best]),
            cleanup_tmp_directories=True,
        )
        self._manager = ocp.CheckpointManager(folder.resolve(), options=options)

    def latest_step(self) -> int | None:
        return self._manager.latest_step()

    def best(self) -> tuple[int, Scalars] | None:
        """The best validated checkpoint's step and figures."""
        self._manager.wait_until_finished()
        step = self._manager.best_step()
        return None if step is None else (step, self._manager.metrics(step))

    def save(self, state: TrainState, validation: Scalars | None) -> None:
        """Returns once the state is copied; writing goes on in the background."""
        arrays = ocp.args.StandardSave(_named_arrays(state))
        self._manager.save(int(state.step), args=arrays, metrics=validation, force=True)

    def restore(self, step: int, like: TrainState) -> TrainState:
        """Gives the arrays the sharding of `like`, whatever they were saved from."""
        outline = _named_arrays(like)
        arrays = self._manager.restore(step, args=ocp.args.StandardRestore(outline))
        return jax.tree.unflatten(jax.tree.structure(like), [arrays[name] for name in outline])

    def close(self) -> None:
        self._manager.close()


def _named_arrays(state: TrainState) -> dict[str, jax.Array]:
    """Flat names keep the stored form free of Optax's container types."""
    leaves = jax.tree.leaves_with_path(state)
    return {jax.tree_util.keystr(path, simple=True, separator=":"): leaf for path, leaf in leaves}
