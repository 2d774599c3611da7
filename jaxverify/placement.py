"""Puts weights and examples on the run's devices, whichever processes those belong to."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import PyTree

from jaxverify.processes import run_devices


class Shape(NamedTuple):
    """The padded size of one example."""

    windows: int
    length: int
    nodes: int = 0
    depth: int = 0

    @property
    def tokens(self) -> int:
        return self.windows * self.length


class Examples(NamedTuple):
    """A batch's items. Each process turns only its own into arrays."""

    items: Sequence[Any]
    shape: Shape
    to_example: Callable[[Any, Shape], PyTree]
    """Gives a tree of NumPy arrays, padded to the shape."""


def data_mesh() -> Mesh:
    return Mesh(np.array(run_devices()), ("data",))


def sharding(axis: int | None = None) -> NamedSharding:
    """Splits `axis` over all devices, or, with no axis, gives each device a copy."""
    spec = PartitionSpec() if axis is None else PartitionSpec(*[None] * axis, "data")
    return NamedSharding(data_mesh(), spec)


def place(array: jax.Array | np.ndarray, layout: NamedSharding) -> jax.Array:
    """Every process must pass the same values."""
    if layout.is_fully_addressable or not getattr(array, "is_fully_addressable", True):
        return jax.device_put(array, layout)
    # `device_put` would first send every process's copy to every other, to compare them.
    return jax.make_array_from_callback(array.shape, layout, np.asarray(array).__getitem__)


def replicate(tree: PyTree) -> PyTree:
    whole = sharding()
    return jax.tree.map(lambda leaf: place(leaf, whole), tree)


def spread_examples(examples: Examples, axes: tuple[int, ...]) -> PyTree:
    """Stacks the examples along these leading axes, and splits the last over the devices.

    Spare rows repeat an example, so that they stay finite.
    """
    layout = sharding(len(axes) - 1)
    is_local = [each.process_index == jax.process_index() for each in layout.mesh.devices]
    rows = np.arange(math.prod(axes)).reshape(axes)
    own = rows[..., np.repeat(is_local, axes[-1] // len(is_local))]
    needed = own[own < len(examples.items)].tolist() or [0]
    loaded = [examples.to_example(examples.items[row], examples.shape) for row in needed]

    def stack(*leaves: np.ndarray) -> jax.Array:
        shape = np.shape(leaves[0])
        local = np.stack(leaves).reshape(*own.shape, *shape)
        return jax.make_array_from_process_local_data(layout, local, (*axes, *shape))

    return jax.tree.map(stack, *loaded, *loaded[:1] * (own.size - len(loaded)))
