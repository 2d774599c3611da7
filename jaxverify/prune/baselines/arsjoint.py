"""ARSJoint (Zhang, Li, Fukumoto and Ye 2021, arXiv:2110.15116)."""

import jax
import jax.numpy as jnp
import optax
from flax import nnx
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from jaxverify.data.records import LABELS
from jaxverify.encoders import Encoder
from jaxverify.layers import Head, masked_mean, masked_softmax
from jaxverify.layers.dropout import dropout, split_key
from jaxverify.prune.baselines.parts import AdditiveAttention, select_rationales, split_label
from jaxverify.prune.config import ModelConfig
from jaxverify.prune.inputs import PassageOutputs, PassageTargets
from jaxverify.prune.passage_model import EncodedPassage, PassageModel


class ArsJoint(PassageModel):
    """Hierarchical attention for the abstract and for the stance, each multiplied by the claim."""

    def __init__(self, encoder: Encoder, config: ModelConfig, *, rngs: nnx.Rngs) -> None:
        super().__init__(encoder, config, rngs=rngs)
        width, hidden = encoder.config.hidden_size, config.hidden_dim
        self.abstract_words = AdditiveAttention(width, hidden, rngs=rngs)
        self.abstract_sentences = AdditiveAttention(width, hidden, rngs=rngs)
        self.relevance_head = Head(width, hidden, 1, rngs=rngs)
        self.words = AdditiveAttention(width, hidden, rngs=rngs)
        self.rationale_head = Head(2 * width, hidden, 1, rngs=rngs)
        self.sentences = AdditiveAttention(width, hidden, rngs=rngs)
        self.label_head = Head(width, hidden, len(LABELS), rngs=rngs)

    def read(
        self, passage: EncodedPassage, targets: PassageTargets | None, key: PRNGKeyArray | None
    ) -> PassageOutputs:
        abstract_key, dropout_key, sampling_key = split_key(key, 3)
        mask = passage.node_mask

        def pool(words: AdditiveAttention, key: PRNGKeyArray | None) -> tuple[Array, Array]:
            pooled = masked_softmax(words(passage.states), passage.spans) @ passage.states
            pooled = dropout(pooled, self.config.dropout, key)
            return pooled[0], pooled[1:]

        claim, sentences = pool(self.abstract_words, abstract_key)
        attention = masked_softmax(self.abstract_sentences(sentences), mask)
        relevance = self.relevance_head(claim * (attention @ sentences))[0]

        claim, sentences = pool(self.words, dropout_key)
        features = jnp.concatenate([sentences, claim * sentences], -1)
        rationales = self.rationale_head(features)[:, 0] + passage.rationale_prior
        selected = select_rationales(rationales, mask, targets, sampling_key)
        evidence = masked_softmax(self.sentences(sentences), selected) @ sentences
        has_stance, stance = split_label(self.label_head(claim * evidence))

        penalty = self.config.agreement * rationale_regularizer(attention, rationales, mask)
        return PassageOutputs(relevance + has_stance, stance, rationales, penalty=penalty)


def rationale_regularizer(
    attention: Float[Array, "nodes"], logits: Float[Array, "nodes"], mask: Bool[Array, "nodes"]
) -> Float[Array, ""]:
    """`H(a, p) + H(p, a)`, the binary cross-entropies of attention `a` and `p = sigmoid(logits)`.

    >>> both = rationale_regularizer(jnp.full(2, 0.5), jnp.zeros(2), jnp.ones(2, bool))
    >>> round(float(both / jnp.log(2)), 4)
    2.0
    """
    attention_logits = jax.scipy.special.logit(jnp.clip(attention, 1e-4, 1 - 1e-4))
    entropy = optax.sigmoid_binary_cross_entropy
    return masked_mean(
        entropy(logits, attention) + entropy(attention_logits, jax.nn.sigmoid(logits)), mask
    )
