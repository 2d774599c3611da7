"""Runs a model on many examples, in compiled batches that suit the devices."""

import collections
import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, PartitionSpec
from jaxtyping import PyTree

from jaxverify.files import cache_folder
from jaxverify.placement import Examples, Shape, data_mesh, replicate, spread_examples
from jaxverify.processes import in_any_process
from jaxverify.stopping import stop_if_requested

Precision = Literal["auto", "float32", "bfloat16"]

_FIRST_GROUP = 8


def compute_dtype(precision: Precision) -> np.dtype:
    """`auto` is bfloat16 if every process has hardware for it, and float32 otherwise."""
    if precision == "auto":
        lacks_it = jax.default_backend() == "cpu" and not _cpu_multiplies_bfloat16()
        precision = "float32" if in_any_process(lacks_it) else "bfloat16"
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


def in_groups[Item](items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    """Groups that fill batches, after a small one so that results start early."""
    starts = [0, *range(_FIRST_GROUP, len(items), size), len(items)] if items else []
    for start, end in itertools.pairwise(starts):
        yield items[start:end]


def prefetch[Item](items: Iterable[Item]) -> Iterator[Item]:
    """Prepares the next item on another thread while the caller uses this one."""
    iterator = iter(items)
    with ThreadPoolExecutor(1) as worker:
        upcoming = worker.submit(next, iterator, None)
        while (item := upcoming.result()) is not None:
            upcoming = worker.submit(next, iterator, None)
            yield item


def map_examples[Item](
    function: Callable[[Any, Any], PyTree],
    model: PyTree,
    items: Sequence[Item],
    *,
    shape_of: Callable[[Item], Shape],
    to_example: Callable[[Item, Shape], PyTree],
    micro_batch_tokens: int | None,
) -> list[PyTree]:
    """`function(model, example)` for each item, as NumPy arrays, from batches of one shape each.

    In a run of several processes, all pass the same items, compute a share and get every output.
    """
    groups = collections.defaultdict(list)
    for position, item in enumerate(items):
        groups[shape_of(item)].append(position)

    def batches() -> Iterator[tuple[list[int], PyTree]]:
        for shape, positions in sorted(groups.items()):
            rows = data_mesh().size * rows_per_device(shape, micro_batch_tokens)
            for start in range(0, len(positions), rows):
                chunk = positions[start : start + rows]
                examples = Examples([items[position] for position in chunk], shape, to_example)
                yield chunk, spread_examples(examples, (rows,))

    model, found = replicate(model), {}
    for chunk, batch in prefetch(batches()):
        stop_if_requested()
        outputs = jax.device_get(replicate(on_rows(function, model, batch)))
        for row, position in enumerate(chunk):
            found[position] = jax.tree.map(operator.itemgetter(row), outputs)
    return [found[position] for position in range(len(items))]


def on_rows(function: Callable[[Any, Any], PyTree], shared: PyTree, batch: PyTree) -> PyTree:
    """`function(shared, row)` for a batch's rows, compiled. Each stays on its own device."""
    return _on_rows(function, data_mesh(), shared, batch)


@functools.partial(jax.jit, static_argnums=(0, 1))
def _on_rows(
    function: Callable[[Any, Any], PyTree], mesh: Mesh, shared: PyTree, batch: PyTree
) -> PyTree:
    rows, whole = PartitionSpec(*mesh.axis_names), PartitionSpec()
    mapped = jax.vmap(function, in_axes=(None, 0))
    split = jax.shard_map(
        mapped, mesh=mesh, in_specs=(whole, rows), out_specs=rows, check_vma=False
    )
    return split(shared, batch)


@functools.cache
def _cpu_multiplies_bfloat16() -> bool:
    """Without these instructions, bfloat16 is slower than float32. Only Linux lists them here."""
    flags = Path("/proc/cpuinfo")
    return flags.is_file() and "avx512_bf16" in flags.read_text()
