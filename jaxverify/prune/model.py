"""The PrunE model, for one passage. Use `jax.vmap` for a batch."""

import jax.numpy as jnp
from flax import nnx
from jaxtyping import PRNGKeyArray

from jaxverify.data.records import LABELS, STANCES
from jaxverify.encoders import Encoder
from jaxverify.layers import Head, attention_pool, masked_softmax, masked_standardize
from jaxverify.layers.dropout import split_key
from jaxverify.prune.config import ModelConfig
from jaxverify.prune.graph import EvidenceGraph
from jaxverify.prune.inputs import PassageInputs, PassageOutputs
from jaxverify.prune.priors import LexicalPrior, NliPrior


class Prune(nnx.Module):
    def __init__(self, encoder: Encoder, config: ModelConfig, *, rngs: nnx.Rngs) -> None:
        self.config = config
        self.encoder = encoder
        width, hidden = encoder.config.hidden_size, config.hidden_dim
        self.pooling_query = nnx.Param(jnp.zeros(width))
        self.graph = EvidenceGraph(width, config, rngs=rngs)
        self.rationale_head = Head(hidden, hidden, 1, rngs=rngs)
        self.sentence_stance_head = Head(hidden, hidden, len(LABELS), rngs=rngs)
        self.relevance_head = Head(width + hidden, hidden, 1, rngs=rngs)
        self.stance_head = Head(width + hidden, hidden, len(STANCES), rngs=rngs)
        if config.nli_prior:
            self.nli_prior = NliPrior(encoder.config.labels)
        if config.lexical_prior:
            self.lexical_prior = LexicalPrior(rngs=rngs)

    def __call__(self, inputs: PassageInputs, key: PRNGKeyArray | None = None) -> PassageOutputs:
        """With a key, dropout and gate noise are on."""
        encoder_key, graph_key = split_key(key, 2)
        first = inputs.frozen_states
        if first is None:
            first = self.encoder.lower(inputs.tokens)
        last = self.encoder.upper(first, inputs.tokens.mask, encoder_key).astype(jnp.float32)
        states = (jnp.asarray(first, jnp.float32) + last) / 2

        count = jnp.size(inputs.node_mask)
        spans = jnp.arange(1 + count)[:, None, None] == inputs.spans  # [claim + nodes, W, T]
        states, members = states.reshape(-1, states.shape[-1]), spans.reshape(1 + count, -1)
        if self.config.standardize_states:
            states = masked_standardize(states, members.any(0))
        pooled = attention_pool(states, self.pooling_query[...], members)
        nodes, gates = self.graph(
            pooled[0], pooled[1:], inputs.positions, inputs.node_mask, graph_key
        )

        relevance, stance = jnp.zeros(()), jnp.zeros(len(STANCES))
        rationales = self.rationale_head(nodes)[:, 0]
        if self.config.lexical_prior:
            relevance, lexical_rationales = self.lexical_prior(inputs)
            rationales += lexical_rationales

        # A window counts for as much as the likely rationales in it.
        node_shares = masked_softmax(rationales, inputs.node_mask)
        window_shares = node_shares @ spans[1:].any(-1)
        if self.config.nli_prior:
            nli_logits = window_shares @ self.encoder.classifier(last[:, 0])
            nli_relevance, stance = self.nli_prior(nli_logits)
            relevance += nli_relevance
        summary = jnp.concatenate([window_shares @ last[:, 0], node_shares @ nodes])

        return PassageOutputs(
            relevance_logit=relevance + self.relevance_head(summary)[0],
            stance_logits=stance + self.stance_head(summary),
            rationale_logits=rationales,
            sentence_stance_logits=self.sentence_stance_head(nodes),
            gates=gates.values.reshape(-1, count, count),
            expected_open_edges=gates.open_probability.sum(),
            gated_edges=gates.gated.sum(),
        )

    def parameter_group(self, name: str) -> str | None:
        """`encoder`, `prior` or `head` for a weight that trains, and None for a frozen one."""
        owner, *path = name.split(".")
        if owner == "encoder":
            return "encoder" if self.encoder.trains(path) else None
        return "prior" if owner.endswith("_prior") or path[-1:] == ["threshold"] else "head"
