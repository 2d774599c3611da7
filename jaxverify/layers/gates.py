"""Hard-concrete gates (Louizos et al. 2018, arXiv:1712.01312; PrunE, Eq. 5)."""

import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray


@dataclass(frozen=True)
class HardConcrete:
    """A concrete variable stretched to (`lower`, `upper`), then clipped to [0, 1]."""

    lower: float = -1.0
    upper: float = 1.1
    temperature: float = 2 / 3

    def __post_init__(self) -> None:
        if not (self.lower < 0 and self.upper > 1 and self.temperature > 0):
            raise ValueError("gates need lower < 0, upper > 1 and temperature > 0")


def sample_gates(
    key: PRNGKeyArray, logits: Float[Array, "*shape"], distribution: HardConcrete = HardConcrete()
) -> Float[Array, "*shape"]:
    """`clip(sigmoid((logit + noise) / temperature) * (upper - lower) + lower, 0, 1)`.

    The noise is logistic: `log u - log(1 - u)` for uniform `u`.

    >>> sample_gates(jax.random.key(0), jnp.array([-50.0, 50.0])).tolist()
    [0.0, 1.0]
    """
    noise = jax.random.logistic(key, logits.shape)
    return deterministic_gates((logits + noise) / distribution.temperature, distribution)


def deterministic_gates(
    logits: Float[Array, "*shape"], distribution: HardConcrete = HardConcrete()
) -> Float[Array, "*shape"]:
    """The gates used in evaluation: `clip(sigmoid(logit) * (upper - lower) + lower, 0, 1)`.

    >>> [round(z, 4) for z in deterministic_gates(jnp.array([-1.0, 0.0, 4.0])).tolist()]
    [0.0, 0.05, 1.0]
    """
    return jnp.clip(
        jax.nn.sigmoid(logits) * (distribution.upper - distribution.lower) + distribution.lower,
        0,
        1,
    )


def expected_l0(
    logits: Float[Array, "*shape"], distribution: HardConcrete = HardConcrete()
) -> Float[Array, "*shape"]:
    """Each gate's chance of being open: `sigmoid(logit - temperature * log(-lower / upper))`.

    >>> round(float(expected_l0(jnp.array(0.0))), 4)
    0.5159
    """
    return jax.nn.sigmoid(
        logits - distribution.temperature * math.log(-distribution.lower / distribution.upper)
    )
