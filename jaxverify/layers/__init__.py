"""Pure functions and Flax modules for pooling, gating, graphs and trees.

They take arrays or `jraph.GraphsTuple`s and explicit keys, and work under `jit`, `grad`, `vmap`
and `pmap`.
"""

from jaxverify.layers.factors import FactorAttention
from jaxverify.layers.gat import GatedGraphAttention, GraphAttention, attend, complete_graph
from jaxverify.layers.gates import HardConcrete, deterministic_gates, expected_l0, sample_gates
from jaxverify.layers.gcn import Forest, GraphConvolution, TreeEncoder, forest_graph
from jaxverify.layers.head import Head
from jaxverify.layers.nodes import pair_features, positional_encoding
from jaxverify.layers.pooling import (
    attention_pool,
    masked_mean,
    masked_softmax,
    masked_standardize,
    range_max,
)
from jaxverify.layers.trees import decompose, root_weights

__all__ = [
    "FactorAttention",
    "Forest",
    "GatedGraphAttention",
    "GraphAttention",
    "GraphConvolution",
    "HardConcrete",
    "Head",
    "TreeEncoder",
    "attend",
    "attention_pool",
    "complete_graph",
    "decompose",
    "deterministic_gates",
    "expected_l0",
    "forest_graph",
    "masked_mean",
    "masked_softmax",
    "masked_standardize",
    "pair_features",
    "positional_encoding",
    "range_max",
    "root_weights",
    "sample_gates",
]
