"""A distribution over a sentence's sets of typed spans in which no two overlap.

It is a semi-Markov CRF (Sarawagi and Cohen 2004) without transitions: a set's log-weight is the sum
of its spans' logits. `logits[i, w, t]` is for the span of type `t` from token `i` to `i + w`.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

IMPOSSIBLE = -1e4


def log_partition(logits: Float[Array, "tokens widths types"]) -> Float[Array, ""]:
    """The logarithm of all sets' total weight.

    Two tokens hold five sets: none, either token, both apart, and both together.

    >>> logits = jnp.zeros((2, 2, 1)).at[1, 1].set(IMPOSSIBLE)
    >>> round(float(jnp.exp(log_partition(logits))))
    5
    """

    def prepend(later: Float[Array, "widths"], spans: Float[Array, "widths"]) -> tuple[Array, None]:
        total = jax.nn.logsumexp(jnp.append(spans + later, later[0]))
        return jnp.append(total, later[:-1]), None

    start = jnp.zeros(logits.shape[1], logits.dtype)
    totals, _ = jax.lax.scan(prepend, start, jax.nn.logsumexp(logits, -1), reverse=True)
    return totals[0]


def span_probabilities(
    logits: Float[Array, "tokens widths types"],
) -> Float[Array, "tokens widths types"]:
    """Each span's probability of being in the set.

    >>> logits = jnp.zeros((2, 2, 1)).at[1, 1].set(IMPOSSIBLE)
    >>> (5 * span_probabilities(logits)).round().ravel().tolist()
    [2.0, 1.0, 2.0, 0.0]
    """
    return jax.grad(log_partition)(logits)
