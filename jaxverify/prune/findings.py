"""What a verifier asks of a model, and what it gets back."""

from collections.abc import Sequence
from typing import NamedTuple

from jaxverify.data.records import Document
from jaxverify.prune.decoding import ClaimScores, Thresholds


class Search(NamedTuple):
    claim: str
    documents: Sequence[Document] | None = None
    """If given, all of these are read and nothing is retrieved."""


class Findings(NamedTuple):
    ranked: Sequence[Document]
    """The documents that were considered, best first."""
    scores: ClaimScores
    """For those of them that were read."""
    thresholds: Thresholds
    over_limit: int = 0
    """How many more would have been read with a higher `top_k`."""
