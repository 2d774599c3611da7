"""Graph convolution, and VerQCS's recursive tree encoder (section 4.5)."""

from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import jraph
from flax import nnx
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from jaxverify.layers.gat import GraphAttention

GraphLayer = Literal["gcn", "gat"]
NO_TREE = -1


class GraphConvolution(nnx.Module):
    """`D^-1/2 A D^-1/2 X W`, without an activation (Kipf and Welling 2017, arXiv:1609.02907).

    The graph must have its self-loops already.
    """

    def __init__(self, in_features: int, out_features: int, *, rngs: nnx.Rngs) -> None:
        self.projection = nnx.Linear(in_features, out_features, rngs=rngs)

    def __call__(self, graph: jraph.GraphsTuple) -> jraph.GraphsTuple:
        return jraph.GraphConvolution(self.projection)(graph)


class Forest(NamedTuple):
    """Trees side by side. Each has nodes of its own, even for an entity that several share.

    The last node is padding, and padding edges join it to itself.
    """

    trees: Int[ArrayLike, "nodes"]
    """The tree that each node is in. Padding has `NO_TREE`."""
    nested: Int[ArrayLike, "nodes"]
    """The tree that each node stands for, or `NO_TREE`."""
    views: Bool[ArrayLike, "2 nodes"]
    """Whether each node is in its tree's factor graph, and in its modifying graph."""
    heads: Int[ArrayLike, "edges"]
    tails: Int[ArrayLike, "edges"]


def forest_graph(forest: Forest, keep: Bool[ArrayLike, "nodes"]) -> jraph.GraphsTuple:
    """The edges among the kept nodes, in both directions, with self-loops. It has no features.

    Homogenization is this graph for each of `forest.views`.
    """
    keep, loops = jnp.asarray(keep), jnp.arange(jnp.size(keep))
    kept = keep[forest.heads] & keep[forest.tails]
    heads, tails = (jnp.where(kept, each, loops[-1]) for each in (forest.heads, forest.tails))
    senders = jnp.concatenate([heads, tails, loops])
    return jraph.GraphsTuple(
        nodes=None,
        edges=jnp.ones(len(senders)),
        senders=senders,
        receivers=jnp.concatenate([tails, heads, loops]),
        globals=None,
        n_node=jnp.array([len(loops)]),
        n_edge=jnp.array([len(senders)]),
    )


class TreeEncoder(nnx.Module):
    """`W_tree [factor graph, modifying graph]` (Eq. 3), each the mean of its nodes after a GNN."""

    def __init__(
        self,
        features: int,
        *,
        layers: int = 1,
        layer: GraphLayer = "gcn",
        homogenize: bool = True,
        rngs: nnx.Rngs,
    ) -> None:
        self.homogenize = homogenize
        kind = GraphConvolution if layer == "gcn" else GraphAttention
        self.networks = nnx.List(
            nnx.List(kind(features, features, rngs=rngs) for _ in range(layers))
            for _ in range(2 if homogenize else 1)
        )
        self.output = nnx.Linear(len(self.networks) * features, features, rngs=rngs)

    def __call__(
        self, nodes: Float[Array, "nodes dim"], forest: Forest, trees: int, depth: int
    ) -> Float[Array, "trees dim"]:
        """Embeds all trees, bottom up: after `k` rounds, those up to `k` levels deep are final.

        `trees` and `depth` are static, and may be larger than the forest needs.
        """
        nested, views = jnp.asarray(forest.nested), jnp.asarray(forest.views)
        views = views if self.homogenize else views.any(0, keepdims=True)
        graphs = [forest_graph(forest, each) for each in views]
        members = (jnp.arange(trees)[:, None] == forest.trees) & views[:, None]
        shares = members / jnp.maximum(members.sum(-1, keepdims=True), 1)

        def level(below: Float[Array, "trees dim"], _: None) -> tuple[Array, None]:
            features = nodes + jnp.where((nested != NO_TREE)[:, None], below[nested], 0)
            means = []
            for network, graph, share in zip(self.networks, graphs, shares, strict=True):
                hidden = features
                for layer in network:
                    hidden = jax.nn.gelu(layer(graph._replace(nodes=hidden)).nodes)
                means.append(share @ hidden)
            return jax.nn.standardize(self.output(jnp.concatenate(means, -1))), None

        return jax.lax.scan(level, jnp.zeros((trees, nodes.shape[-1])), length=depth)[0]
