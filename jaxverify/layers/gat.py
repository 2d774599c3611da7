"""Graph attention (Velickovic et al. 2018, arXiv:1710.10903), plain and gated.

A graph's `edges` hold one weight per edge. An edge of weight 0, be it padding or pruned, passes
no message.
"""

from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import jraph
from flax import nnx
from jaxtyping import Array, ArrayLike, Bool, Float, PRNGKeyArray

from jaxverify.layers.gates import HardConcrete, deterministic_gates, expected_l0, sample_gates

Weighting = Literal["softmax", "product"]

# Brings standardized logits up to the spread of the gates' logistic noise, which is 1.8.
_RELATIVE_GAIN = 2.0


def complete_graph(
    nodes: Float[Array, "nodes dim"], mask: Bool[ArrayLike, "nodes"]
) -> jraph.GraphsTuple:
    """Joins every two nodes, and each node to itself. Edges that touch padding have weight 0.

    Edge `i * nodes + j` carries node `j`'s message to node `i`.

    >>> complete_graph(jnp.zeros((2, 1)), jnp.array([True, False])).edges.tolist()
    [1.0, 0.0, 0.0, 0.0]
    """
    count, real = len(nodes), jnp.asarray(mask)
    receivers, senders = jnp.divmod(jnp.arange(count * count), count)
    return jraph.GraphsTuple(
        nodes=nodes,
        edges=(real[receivers] & real[senders]).astype(nodes.dtype),
        receivers=receivers,
        senders=senders,
        globals=None,
        n_node=jnp.array([count]),
        n_edge=jnp.array([count * count]),
    )


def attend(graph: jraph.GraphsTuple, logits: Float[Array, "edges"]) -> Float[Array, "nodes dim"]:
    """Averages each node's senders, in proportion to `edge weight * exp(logit)`.

    >>> graph = complete_graph(jnp.array([[1.0], [3.0]]), jnp.array([True, True]))
    >>> attend(graph._replace(edges=jnp.array([1.0, 0.0, 1.0, 1.0])), jnp.zeros(4)).tolist()
    [[1.0], [2.0]]
    """
    count, is_open = len(graph.nodes), graph.edges > 0
    log_weights = logits + jnp.log(jnp.where(is_open, graph.edges, 1))
    closed = jnp.finfo(log_weights.dtype).min
    shares = jraph.segment_softmax(jnp.where(is_open, log_weights, closed), graph.receivers, count)
    shares *= is_open
    if len(shares) >= count * count:  # One product is far faster than a message for each edge.
        adjacency = jnp.zeros((count, count), shares.dtype)
        return adjacency.at[graph.receivers, graph.senders].add(shares) @ graph.nodes
    return jraph.segment_sum(shares[:, None] * graph.nodes[graph.senders], graph.receivers, count)


class EdgeScorer(nnx.Module):
    """Projects nodes to `W h` and scores each edge as `leakyReLU(a . [W h_i, W h_j])`."""

    def __init__(self, in_features: int, out_features: int, *, rngs: nnx.Rngs) -> None:
        self.projection = nnx.Linear(in_features, out_features, use_bias=False, rngs=rngs)
        self.attention = nnx.Linear(out_features, 2, use_bias=False, rngs=rngs)

    def __call__(self, graph: jraph.GraphsTuple) -> tuple[jraph.GraphsTuple, Float[Array, "edges"]]:
        nodes = self.projection(graph.nodes)
        as_receiver, as_sender = self.attention(nodes).T
        logits = jax.nn.leaky_relu(as_receiver[graph.receivers] + as_sender[graph.senders], 0.2)
        return graph._replace(nodes=nodes), logits


class GraphAttention(nnx.Module):
    """One GAT layer (PrunE, Eq. 2), without an activation."""

    def __init__(self, in_features: int, out_features: int, *, rngs: nnx.Rngs) -> None:
        self.scorer = EdgeScorer(in_features, out_features, rngs=rngs)

    def __call__(self, graph: jraph.GraphsTuple) -> jraph.GraphsTuple:
        return graph._replace(nodes=attend(*self.scorer(graph)))


class Gates(NamedTuple):
    """One layer's gates. All three are zero on self-loops and on edges that were already shut."""

    values: Float[Array, "edges"]
    open_probability: Float[Array, "edges"]
    gated: Bool[Array, "edges"]


class GatedGraphAttention(nnx.Module):
    """A GAT layer whose edges pass hard-concrete gates `z` (PrunE, Eq. 4 to 6).

    `softmax` weighting is Eq. 6 over the open edges: in proportion to `exp(z)`. `product` weighs
    by `z * exp(logit)`, which fades to nothing as a gate closes. Self-loops always stay open.

    Eq. 5's logits share an offset that training soon drives far out, which shuts or opens every
    gate at once. With `relative_gates`, gates see the logits standardized within their graph, plus
    one learned and bounded threshold. Edges then compete, and the threshold sets how many stay.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        *,
        weighting: Weighting = "softmax",
        distribution: HardConcrete = HardConcrete(),
        relative_gates: bool = False,
        rngs: nnx.Rngs,
    ) -> None:
        self.weighting, self.distribution = weighting, distribution
        self.threshold = nnx.Param(jnp.zeros(())) if relative_gates else None
        self.scorer = EdgeScorer(in_features, out_features, rngs=rngs)

    def __call__(
        self, graph: jraph.GraphsTuple, key: PRNGKeyArray | None = None
    ) -> tuple[jraph.GraphsTuple, Gates]:
        """The pruned graph with its new nodes. Gates are sampled if there is a key."""
        graph, logits = self.scorer(graph)
        gated = (graph.edges > 0) & (graph.senders != graph.receivers)
        gate_logits = logits
        if self.threshold is not None:
            margins = _standardize(graph, logits, gated) - jnp.tanh(self.threshold[...])
            gate_logits = _RELATIVE_GAIN * margins
        if key is None:
            values = deterministic_gates(gate_logits, self.distribution)
        else:
            values = sample_gates(key, gate_logits, self.distribution)
        gates = Gates(values * gated, expected_l0(gate_logits, self.distribution) * gated, gated)

        z = jnp.where(gated, values, 1)
        if self.weighting == "product":
            pruned = graph._replace(edges=graph.edges * z)
        else:
            pruned, logits = graph._replace(edges=graph.edges * (z > 0)), z
        return pruned._replace(nodes=attend(pruned, logits)), gates


def _standardize(
    graph: jraph.GraphsTuple, values: Float[Array, "edges"], mask: Bool[Array, "edges"]
) -> Float[Array, "edges"]:
    """Gives the unmasked values of each graph in a batch mean 0 and variance 1."""
    count = len(graph.n_edge)
    owners = jnp.repeat(jnp.arange(count), graph.n_edge, total_repeat_length=len(values))
    sizes = jnp.maximum(jraph.segment_sum(mask.astype(values.dtype), owners, count), 1)

    def mean(x: Float[Array, "edges"]) -> Float[Array, "edges"]:
        return (jraph.segment_sum(x * mask, owners, count) / sizes)[owners]

    centred = values - mean(values)
    return centred * jax.lax.rsqrt(mean(centred**2) + 1e-6)
