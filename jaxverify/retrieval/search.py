"""What a model may ask of the documents that it searches."""

from typing import NamedTuple, Protocol

from jaxverify.data.records import Document


class Standing(NamedTuple):
    """A document's BM25 score for a claim, among the others'."""

    score: float
    best_other: float
    ahead: int
    """How many documents score higher."""


class Searchable(Protocol):
    def top(self, claim: str, count: int, min_score_ratio: float = 0.0) -> list[Document]:
        """Up to `count` documents that share a term with the claim, best first."""

    def top_or_all(self, claim: str, count: int) -> list[Document]:
        """A corpus this small is taken whole: a paraphrase may share no term with its evidence."""

    def idf(self, term: str) -> float:
        """Inverse document frequency, which is also the most that the term adds to a score."""

    def standing(self, claim: str, document: Document) -> Standing: ...
