"""The arrays that go into and come out of VerQCS, for one pair."""

from typing import NamedTuple

from jaxtyping import Array, ArrayLike, Bool, Float, Int

from jaxverify.encoders import Tokens
from jaxverify.layers.gcn import Forest


class StructureInputs(NamedTuple):
    """The claim's entities and trees come first, then the evidence's."""

    places: Int[ArrayLike, "windows length"]
    """Each token's place among the claim's and then the evidence's. Other tokens have -1."""
    spans: Int[ArrayLike, "entities 2"]
    """Each entity's range of places."""
    kinds: Bool[ArrayLike, "entities kinds"]
    """Its type, in the order of `ENTITY_TYPES`, and whether it is the evidence's."""
    node_entities: Int[ArrayLike, "nodes"]
    roles: Bool[ArrayLike, "nodes relation_types"]
    """The relations by which each node hangs in its tree."""
    forest: Forest
    roots: Bool[ArrayLike, "2 trees"]
    """The claim's root trees, and the evidence's."""
    levels: Bool[ArrayLike, "depth"]
    """Only its length is read: it makes the depth of the recursion static."""


class PairInputs(NamedTuple):
    tokens: Tokens
    """One row per window."""
    structure: StructureInputs | None = None
    frozen_states: Float[ArrayLike, "windows length dim"] | None = None
    last_states: Float[ArrayLike, "windows length dim"] | None = None


class PairOutputs(NamedTuple):
    logits: Float[Array, "labels"]
    structure_logits: Float[Array, "labels"] | None = None
    """From the structure alone, if the model also reads the text."""
    tree_weights: Float[Array, "trees"] | None = None
    """They sum to 1 over each side's root trees."""
