"""Masked reductions. With everything masked they give zeros, and finite gradients."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float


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
