"""PrunE's evidence graph: Eq. 1 nodes, gated GAT layers, then GAT on the pruned graph."""

import functools

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from jaxverify.layers import (
    GatedGraphAttention,
    GraphAttention,
    complete_graph,
    pair_features,
    positional_encoding,
)
from jaxverify.layers.dropout import dropout, split_key
from jaxverify.layers.gat import Gates
from jaxverify.prune.config import ModelConfig


class Residual(nnx.Module):
    """Normalizes a node's messages, after it `adds` them to the node's own state.

    Without this, layers on a near-complete graph of ten nodes make all nodes alike.
    """

    def __init__(self, in_features: int, out_features: int, adds: bool, *, rngs: nnx.Rngs) -> None:
        self.adds, self.resizes = adds, adds and in_features != out_features
        if self.resizes:
            self.resize = nnx.Linear(in_features, out_features, use_bias=False, rngs=rngs)
        self.norm = nnx.LayerNorm(out_features, rngs=rngs)

    def __call__(
        self, nodes: Float[Array, "nodes in"], messages: Float[Array, "nodes out"]
    ) -> Float[Array, "nodes out"]:
        own = self.resize(nodes) if self.resizes else nodes
        return self.norm(jax.nn.elu(messages) + (own if self.adds else 0))


class EvidenceGraph(nnx.Module):
    def __init__(self, encoder_dim: int, config: ModelConfig, *, rngs: nnx.Rngs) -> None:
        self.config = config
        hidden = config.hidden_dim
        widths = [config.input_dim] + [hidden] * config.gated_layers
        self.input = nnx.Linear(4 * encoder_dim + config.position_dim, widths[0], rngs=rngs)
        self.input_norm = nnx.LayerNorm(widths[0], rngs=rngs)
        gated = functools.partial(
            GatedGraphAttention,
            weighting=config.gate_weighting,
            distribution=config.gates,
            relative_gates=config.relative_gates,
        )
        kind = gated if config.sparsify else GraphAttention
        self.gated_layers: nnx.List[GatedGraphAttention | GraphAttention] = nnx.List(
            [kind(width, hidden, rngs=rngs) for width in widths[:-1]]
        )
        self.last_layer = GraphAttention(widths[-1], hidden, rngs=rngs)
        self.residuals = nnx.List(
            Residual(width, hidden, config.residuals, rngs=rngs) for width in widths
        )

    def __call__(
        self,
        claim: Float[Array, "dim"],
        sentences: Float[Array, "nodes dim"],
        positions: Int[ArrayLike, "nodes"],
        mask: Bool[ArrayLike, "nodes"],
        key: PRNGKeyArray | None = None,
    ) -> tuple[Float[Array, "nodes hidden"], Gates | None]:
        """The nodes' final states, and any gates with a leading axis of layers."""
        dropout_key, *gate_keys = split_key(key, 1 + len(self.gated_layers))
        order = positional_encoding(positions, self.config.position_dim)
        features = jnp.concatenate([pair_features(claim, sentences), order], -1)
        nodes = self.input_norm(self.input(dropout(features, self.config.dropout, dropout_key)))

        pruned = complete = complete_graph(nodes, mask)
        gates = []
        for index, layer in enumerate(self.gated_layers):
            if isinstance(layer, GatedGraphAttention):
                pruned, layer_gates = layer(complete._replace(nodes=nodes), gate_keys[index])
                gates.append(layer_gates)
            else:
                pruned = layer(complete._replace(nodes=nodes))
            nodes = self.residuals[index](nodes, pruned.nodes)
        nodes = self.residuals[-1](nodes, self.last_layer(pruned._replace(nodes=nodes)).nodes)
        return nodes, jax.tree.map(lambda *layers: jnp.stack(layers), *gates) if gates else None
