"""Runs an encoder on many windows, a layer at a time. For prediction, and for frozen layers.

With adapters merged in, one layer's program serves all the others. It compiles so fast that lengths
can be close together, and little is padding.
"""

import collections
from collections.abc import Callable, Iterator, Sequence

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, PyTree
from tqdm import tqdm

from jaxverify.devices import map_examples, on_rows, rows_per_device
from jaxverify.encoders.config import TuningConfig
from jaxverify.encoders.layer import EncoderLayer
from jaxverify.encoders.model import Embeddings, Encoder
from jaxverify.encoders.relative import Positions
from jaxverify.encoders.tokenizer import Window, pad_windows
from jaxverify.memory import release_freed_memory
from jaxverify.placement import Examples, Shape, data_mesh, replicate, spread_examples
from jaxverify.processes import is_leader
from jaxverify.stopping import stop_if_requested

States = Float[np.ndarray, "length dim"]
"""One window's, without padding."""
_Rows = tuple[Float[Array, "1 length dim"], Bool[Array, "1 length"]]

# A chunk's states are all in every process's memory at once.
_BATCHES_PER_CHUNK = 8


def in_chunks[Item](
    items: Sequence[Item], windows_of: Callable[[Item], Sequence[Window]], description: str
) -> Iterator[list[int]]:
    """The items' positions, longest first, as many at a time as to encode together."""
    lengths = [[len(window.ids) for window in windows_of(item)] for item in items]
    most = max(_BATCHES_PER_CHUNK, data_mesh().size) * rows_per_device(Shape(1, 1), None)
    chunks: list[list[int]] = []
    tokens = most
    for position in sorted(range(len(items)), key=lambda each: -max(lengths[each])):
        if tokens >= most:
            chunks.append([])
            tokens = 0
        chunks[-1].append(position)
        tokens += sum(lengths[position])
    hidden = None if is_leader() else True
    with tqdm(total=len(items), desc=description, leave=False, disable=hidden, delay=2) as progress:
        for chunk in chunks:
            release_freed_memory()
            yield chunk
            progress.update(len(chunk))


def lower_states(
    encoder: Encoder, windows: Sequence[Window], micro_batch_tokens: int | None
) -> list[States]:
    """`Encoder.lower` of each window."""
    embedded = map_examples(
        Embeddings.__call__,
        encoder.embeddings,
        windows,
        shape_of=lambda each: _shape(encoder, max(64, 1 << (len(each.ids) - 1).bit_length())),
        to_example=lambda each, shape: pad_windows([each], 1, shape.length),
        micro_batch_tokens=None,
    )
    states = [each[0, : len(window.ids)] for each, window in zip(embedded, windows, strict=True)]
    return _through(encoder, encoder.frozen_layers(), states, micro_batch_tokens)


def upper_states(
    encoder: Encoder, lower: Sequence[States], micro_batch_tokens: int | None
) -> list[States]:
    """`Encoder.upper` of each window's `lower` states."""
    return _through(encoder, encoder.tuned_layers(), lower, micro_batch_tokens)


def pad_states(states: Sequence[States], shape: Shape) -> Float[np.ndarray, "windows length dim"]:
    padded = np.zeros((shape.windows, shape.length, states[0].shape[-1]), states[0].dtype)
    for row, each in zip(padded, states, strict=False):
        row[: len(each)] = each
    return padded


def padded_length(length: int) -> int:
    """A multiple of 16, and past 256 tokens one of eight steps to each doubling.

    >>> [padded_length(each) for each in (3, 64, 65, 129, 257, 512, 513)]
    [16, 64, 80, 144, 288, 512, 576]
    """
    step = 1 << max((length - 1).bit_length() - 4, 4)
    return -(-length // step) * step


def plan_batches(
    encoder: Encoder, lengths: Sequence[int], micro_batch_tokens: int | None
) -> Iterator[tuple[list[int], int, Shape]]:
    """Each batch's positions, rows and shape. What does not fill a batch goes in small ones.

    A window's padding depends on it alone, so that its neighbours cannot change its rounding.
    """
    groups, devices = collections.defaultdict(list), data_mesh().size
    for position, length in enumerate(lengths):
        groups[_shape(encoder, padded_length(length))].append(position)
    for shape, waiting in groups.items():
        full = rows_per_device(shape, micro_batch_tokens)
        while waiting:
            rows = devices * (full if len(waiting) >= devices * full else max(full // 8, 1))
            yield waiting[:rows], rows, shape
            del waiting[:rows]


def _shape(encoder: Encoder, length: int) -> Shape:
    return Shape(1, min(length, encoder.config.max_tokens or length))


def _through(
    encoder: Encoder,
    layers: Sequence[EncoderLayer],
    states: Sequence[States],
    micro_batch_tokens: int | None,
) -> list[States]:
    """Each layer takes all batches in turn, so that its positions are projected once."""
    if not layers:
        return list(states)

    def to_row(each: States, shape: Shape) -> PyTree:
        padded = pad_states([each], shape).astype(encoder.embeddings.state_dtype, copy=False)
        return padded, np.arange(shape.length)[None] < len(each)

    plan = list(plan_batches(encoder, list(map(len, states)), micro_batch_tokens))
    batches = [
        spread_examples(Examples([states[each] for each in positions], shape, to_row), (rows,))
        for positions, rows, shape in plan
    ]
    embeddings = replicate(encoder.embeddings)
    for layer in map(replicate, layers):
        stop_if_requested()
        shared = layer.merged(), _positions(layer, embeddings)
        batches = jax.block_until_ready([on_rows(_apply, shared, each) for each in batches])
    found = {
        position: row[0, : len(states[position])]
        for (positions, _, _), (rows, _) in zip(plan, batches, strict=True)
        for position, row in zip(positions, jax.device_get(replicate(rows)), strict=False)
    }
    return [found[position] for position in range(len(states))]


@jax.jit
def _positions(layer: EncoderLayer, embeddings: Embeddings) -> Positions | None:
    return layer.project_positions(embeddings.relative_positions())


def _apply(shared: tuple[EncoderLayer, Positions | None], rows: _Rows) -> _Rows:
    (layer, positions), (states, mask) = shared, rows
    return layer(states, mask, positions, TuningConfig(), None), mask
