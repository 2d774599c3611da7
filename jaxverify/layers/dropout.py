"""Dropout from an explicit key."""

import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray


def split_key(key: PRNGKeyArray | None, count: int) -> list[PRNGKeyArray | None]:
    """Splits a key. No key, which means no noise, splits into no keys."""
    return [None] * count if key is None else list(jax.random.split(key, count))


def dropout(
    x: Float[Array, "*shape"], rate: float, key: PRNGKeyArray | None
) -> Float[Array, "*shape"]:
    """Zeroes each element with probability `rate` and rescales the rest. No key, no dropout.

    The rate is rounded to a multiple of 1/256: an element then needs one random byte instead of
    four, and random bits are most of dropout's cost.

    >>> dropout(jnp.ones(3), 0.5, None).tolist()
    [1.0, 1.0, 1.0]
    """
    dropped = min(round(rate * 256), 255)
    if key is None or not dropped:
        return x
    words = jax.random.bits(key, (math.ceil(x.size / 4),), jnp.uint32)
    draws = jax.lax.bitcast_convert_type(words, jnp.uint8).ravel()[: x.size].reshape(x.shape)
    return jnp.where(draws >= dropped, x * (256 / (256 - dropped)), 0)
