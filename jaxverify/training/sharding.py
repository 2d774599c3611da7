"""Divides a step's examples among micro-batches and devices, and the state among devices."""

import math

import jax
import numpy as np
from jax.sharding import NamedSharding

from jaxverify.devices import rows_per_device
from jaxverify.placement import Examples, data_mesh, place, sharding, spread_examples
from jaxverify.training.step import PADDING, Batch


def shard_batch(examples: Examples, batch_size: int, micro_batch_tokens: int | None) -> Batch:
    """Pads a short batch to `batch_size`, so that it needs no program of its own."""
    devices = data_mesh().size
    per_device = math.ceil(batch_size / devices)
    most = rows_per_device(examples.shape, micro_batch_tokens)
    at_once = max(rows for rows in range(1, most + 1) if per_device % rows == 0)

    numbers = np.arange(per_device * devices, dtype=np.int32).reshape(-1, at_once * devices)
    numbers[numbers >= len(examples.items)] = PADDING
    return Batch(spread_examples(examples, numbers.shape), place(numbers, sharding(axis=1)))


def split_matrix(array: jax.ShapeDtypeStruct) -> NamedSharding:
    """Along its longest axis that the devices divide. Vectors are too small to be worth it."""
    devices = data_mesh().size
    axes = [axis for axis, size in enumerate(array.shape) if array.ndim > 1 and size % devices == 0]
    return sharding(max(axes, key=array.shape.__getitem__, default=None))
