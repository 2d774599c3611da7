"""Runs a model on many examples, in compiled batches that suit the devices."""

import collections
import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import PyTree
from tqdm import tqdm

from jaxverify.files import cache_folder
from jaxverify.placement import Examples, Shape, data_mesh, replicate, spread_examples
from jaxverify.processes import is_leader
from jaxverify.stopping import stop_if_requested

Item = TypeVar("Item")
Precision = Literal["auto", "float32", "bfloat16"]

_FIRST_GROUP = 8
_FEW_ITEMS, _FEW_ITEMS_BATCH_TOKENS = 4, 256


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

    Yields each item's position with its output, as NumPy arrays, in no particular order. In a run
    of several processes, all pass the same items, compute a share and get every output.
    """
    groups = collections.defaultdict(list)
    for position, item in enumerate(items):
        groups[shape_of(item)].append(position)

    def batches() -> Iterator[tuple[list[int], PyTree]]:
        for shape, positions in sorted(groups.items()):
            rows = mesh.size * rows_per_device(shape, micro_batch_tokens)
            for start in range(0, len(positions), rows):
                chunk = positions[start : start + rows]
                examples = Examples([items[position] for position in chunk], shape, to_example)
                yield chunk, spread_examples(examples, (rows,))

    mesh = data_mesh()
    model = replicate(model)
    hidden = None if is_leader() else True
    with tqdm(total=len(items), desc=description, leave=False, disable=hidden, delay=2) as progress:
        for chunk, batch in prefetch(batches()):
            stop_if_requested()
            outputs = jax.device_get(_map(function, mesh, model, batch))
            for row, position in enumerate(chunk):
                yield position, jax.tree.map(operator.itemgetter(row), outputs)
            progress.update(len(chunk))


def map_in_order(
    function: Callable[[Any, Any], PyTree], model: PyTree, items: Sequence[Item], **options: Any
) -> list[PyTree]:
    """`map_examples`, for outputs that fit in memory together."""
    outputs = dict(map_examples(function, model, items, **options))
    return [outputs[position] for position in range(len(items))]


@functools.partial(jax.jit, static_argnums=(0, 1))
def _map(
    function: Callable[[Any, Any], PyTree], mesh: Mesh, model: PyTree, batch: PyTree
) -> PyTree:
    rows, whole = PartitionSpec(*mesh.axis_names), PartitionSpec()
    mapped = jax.vmap(function, in_axes=(None, 0))
    outputs = jax.shard_map(
        mapped, mesh=mesh, in_specs=(whole, rows), out_specs=rows, check_vma=False
    )(model, batch)
    return jax.lax.with_sharding_constraint(outputs, NamedSharding(mesh, whole))
