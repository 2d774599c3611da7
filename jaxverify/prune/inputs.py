"""The arrays that pass between host code and the model, for one passage."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from jaxverify.data.records import STANCES
from jaxverify.encoders import Tokens
from jaxverify.retrieval import overlap

NO_SPAN = -1
CLAIM_SPAN = 0
SENTENCE_FEATURES = overlap.SENTENCE_FEATURES
DOCUMENT_FEATURES = 3 + overlap.DOCUMENT_FEATURES


class PassageInputs(NamedTuple):
    tokens: Tokens
    """One row per window."""
    spans: Int[ArrayLike, "windows length"]
    """What each token belongs to: `NO_SPAN`, `CLAIM_SPAN`, or its node, counted from 1."""
    positions: Int[ArrayLike, "nodes"]
    """Each node's sentence index in its document."""
    node_mask: Bool[ArrayLike, "nodes"]
    frozen_states: Float[ArrayLike, "windows length dim"] | None = None
    """`Encoder.lower(tokens)`, if it was computed ahead."""
    sentence_features: Float[ArrayLike, "nodes sentence_features"] | None = None
    document_features: Float[ArrayLike, "document_features"] | None = None
    last_states: Float[ArrayLike, "windows length dim"] | None = None
    """The encoder's output, if that too was computed ahead."""


class PassageTargets(NamedTuple):
    label: Int[ArrayLike, ""]
    """An index into `LABELS`."""
    rationales: Bool[ArrayLike, "nodes"]
    retrieved: Bool[ArrayLike, ""]
    """False for a gold abstract that retrieval missed, which teaches nothing about relevance."""
    relevance_offset: Float[ArrayLike, ""]
    """Added to the relevance logit in training, to undo the subsampling of negatives."""
    teaches_selection: Bool[ArrayLike, ""] = True
    """False for a sentence read alone, which leaves no rationale to choose."""
    progress: Float[ArrayLike, ""] = 0.0
    """The share of the run's steps that are done."""

    @property
    def is_evidence(self) -> Bool[Array, ""]:
        return jnp.less(self.label, len(STANCES))


class PassageOutputs(NamedTuple):
    relevance_logit: Float[Array, ""]
    stance_logits: Float[Array, "2"]
    """Support and contradiction, given that the passage is evidence."""
    rationale_logits: Float[Array, "nodes"]
    """Also given that the passage is evidence."""
    sentence_stance_logits: Float[Array, "nodes 3"] | None = None
    gates: Float[Array, "layers nodes nodes"] | None = None
    """`[layer, receiver, sender]`; zero on the diagonal and on padding."""
    expected_open_edges: Float[ArrayLike, ""] = 0.0
    gated_edges: Int[ArrayLike, ""] = 0
    """How many edges have a gate, over all layers."""
    penalty: Float[Array, ""] | None = None
    """A head's own term, which is added to the loss."""
