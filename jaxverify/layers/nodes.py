"""The parts of an evidence graph's node (PrunE, Eq. 1)."""

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int


def pair_features(
    claim: Float[Array, "*#batch dim"], sentences: Float[Array, "*batch dim"]
) -> Float[Array, "*batch 4*dim"]:
    """`[c * s, |c - s|, c, s]`.

    >>> pair_features(jnp.array([2.0]), jnp.array([[3.0]])).tolist()
    [[6.0, 1.0, 2.0, 3.0]]
    """
    claim = jnp.broadcast_to(claim, sentences.shape)
    return jnp.concatenate([claim * sentences, jnp.abs(claim - sentences), claim, sentences], -1)


def positional_encoding(
    positions: Int[ArrayLike, "*batch"], dim: int
) -> Float[Array, "*batch dim"]:
    """`sin(p / 10000^(2i / dim))` at `2i` and its cosine at `2i + 1` (Vaswani et al. 2017).

    >>> positional_encoding(jnp.array([0]), 4).tolist()
    [[0.0, 1.0, 0.0, 1.0]]
    """
    column = jnp.arange(dim)
    angles = jnp.asarray(positions)[..., None] / 10_000 ** (column // 2 * 2 / dim)
    return jnp.where(column % 2 == 0, jnp.sin(angles), jnp.cos(angles))
