"""Stacks examples into batches of static shape and spreads them over the devices."""

import collections
import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import PyTree
from tqdm import tqdm

from jaxverify.files import cache_folder

Item = TypeVar("Item")
Precision = Literal["auto", "float32", "bfloat16"]

_FIRST_GROUP = 8
_FEW_ITEMS, _FEW_ITEMS_BATCH_TOKENS = 4, 256


class Shape(NamedTuple):
    """The padded size of one example."""

    windows: int
    length: int
    nodes: int = 0
    depth: int = 0

    @property
    def tokens(self) -> int:
        return self.windows * self.length


def compute_dtype(precision: Precision) -> np.dtype:
    """`auto` is bfloat16 on accelerators, and float32 on a CPU, where bfloat16 is no faster."""
    if precision == "auto":
        precision = "float32" if jax.default_backend() == "cpu" else "bfloat16"
    return jnp.dtype(precision)


def keep_compiled_programs() -> None:
    """Lets later processes skip compilation. Changes JAX's settings, so only commands call it."""
    if not jax.config.values["jax_compilation_cache_dir"]:
        jax.config.update("jax_compilation_cache_dir", str(cache_folder() / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def rows_per_device(shape: Shape, micro_batch_tokens: int | None) -> int:
    """How many examples a device takes at once. A CPU is fastest while they fit its cache."""
    default = 1024 if jax.default_backend() == "cpu" else 8192
    return max(1, (micro_batch_tokens or default) // shape.tokens)


def sharding(axis: int | None = None) -> NamedSharding:
    """Splits `axis` over all devices, or, with no axis, gives each device a copy."""
    spec = PartitionSpec() if axis is None else PartitionSpec(*[None] * axis, "data")
    return NamedSharding(Mesh(np.array(jax.devices()), ("data",)), spec)


def stack_examples(examples: Sequence[PyTree], rows: int) -> PyTree:
    """Stacks examples of one shape. Spare rows repeat the first, so they stay finite."""
    padded = [*examples, *[examples[0]] * (rows - len(examples))]
    return jax.tree.map(lambda *leaves: np.stack(leaves), *padded)


def in_groups(items: Sequence[Item], size: int) -> Iterator[tuple[Sequence[Item], int | None]]:
    """Groups that fill batches, after a small one so that results start early.

    Each comes with its `micro_batch_tokens`: a few items would leave full batches mostly empty.
    """
    batch_tokens = _FEW_ITEMS_BATCH_TOKENS if len(items) <= _FEW_ITEMS else None
    starts = [0, *range(_FIRST_GROUP, len(items), size), len(items)] if items else []
    for start, end in itertools.pairwise(starts):
        yield items[start:end], batch_tokens


def prefetch(items: Iterable[Item]) -> Iterator[Item]:
    """Prepares the next item on another thread while the caller uses this one."""
    iterator = iter(items)
    with ThreadPoolExecutor(1) as worker:
        upcoming = worker.submit(next, iterator, None)
        while (item := upcoming.result()) is not None:
            upcoming = worker.submit(next, iterator, None)
            yield item


def map_examples(
    function: Callable[[Any, Any], PyTree],
    model: PyTree,
    items: Sequence[Item],
    *,
    shape_of: Callable[[Item], Shape],
    to_example: Callable[[Item, Shape], PyTree],
    micro_batch_tokens: int | None,
    description: str,
) -> Iterator[tuple[int, PyTree]]:
    """Runs `function(model, example)` on all items, in compiled batches of one shape each.

    Yields each item's position with its output, as NumPy arrays, in no particular order.
    """
    groups = collections.defaultdict(list)
    for position, item in enumerate(items):
        groups[shape_of(item)].append(position)

    def batches() -> Iterator[tuple[list[int], PyTree]]:
        for shape, positions in sorted(groups.items()):
            rows = jax.device_count() * rows_per_device(shape, micro_batch_tokens)
            for start in range(0, len(positions), rows):
                chunk = positions[start : start + rows]
                examples = [to_example(items[position], shape) for position in chunk]
                yield chunk, jax.device_put(stack_examples(examples, rows), sharding(0))

    model = jax.device_put(model, sharding())
    with tqdm(total=len(items), desc=description, leave=False, disable=None, delay=2) as progress:
        for chunk, batch in prefetch(batches()):
            outputs = jax.device_get(_map(function, model, batch))
            for row, position in enumerate(chunk):
                yield position, jax.tree.map(operator.itemgetter(row), outputs)
            progress.update(len(chunk))


def map_in_order(
    function: Callable[[Any, Any], PyTree], model: PyTree, items: Sequence[Item], **options: Any
) -> list[PyTree]:
    """`map_examples`, for outputs that fit in memory together."""
    outputs = dict(map_examples(function, model, items, **options))
    return [outputs[position] for position in range(len(items))]


@functools.partial(jax.jit, static_argnums=0)
def _map(function: Callable[[Any, Any], PyTree], model: PyTree, batch: PyTree) -> PyTree:
    return jax.vmap(function, in_axes=(None, 0))(model, batch)
