"""Documents, claims and predictions."""

from collections.abc import Mapping
from dataclasses import dataclass, field

LABELS = ("SUPPORT", "CONTRADICT", "NOT_ENOUGH_INFO")
STANCES = LABELS[:2]

RecordId = int | str
"""Kept as given. Look-ups go by `str(id)`, since JSON keys are always strings."""

Corpus = Mapping[str, "Document"]


@dataclass(frozen=True)
class Document:
    doc_id: RecordId
    title: str
    sentences: tuple[str, ...]

    @property
    def key(self) -> str:
        return str(self.doc_id)


@dataclass(frozen=True)
class GoldEvidence:
    """A document's stance on a claim. Each rationale is a set of sentences that shows it."""

    label: str
    rationales: tuple[frozenset[int], ...]

    @property
    def sentences(self) -> frozenset[int]:
        return frozenset().union(*self.rationales)


@dataclass(frozen=True)
class Claim:
    id: RecordId
    text: str
    evidence: Mapping[str, GoldEvidence] = field(default_factory=dict)
    cited: tuple[str, ...] = ()


@dataclass(frozen=True)
class PredictedEvidence:
    """A predicted stance and its rationale sentences, the most confident first."""

    label: str
    sentences: tuple[int, ...]


@dataclass(frozen=True)
class Prediction:
    """One line of the SciFact leaderboard format."""

    id: RecordId
    evidence: Mapping[str, PredictedEvidence]
