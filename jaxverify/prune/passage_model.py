"""What PrunE, its baselines and your own heads share: the encoder, its states and the priors."""

from typing import NamedTuple

import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxverify.encoders import Encoder
from jaxverify.layers import masked_softmax, masked_standardize
from jaxverify.layers.dropout import split_key
from jaxverify.prune.config import ModelConfig
from jaxverify.prune.inputs import PassageInputs, PassageOutputs, PassageTargets
from jaxverify.prune.priors import LexicalPrior, NliPrior


class EncodedPassage(NamedTuple):
    """A claim with some sentences, after the encoder. Each sentence is a node."""

    states: Float[Array, "tokens dim"]
    spans: Bool[Array, "1+nodes tokens"]
    """The claim's tokens, and then each node's."""
    node_mask: Bool[Array, "nodes"]
    """False for padding."""
    positions: Int[Array, "nodes"]
    """Each node's sentence index in its document."""
    rationale_prior: Float[Array, "nodes"]
    """For the head to add to its rationale logits. Zero without `lexical_prior`."""
    first_tokens: Float[Array, "windows dim"]
    node_windows: Bool[Array, "nodes windows"]

    def window_shares(self, node_logits: Float[Array, "nodes"]) -> Float[Array, "windows"]:
        """A window counts for as much as the softmax of these logits gives its nodes."""
        return masked_softmax(node_logits, self.node_mask) @ self.node_windows


class PassageModel(nnx.Module):
    """An encoder under a head, for one passage. Use `jax.vmap` for a batch.

    A head is a subclass that adds its layers in `__init__` and implements `read`.
    """

    def __init__(self, encoder: Encoder, config: ModelConfig, *, rngs: nnx.Rngs) -> None:
        self.config = config
        self.encoder = encoder
        if config.nli_prior:
            self.nli_prior = NliPrior(encoder.config.labels)
        if config.lexical_prior:
            self.lexical_prior = LexicalPrior()

    def read(
        self, passage: EncodedPassage, targets: PassageTargets | None, key: PRNGKeyArray | None
    ) -> PassageOutputs:
        """The head. It has `targets` and a `key` in training only."""
        raise NotImplementedError

    def __call__(
        self,
        inputs: PassageInputs,
        key: PRNGKeyArray | None = None,
        targets: PassageTargets | None = None,
    ) -> PassageOutputs:
        """With a key, dropout and gate noise are on. With targets, a head may be teacher-forced."""
        encoder_key, head_key = split_key(key, 2)
        states, first_tokens = self.encoder.features(
            inputs.tokens, inputs.frozen_states, encoder_key, inputs.last_states
        )
        count = jnp.size(inputs.node_mask)
        by_window = jnp.arange(1 + count)[:, None, None] == inputs.spans
        spans = by_window.reshape(1 + count, -1)
        if self.config.standardize_states:
            states = masked_standardize(states, spans.any(0))

        relevance, rationales = jnp.zeros(()), jnp.zeros(count)
        if self.config.lexical_prior:
            relevance, rationales = self.lexical_prior(inputs)
        passage = EncodedPassage(
            states=states,
            spans=spans,
            node_mask=jnp.asarray(inputs.node_mask),
            positions=jnp.asarray(inputs.positions),
            rationale_prior=rationales,
            first_tokens=first_tokens,
            node_windows=by_window[1:].any(-1),
        )
        outputs = self.read(passage, targets, head_key)
        stance = outputs.stance_logits
        if self.config.nli_prior:
            shares = passage.window_shares(outputs.rationale_logits)
            nli = self.nli_prior(shares @ self.encoder.classifier(first_tokens))
            relevance, stance = relevance + nli[0], stance + nli[1]
        return outputs._replace(
            relevance_logit=relevance + outputs.relevance_logit, stance_logits=stance
        )

    def parameter_group(self, name: str) -> str | None:
        """`encoder`, `prior` or `head` for a weight that trains, and None for a frozen one."""
        owner, *path = name.split(".")
        if owner == "encoder":
            return "encoder" if self.encoder.trains(path) else None
        return "prior" if owner.endswith("_prior") or path[-1:] == ["threshold"] else "head"
