"""What `Verifier.verify` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from jaxverify.data.records import Document, PrunedGraph, RecordId
from jaxverify.explanations import Explanation
lazy from jaxverify.reports.html import html_fragment  # It imports this module.

Verdict = Literal["SUPPORT", "CONTRADICT", "MIXED", "NOT_ENOUGH_INFO"]
CLOSEST = 3
"""How many abstracts are shown for a claim without evidence."""


@dataclass(frozen=True)
class Sentence:
    index: int
    """Its place in the abstract, counted from 0."""
    text: str
    probability: float
    """That it is a rationale, if the abstract is evidence."""


@dataclass(frozen=True)
class Abstract:
    """A document that was considered for a claim."""

    document: Document = field(repr=False)
    probabilities: Mapping[str, float] | None
    """Of SUPPORT, CONTRADICT and NOT_ENOUGH_INFO. None if it was only ranked, and not read."""

    @property
    def doc_id(self) -> RecordId:
        return self.document.doc_id

    @property
    def title(self) -> str:
        return self.document.title


@dataclass(frozen=True)
class Evidence(Abstract):
    """A document that supports or contradicts a claim."""

    probabilities: Mapping[str, float]
    label: str
    sentences: tuple[Sentence, ...]
    """The rationales, most likely first. There is always one at least."""
    graph: PrunedGraph | None = field(default=None, repr=False, compare=False)
    explanation: Explanation | None = field(default=None, repr=False)
    """VerQCS's own reading of the claim and the rationales, if it was asked for."""

    @property
    def probability(self) -> float:
        return self.probabilities[self.label]


@dataclass(frozen=True)
class Result:
    id: RecordId
    claim: str
    evidence: tuple[Evidence, ...]
    """Most likely first."""
    closest: tuple[Abstract, ...]
    """The other abstracts that were read and, to make up three, the best that were not."""
    abstracts_read: int
    abstracts_over_limit: int = 0
    """How many more looked relevant, and would have been read with a higher `top_k`."""
    retracted_evidence: tuple[Evidence, ...] = ()
    """From papers that their records mark as retracted. It has no part in the verdict."""

    @property
    def verdict(self) -> Verdict:
        labels = {each.label for each in self.evidence}
        if len(labels) > 1:
            return "MIXED"
        if not labels:
            return "NOT_ENOUGH_INFO"
        return "SUPPORT" if "SUPPORT" in labels else "CONTRADICT"

    def _repr_html_(self) -> str:
        return Results([self])._repr_html_()


class Results(list[Result]):
    """One result per claim, in order. A notebook shows it as a report."""

    def _repr_html_(self) -> str:
        return html_fragment(self)
