"""What the baselines have in common."""

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from jaxverify.prune.inputs import PassageTargets


class AdditiveAttention(nnx.Module):
    """Scores each state as `v . tanh(W h + b)`."""

    def __init__(self, features: int, hidden: int, *, rngs: nnx.Rngs) -> None:
        self.hidden = nnx.Linear(features, hidden, rngs=rngs)
        # Small, so that attention starts out as a mean.
        self.query = nnx.Param(nnx.initializers.normal()(rngs.params(), (hidden,)))

    def __call__(self, states: Float[Array, "items dim"]) -> Float[Array, "items"]:
        return jnp.tanh(self.hidden(states)) @ self.query[...]


def select_rationales(
    logits: Float[Array, "nodes"],
    mask: Bool[Array, "nodes"],
    targets: PassageTargets | None,
    key: PRNGKeyArray | None,
) -> Bool[Array, "nodes"]:
    """The sentences with a positive logit, or else the best one.

    Training takes the gold rationales instead, at first always and in the end never: it trusts the
    model with probability `sin(pi / 2 * progress)`.

    >>> mask = jnp.array([True, True, False])
    >>> select_rationales(jnp.array([-2.0, -1.0, 5.0]), mask, None, None).tolist()
    [False, True, False]
    """
    predicted = mask & (logits >= jnp.minimum(logits.max(where=mask, initial=-jnp.inf), 0))
    if targets is None or key is None:
        return predicted
    trusted = jax.random.bernoulli(key, jnp.sin(jnp.pi / 2 * targets.progress))
    return jnp.where(trusted | ~jnp.any(targets.rationales), predicted, targets.rationales)


def split_label(logits: Float[Array, "3"]) -> tuple[Float[Array, ""], Float[Array, "2"]]:
    """A three-way label's logits, as those of relevance and of the stance given relevance.

    >>> relevance, stance = split_label(jnp.log(jnp.array([0.6, 0.2, 0.2])))
    >>> round(float(jax.nn.sigmoid(relevance)), 3), round(float(jax.nn.softmax(stance)[0]), 3)
    (0.8, 0.75)
    """
    return jax.nn.logsumexp(logits[:2]) - logits[2], logits[:2]
