"""Masked reductions. With everything masked they give zeros, and finite gradients."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int


def masked_softmax(
    logits: Float[Array, "*#batch n"], mask: Bool[ArrayLike, "*batch n"]
) -> Float[Array, "*batch n"]:
    """Softmax over the unmasked entries of the last axis.

    >>> masked_softmax(jnp.zeros(3), jnp.array([True, False, True])).tolist()
    [0.5, 0.0, 0.5]
    """
    return jax.nn.softmax(jnp.where(mask, logits, jnp.finfo(logits.dtype).min)) * mask


def masked_mean(
    values: Float[Array, "*shape"], mask: Bool[ArrayLike, "*shape"]
) -> Float[Array, ""]:
    """The mean of the unmasked values.

    >>> float(masked_mean(jnp.array([1.0, 9.0, 3.0]), jnp.array([True, False, True])))
    2.0
    """
    return jnp.where(mask, values, 0).sum() / jnp.maximum(jnp.sum(mask), 1)


def masked_standardize(
    states: Float[Array, "tokens dim"], mask: Bool[ArrayLike, "tokens"]
) -> Float[Array, "tokens dim"]:
    """Gives each dimension mean 0 and variance 1 over the unmasked tokens.

    >>> states, mask = jnp.array([[1.0], [9.0], [5.0]]), jnp.array([True, False, True])
    >>> masked_standardize(states, mask).round(3).tolist()
    [[-1.0], [0.0], [1.0]]
    """
    mean = jax.vmap(masked_mean, in_axes=(1, None))
    centred = jnp.where(jnp.asarray(mask)[:, None], states - mean(states, mask), 0)
    return centred * jax.lax.rsqrt(mean(centred**2, mask) + 1e-5)


def attention_pool(
    states: Float[Array, "tokens dim"],
    query: Float[Array, "dim"],
    spans: Bool[ArrayLike, "spans tokens"],
) -> Float[Array, "spans dim"]:
    """Pools each span's tokens: `sum_t softmax_t(query . h_t) h_t` (PrunE, section 4.1).

    >>> states = jnp.array([[1.0], [3.0], [8.0]])
    >>> spans = jnp.array([[True, True, False], [False, False, True]])
    >>> attention_pool(states, jnp.zeros(1), spans).tolist()
    [[2.0], [8.0]]
    """
    return masked_softmax(states @ query, spans) @ states


def range_max(
    states: Float[Array, "tokens dim"],
    starts: Int[ArrayLike, "*ranges"],
    ends: Int[ArrayLike, "*ranges"],
) -> Float[Array, "*ranges dim"]:
    """Each dimension's maximum over `states[start:end]`, or zero if that is empty.

    Two overlapping runs whose length is a power of two cover any range, so the cost of a range
    does not grow with its width.

    >>> states = jnp.array([[1.0], [5.0], [2.0], [3.0]])
    >>> range_max(states, jnp.array([0, 2, 1]), jnp.array([3, 4, 1])).tolist()
    [[5.0], [3.0], [0.0]]
    """
    runs = [states]
    for level in range(len(states).bit_length() - 1):
        runs.append(jnp.maximum(runs[-1], jnp.roll(runs[-1], -(2**level), axis=0)))
    table, widths = jnp.stack(runs), jnp.subtract(ends, starts)
    levels = (widths[..., None] >= 2 ** jnp.arange(1, len(runs))).sum(-1)
    maxima = jnp.maximum(table[levels, starts], table[levels, jnp.subtract(ends, 2**levels)])
    return jnp.where(widths[..., None] > 0, maxima, 0)
