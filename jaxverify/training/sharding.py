"""Divides a step's examples among micro-batches and devices."""

import math

import jax
import numpy as np

from jaxverify.devices import rows_per_device, sharding, stack_examples
from jaxverify.task import Examples
from jaxverify.training.step import PADDING, Batch


def shard_batch(examples: Examples, batch_size: int, micro_batch_tokens: int | None) -> Batch:
    """Pads a short batch to `batch_size`, so that it needs no program of its own."""
    devices = jax.device_count()
    per_device = math.ceil(batch_size / devices)
    most = rows_per_device(examples.shape, micro_batch_tokens)
    at_once = max(rows for rows in range(1, most + 1) if per_device % rows == 0)

    numbers = np.arange(per_device * devices, dtype=np.int32)
    numbers[len(examples.items) :] = PADDING
    flat = Batch(stack_examples(examples.items, len(numbers)), numbers)
    batch = jax.tree.map(lambda leaf: leaf.reshape(-1, at_once * devices, *leaf.shape[1:]), flat)
    return jax.device_put(batch, sharding(axis=1))
