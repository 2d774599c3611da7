"""Documents, claims and predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import quote

from jaxverify.data.identifiers import find_doi, find_pmid

LABELS = ("SUPPORT", "CONTRADICT", "NOT_ENOUGH_INFO")
STANCES = LABELS[:2]
DETAILS = ("pmid", "doi", "year", "publication_types", "retracted")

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
    year: int | None = None
    publication_types: tuple[str, ...] = ()
    retracted: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.sentences, str):
            raise TypeError("`sentences` must be a sequence of sentences, not one string")
        object.__setattr__(self, "sentences", tuple(self.sentences))

    @property
    def link(self) -> str | None:
        """Built from the identifier alone, so a record cannot point anywhere else."""
        if pmid := find_pmid(self.pmid):
            return f"https://pubmed.ncbi.nlm.nih.gov/{pmid}/"
        if doi := find_doi(self.doi):
            return f"https://doi.org/{quote(doi)}"
        return None

    @property
    def details(self) -> dict[str, Any]:
        """Those of the optional fields that it has."""
        return {name: value for name in DETAILS if (value := getattr(self, name))}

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
