"""Linear short cuts to the logits, which give a briefly trained model a head start."""

from collections.abc import Sequence

import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from jaxverify.encoders.nli import nli_label_order
from jaxverify.prune.inputs import DOCUMENT_FEATURES, SENTENCE_FEATURES, PassageInputs


class NliPrior(nnx.Module):
    """Reads relevance and stance off the logits of an encoder's own NLI head."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.order = nli_label_order(labels)
        # Below 1, since NLI models are overconfident on abstracts.
        self.relevance_scale = nnx.Param(jnp.full((), 0.3, jnp.float32))
        self.stance_scale = nnx.Param(jnp.full((), 0.5, jnp.float32))

    def __call__(self, logits: Float[Array, "3"]) -> tuple[Float[Array, ""], Float[Array, "2"]]:
        entailment, contradiction, neutral = (logits[index] for index in self.order)
        relevance = jnp.logaddexp(entailment, contradiction) - neutral
        stance = jnp.stack([entailment, contradiction])
        return self.relevance_scale[...] * relevance, self.stance_scale[...] * stance


class LexicalPrior(nnx.Module):
    """Logistic regressions on word overlap and retrieval features."""

    def __init__(self) -> None:
        zeros, rngs = nnx.initializers.zeros, nnx.Rngs(0)
        self.relevance = nnx.Linear(DOCUMENT_FEATURES, 1, kernel_init=zeros, rngs=rngs)
        self.rationale = nnx.Linear(SENTENCE_FEATURES, 1, kernel_init=zeros, rngs=rngs)

    def __call__(self, inputs: PassageInputs) -> tuple[Float[Array, ""], Float[Array, "nodes"]]:
        relevance = self.relevance(jnp.asarray(inputs.document_features))
        return relevance[0], self.rationale(jnp.asarray(inputs.sentence_features))[:, 0]
