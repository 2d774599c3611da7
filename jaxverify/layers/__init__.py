"""Pure functions and Flax modules for pooling, gating and graph attention.

They take arrays or `jraph.GraphsTuple`s and explicit keys, and work under `jit`, `grad`, `vmap`
and `pmap`.
"""

from jaxverify.layers.gat import GatedGraphAttention, GraphAttention, attend, complete_graph
from jaxverify.layers.gates import HardConcrete, deterministic_gates, expected_l0, sample_gates
from jaxverify.layers.nodes import pair_features, positional_encoding
from jaxverify.layers.pooling import attention_pool, masked_mean, masked_softmax, masked_standardize

__all__ = [
    "GatedGraphAttention",
    "GraphAttention",
    "HardConcrete",
    "attend",
    "attention_pool",
    "complete_graph",
    "deterministic_gates",
    "expected_l0",
    "masked_mean",
    "masked_softmax",
    "masked_standardize",
    "pair_features",
    "positional_encoding",
    "sample_gates",
]
