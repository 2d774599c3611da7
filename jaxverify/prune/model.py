"""PrunE's head: an evidence graph over the sentences, and classifiers on its nodes."""

import jax.numpy as jnp
from flax import nnx
from jaxtyping import PRNGKeyArray

from jaxverify.data.records import LABELS, STANCES
from jaxverify.encoders import Encoder
from jaxverify.layers import Head, attention_pool, masked_softmax
from jaxverify.layers.dropout import dropout
from jaxverify.prune.config import ModelConfig
from jaxverify.prune.graph import EvidenceGraph
from jaxverify.prune.inputs import PassageOutputs, PassageTargets
from jaxverify.prune.passage_model import EncodedPassage, PassageModel


class Prune(PassageModel):
    def __init__(self, encoder: Encoder, config: ModelConfig, *, rngs: nnx.Rngs) -> None:
        super().__init__(encoder, config, rngs=rngs)
        width, hidden = encoder.config.hidden_size, config.hidden_dim
        node_dim = hidden if config.graph else width
        self.pooling_query = nnx.Param(jnp.zeros(width))
        if config.graph:
            self.graph = EvidenceGraph(width, config, rngs=rngs)
        self.rationale_head = Head(node_dim, hidden, 1, rngs=rngs)
        self.sentence_stance_head = Head(node_dim, hidden, len(LABELS), rngs=rngs)
        self.relevance_head = Head(width + node_dim, hidden, 1, rngs=rngs)
        self.stance_head = Head(width + node_dim, hidden, len(STANCES), rngs=rngs)

    def read(
        self, passage: EncodedPassage, targets: PassageTargets | None, key: PRNGKeyArray | None
    ) -> PassageOutputs:
        mask, gates = passage.node_mask, None
        pooled = attention_pool(passage.states, self.pooling_query[...], passage.spans)
        if self.config.graph:
            nodes, gates = self.graph(pooled[0], pooled[1:], passage.positions, mask, key)
        else:
            nodes = dropout(pooled[1:], self.config.dropout, key)

        rationales = self.rationale_head(nodes)[:, 0] + passage.rationale_prior
        first_token = passage.window_shares(rationales) @ passage.first_tokens
        summary = jnp.concatenate([first_token, masked_softmax(rationales, mask) @ nodes])
        outputs = PassageOutputs(
            relevance_logit=self.relevance_head(summary)[0],
            stance_logits=self.stance_head(summary),
            rationale_logits=rationales,
            sentence_stance_logits=self.sentence_stance_head(nodes),
        )
        if gates is None:
            return outputs
        return outputs._replace(
            gates=gates.values.reshape(-1, len(mask), len(mask)),
            expected_open_edges=gates.open_probability.sum(),
            gated_edges=gates.gated.sum(),
        )
