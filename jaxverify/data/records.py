"""Documents, claims and predictions."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import quote, unquote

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
    pmid: str | None = None
    doi: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.sentences, str):
            raise TypeError("`sentences` must be a sequence of sentences, not one string")
        object.__setattr__(self, "sentences", tuple(self.sentences))

    @property
    def link(self) -> str | None:
        """Built from the identifier alone, so a record cannot point anywhere else."""
        if pmid := re.fullmatch(r"(?i)(?:pmid:?)?\s*([0-9]+)", str(self.pmid or "").strip()):
            return f"https://pubmed.ncbi.nlm.nih.gov/{pmid[1]}/"
        if doi := re.search(r"10\.[0-9.]+/\S+", unquote(self.doi or "")):
            return f"https://doi.org/{quote(doi[0])}"
        return None

    @property
    def key(self) -> str:
        return str(self.doc_id)

    @property
    def has_text(self) -> bool:
        """Whether any sentence could be evidence."""
        return any(character.isalnum() for each in self.sentences for character in each)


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

    @property
    def documents(self) -> tuple[str, ...]:
        """The documents that annotators judged."""
        return tuple(dict.fromkeys((*self.cited, *self.evidence)))

    def label(self, key: str) -> str:
        return self.evidence[key].label if key in self.evidence else "NOT_ENOUGH_INFO"

    def rationale_sentences(self, key: str) -> frozenset[int]:
        return self.evidence[key].sentences if key in self.evidence else frozenset()


def judged_pairs(claims: Sequence[Claim], corpus: Corpus) -> list[tuple[Claim, Document]]:
    return [(claim, corpus[key]) for claim in claims for key in claim.documents]


@dataclass(frozen=True)
class PredictedEvidence:
    """A predicted stance and its rationale sentences, the most confident first."""

    label: str
    sentences: tuple[int, ...]


class PrunedGraph(NamedTuple):
    """A passage's evidence graph, after the last gated layer."""

    sentences: Sequence[int]
    """Each node's sentence."""
    gates: Sequence[Sequence[float]]
    """As `[receiver][sender]`. A pruned edge has zero."""


@dataclass(frozen=True)
class Prediction:
    """One line of the SciFact leaderboard format."""

    id: RecordId
    evidence: Mapping[str, PredictedEvidence]
