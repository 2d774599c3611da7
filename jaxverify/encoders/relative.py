"""DeBERTa's disentangled attention (He et al. 2021, arXiv:2006.03654)."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxverify.encoders.config import EncoderConfig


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


def relative_scores(
    queries: Float[Array, "batch heads length dim"],
    keys: Float[Array, "batch heads length dim"],
    position_queries: Float[Array, "heads 2*length dim"],
    position_keys: Float[Array, "heads 2*length dim"],
) -> Float[Array, "batch heads length length"]:
    """`q_i . pk(i - j) + k_j . pq(i - j)`, with position rows as `distance_buckets` orders them."""
    # Row `length + m` must hold distance `-m` for queries: reverse the table about that row.
    mirrored_keys = jnp.roll(position_keys[:, ::-1], 1, axis=1)
    content_to_position = _by_offset(queries, mirrored_keys)
    position_to_content = _by_offset(keys, position_queries)
    return content_to_position + position_to_content.swapaxes(-1, -2)


def _by_offset(
    tokens: Float[Array, "batch heads length dim"], table: Float[Array, "heads 2*length dim"]
) -> Float[Array, "batch heads length length"]:
    """`out[a, b] = tokens[a] . table[length + b - a]`.

    Scores every row of the table, then shifts each token's scores into place by reshaping: a
    gather's gradient is far slower.
    """
    batch, heads, length, _ = tokens.shape
    scores = jax.lax.dot_general(tokens, table, (([3], [2]), ([1], [0])))
    flat = scores.reshape(heads, batch, -1)[..., length:]
    return flat.reshape(heads, batch, length, -1)[..., :length].swapaxes(0, 1)
