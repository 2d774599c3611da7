"""KGAT (Liu, Xiong, Sun and Liu 2020, arXiv:1910.09796), at the end of a pipeline."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from jaxverify.data.records import LABELS
from jaxverify.encoders import Encoder
from jaxverify.layers import Head, attention_pool, masked_softmax, pair_features
from jaxverify.layers.dropout import dropout, split_key
from jaxverify.prune.baselines.parts import split_label
from jaxverify.prune.config import ModelConfig
from jaxverify.prune.inputs import PassageOutputs, PassageTargets
from jaxverify.prune.passage_model import EncodedPassage, PassageModel

_GRAPH_NODES = 5
_SLOTS = 48
# One narrow kernel for exact matches, and twenty that tile the cosine's range.
_CENTRES = np.array([1, *np.linspace(0.95, -0.95, 20)], np.float32)
_WIDTHS = np.array([1e-3, *[0.1] * 20], np.float32)


class Kgat(PassageModel):
    """A reranker, a sentence selector and the kernel graph. No gradient passes between them."""

    def __init__(self, encoder: Encoder, config: ModelConfig, *, rngs: nnx.Rngs) -> None:
        super().__init__(encoder, config, rngs=rngs)
        width, hidden = encoder.config.hidden_size, config.hidden_dim
        self.selector_query = nnx.Param(jnp.zeros(width))
        self.selector = Head(4 * width, hidden, 1, rngs=rngs)
        self.graph = KernelGraph(width, hidden, config.dropout, rngs=rngs)
        self.reranker = Head(width, hidden, 1, rngs=rngs)
        self.graph_vote = nnx.Param(jnp.full((), 0.5, jnp.float32))

    def read(
        self, passage: EncodedPassage, targets: PassageTargets | None, key: PRNGKeyArray | None
    ) -> PassageOutputs:
        selector_key, graph_key = split_key(key, 2)
        mask = passage.node_mask
        pooled = attention_pool(passage.states, self.selector_query[...], passage.spans)
        pairs = dropout(pair_features(pooled[0], pooled[1:]), self.config.dropout, selector_key)
        rationales = self.selector(pairs)[:, 0] + passage.rationale_prior

        ranking = rationales if targets is None else jnp.where(targets.rationales, 1e9, rationales)
        _, chosen = jax.lax.top_k(jnp.where(mask, ranking, -jnp.inf), min(_GRAPH_NODES, len(mask)))
        spans = jnp.concatenate([passage.spans[:1], passage.spans[1 + chosen]])
        has_stance, stance = split_label(self.graph(passage.states, spans, graph_key))

        first_token = passage.window_shares(jnp.zeros(len(mask))) @ passage.first_tokens
        vote = self.graph_vote[...] * jax.lax.stop_gradient(has_stance)
        outputs = PassageOutputs(self.reranker(first_token)[0] + vote, stance, rationales)
        if targets is None:
            return outputs
        penalty = optax.sigmoid_binary_cross_entropy(has_stance, targets.is_evidence)
        return outputs._replace(penalty=penalty)


class KernelGraph(nnx.Module):
    """Edge kernels choose the tokens that one node sends another; node kernels weigh the nodes."""

    def __init__(self, width: int, hidden: int, dropout_rate: float, *, rngs: nnx.Rngs) -> None:
        self.dropout_rate = dropout_rate
        self.pair = nnx.Linear(4 * width, hidden, rngs=rngs)
        self.edge_kernels = nnx.Param(jnp.zeros(len(_CENTRES)))
        self.node_kernels = nnx.Param(jnp.zeros(len(_CENTRES)))
        self.edge_hidden = nnx.Linear(hidden + width, 128, rngs=rngs)
        self.edge_score = nnx.Linear(128, 1, use_bias=False, rngs=rngs)
        self.label = nnx.Linear(
            hidden + width, len(LABELS), kernel_init=nnx.initializers.normal(), rngs=rngs
        )

    def __call__(
        self,
        states: Float[Array, "tokens dim"],
        spans: Bool[Array, "1+nodes tokens"],
        key: PRNGKeyArray | None = None,
    ) -> Float[Array, "3"]:
        """The label's log-probabilities. The first span is the claim; an empty one is padding."""
        slots, filled = into_slots(states, spans, _SLOTS)
        is_node, count = filled[1:].any(-1), len(spans) - 1
        shares = masked_softmax(jnp.zeros(()), filled)
        means = jnp.einsum("ns,nsd->nd", shares, slots)
        pairs = dropout(pair_features(means[0], means[1:]), self.dropout_rate, key)
        nodes = jnp.tanh(self.pair(pairs))

        matches = kernel_features(slots, slots[1:], filled[1:])  # [receiver, sender, slot, kernel]
        sent = masked_softmax(matches[:, 1:] @ self.edge_kernels[...], filled[1:])
        messages = jnp.einsum("rns,nsd->rnd", sent, slots[1:])
        edges = jnp.concatenate([jnp.repeat(nodes[:, None], count, 1), messages], -1)
        scores = self.edge_score(jax.nn.relu(self.edge_hidden(edges)))[..., 0]
        received = jnp.einsum("rn,rnd->rd", masked_softmax(scores, is_node), messages)
        votes = jax.nn.log_softmax(self.label(jnp.concatenate([nodes, received], -1)))

        importance = matches[:, 0] @ self.node_kernels[...] @ shares[0]
        weights = jax.nn.log_softmax(jnp.where(is_node, importance, -1e9))
        return jax.nn.logsumexp(weights[:, None] + votes, 0)


def into_slots(
    states: Float[Array, "tokens dim"], spans: Bool[Array, "spans tokens"], size: int
) -> tuple[Float[Array, "spans size dim"], Bool[Array, "spans size"]]:
    """Each span's tokens side by side, and which slots they fill. A long span averages neighbours.

    >>> spans = jnp.array([[False, False, False, True], [True, True, True, False]])
    >>> slots, filled = into_slots(jnp.array([[1.0], [3.0], [5.0], [7.0]]), spans, 2)
    >>> slots[..., 0].tolist(), filled.tolist()
    ([[7.0, 0.0], [2.0, 5.0]], [[True, False], [True, True]])
    """
    places = (spans.cumsum(-1) - 1) * size // jnp.maximum(spans.sum(-1, keepdims=True), size)
    members = (places[:, None] == jnp.arange(size)[:, None]) & spans[:, None]
    counts = members.sum(-1, keepdims=True)
    return members @ states / jnp.maximum(counts, 1), counts[..., 0] > 0


def kernel_features(
    sources: Float[Array, "sources slots dim"],
    targets: Float[Array, "targets slots dim"],
    target_mask: Bool[Array, "targets slots"],
) -> Float[Array, "targets sources slots kernels"]:
    """`log sum_j exp(-(cos(i, j) - centre)^2 / (2 width^2))`, over each target's tokens `j`."""

    def unit(x: Array) -> Array:
        return x * jax.lax.rsqrt((x**2).sum(-1, keepdims=True) + 1e-12)

    cosines = jnp.einsum("nid,tjd->tnij", unit(sources), unit(targets))[..., None]
    bumps = jnp.exp(-((cosines - _CENTRES) ** 2) / (2 * _WIDTHS**2))
    return jnp.log(jnp.maximum((bumps * target_mask[:, None, None, :, None]).sum(-2), 1e-10))
