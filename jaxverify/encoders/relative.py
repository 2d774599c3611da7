"""DeBERTa's disentangled attention (He et al. 2021, arXiv:2006.03654)."""

import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Int

from jaxverify.encoders.config import EncoderConfig
from jaxverify.encoders.products import matmul

_BLOCKS = 4


class Positions(NamedTuple):
    """The table of distances, or its middle, as one layer projects it."""

    queries: Float[Array, "heads rows dim"]
    keys: Float[Array, "heads rows dim"]


def distance_buckets(length: int, config: EncoderConfig) -> Int[np.ndarray, "2*length"]:
    """The embedding row for each distance from `-length` to `length - 1`.

    Near distances have a row each; far ones share rows on a logarithmic scale.
    """
    span, exact = config.position_buckets, config.position_buckets // 2
    farthest = config.max_relative_positions
    if farthest < 1:
        farthest = config.max_position_embeddings
    distances = np.arange(-length, length)
    size = np.abs(distances)
    growth = np.log(np.maximum(size, exact) / exact) / np.log((farthest - 1) / exact)
    buckets = np.where(size <= exact, size, np.ceil(growth * (exact - 1)) + exact)
    return np.clip(np.sign(distances) * buckets + span, 0, 2 * span - 1).astype(np.int32)


def within_reach(
    table: Float[Array, "buckets dim"], length: int, config: EncoderConfig
) -> Float[Array, "rows dim"]:
    """The middle of the table, as far out as this length reads."""
    first = max(int(distance_buckets(length, config)[0]) - 1, 0)
    return table[first : len(table) - first]


def relative_scores(
    queries: Float[Array, "batch heads length dim"],
    keys: Float[Array, "batch heads length dim"],
    positions: Positions,
    config: EncoderConfig,
    dtype: DTypeLike,
) -> Float[Array, "batch heads length length"]:
    """`q_i . pk(i - j) + k_j . pq(i - j)`."""
    left_out = config.position_buckets - positions.keys.shape[1] // 2
    rows = distance_buckets(queries.shape[2], config) - left_out
    # Entry `length + m` must be distance `-m` for queries: reverse the rows about that entry.
    content_to_position = _by_offset(queries, positions.keys, np.roll(rows[::-1], 1), dtype)
    position_to_content = _by_offset(keys, positions.queries, rows, dtype)
    return content_to_position + position_to_content.swapaxes(-1, -2)


def _by_offset(
    tokens: Float[Array, "batch heads length dim"],
    table: Float[Array, "heads rows dim"],
    rows: Int[np.ndarray, "2*length"],
    dtype: DTypeLike,
) -> Float[Array, "batch heads length length"]:
    """`out[a, b] = tokens[a] . table[rows[length + b - a]]`.

    Scores each block of tokens against all the rows that it reaches, then shifts each token's
    scores into place by reshaping: a gather's gradient is far slower.
    """
    batch, heads, length, width = tokens.shape
    blocks = math.gcd(length, _BLOCKS)
    size = length // blocks
    reached = rows[np.arange(length - size, -1, -size)[:, None] + np.arange(length + size)]
    by_block = jnp.moveaxis(tokens.reshape(batch, heads, blocks, size, width), 0, 2)
    scores = matmul(by_block.reshape(heads, blocks, -1, width), table[:, reached].mT, dtype)
    flat = scores.reshape(heads, blocks, batch, -1)[..., size:]
    shifted = flat.reshape(heads, blocks, batch, size, -1)[..., :length]
    return jnp.moveaxis(shifted, 2, 0).reshape(batch, heads, length, length)
