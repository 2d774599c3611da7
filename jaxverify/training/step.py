"""The training step: a pure function, for `jax.jit` or `jax.pmap`."""

import functools
from collections.abc import Callable, Hashable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.sharding import Mesh, PartitionSpec
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray, PyTree

Metrics = dict[str, Float[Array, ""]]
LossFunction = Callable[[PyTree, PyTree, PyTree, PRNGKeyArray], Metrics]
"""`(params, frozen, example, key)` to one example's `loss` and any other terms."""

PADDING = -1


class TrainState(NamedTuple):
    step: Int[Array, ""]
    params: PyTree
    opt_state: optax.OptState

    @classmethod
    def create(cls, params: PyTree, optimizer: optax.GradientTransformation) -> TrainState:
        return cls(jnp.zeros((), jnp.int32), params, optimizer.init(params))


class Batch(NamedTuple):
    """One step's examples, with leading axes `[micro_batches, rows]`."""

    examples: PyTree
    numbers: Int[ArrayLike, "micro_batches rows"]
    """Each example's place in the step, which picks its noise. `PADDING` rows are ignored."""


def train_step(
    state: TrainState,
    frozen: PyTree,
    batch: Batch,
    key: PRNGKeyArray,
    *,
    loss_fn: LossFunction,
    optimizer: optax.GradientTransformation,
    axis_name: str | None = None,
    mesh: Mesh | None = None,
) -> tuple[TrainState, Metrics]:
    """Takes one optimizer step on the examples' mean loss, accumulated over micro-batches.

    An example's noise comes from `key`, the step and its number, so the result does not depend on
    how the batch is divided among devices and micro-batches.

    Args:
        state: What is trained.
        frozen: Passed to `loss_fn` without being differentiated.
        batch: The examples.
        key: The run's key, the same at every step and on every device.
        loss_fn: See `LossFunction`.
        optimizer: The one that `state` was created with.
        axis_name: The mapped axis, under `jax.pmap`.
        mesh: Under `jax.jit`, the devices that share the rows. They then exchange gradients once a
            step rather than once a micro-batch. `state` may be sharded over them in any way.

    Returns:
        The next state, and the mean of each term along with `gradient_norm`.
    """
    axes = mesh.axis_names if mesh else axis_name
    mean_gradients: Callable[..., PyTree] = functools.partial(_mean_gradients, loss_fn, axes)
    if mesh:
        whole, rows = PartitionSpec(), PartitionSpec(None, mesh.axis_names)
        specs = (whole, whole, rows, whole)
        mean_gradients = jax.shard_map(
            mean_gradients, mesh=mesh, in_specs=specs, out_specs=whole, check_vma=False
        )
    step_key = jax.random.fold_in(key, state.step)
    gradients, metrics = mean_gradients(state.params, frozen, batch, step_key)
    updates, opt_state = optimizer.update(gradients, state.opt_state, state.params)
    next_state = TrainState(state.step + 1, optax.apply_updates(state.params, updates), opt_state)
    return next_state, {**metrics, "gradient_norm": optax.tree.norm(gradients)}


def _mean_gradients(
    loss_fn: LossFunction,
    axis_name: Hashable | None,
    params: PyTree,
    frozen: PyTree,
    batch: Batch,
    step_key: PRNGKeyArray,
) -> tuple[PyTree, Metrics]:
    count = jnp.sum(jnp.not_equal(batch.numbers, PADDING))
    if axis_name:
        count = jax.lax.psum(count, axis_name)

    def share_of_loss(params: PyTree, micro: Batch) -> tuple[Array, Metrics]:
        keys = jax.vmap(jax.random.fold_in, (None, 0))(step_key, micro.numbers)
        terms = jax.vmap(loss_fn, (None, None, 0, 0))(params, frozen, micro.examples, keys)
        weights = jnp.not_equal(micro.numbers, PADDING) / count
        shares = {name: jnp.sum(term * weights) for name, term in terms.items()}
        return shares["loss"], shares

    def gradients_of(micro: Batch) -> tuple[PyTree, Metrics]:
        return jax.grad(share_of_loss, has_aux=True)(params, micro)

    total = _sum_over_micro_batches(gradients_of, batch)
    return jax.lax.psum(total, axis_name) if axis_name else total


def _sum_over_micro_batches(function: Callable[[Batch], PyTree], batch: Batch) -> PyTree:
    first = jax.tree.map(lambda leaf: leaf[0], batch)
    if jnp.shape(batch.numbers)[0] == 1:
        return function(first)
    function = jax.jit(function)  # Traced once, for both the shapes and the loop.
    zeros = optax.tree.zeros_like(jax.eval_shape(function, first))
    total, _ = jax.lax.scan(
        lambda total, micro: (optax.tree.add(total, function(micro)), None), zeros, batch
    )
    return total
