"""Ranks a corpus for a claim. It sees the claim's text alone, never its labels."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from jaxverify.data.records import Corpus, Document
from jaxverify.retrieval.search import Standing
lazy from jaxverify.retrieval.bm25 import Bm25Index
lazy from jaxverify.retrieval.tfidf import TfidfIndex


@dataclass(frozen=True)
class RetrievalConfig:
    method: Literal["tfidf", "bm25"] = "tfidf"
    top_k: Annotated[int, Meta(ge=1)] = 12
    """The most abstracts that are read for one claim."""
    min_score_ratio: Annotated[float, Meta(ge=0, le=1)] = 0.0
    """An abstract that scores below this share of the best one is not read."""


class Retriever:
    """Implements `Searchable`, in memory. Imports and builds each index when it is first needed.

    Importing scikit-learn is slow, and importing bm25s starts JAX's backend, after which a program
    can no longer configure its devices.
    """

    def __init__(self, corpus: Corpus, config: RetrievalConfig) -> None:
        self.config = config
        self.corpus = corpus
        self._documents = list(corpus.values())
        self.positions = {key: position for position, key in enumerate(corpus)}

    @functools.cached_property
    def bm25(self) -> Bm25Index:
        return Bm25Index(self._documents)

    @functools.cached_property
    def tfidf(self) -> TfidfIndex:
        return TfidfIndex(self._documents)

    def search(self, claim: str) -> list[Document]:
        """The abstracts to read for a claim, best first."""
        return self.top(claim, self.config.top_k, self.config.min_score_ratio)

    def top_or_all(self, claim: str, count: int) -> list[Document]:
        return self.everything(count) or self.top(claim, count)

    def top(self, claim: str, count: int, min_score_ratio: float = 0.0) -> list[Document]:
        return above_ratio(self.scored(claim, count), min_score_ratio)

    def everything(self, most: int) -> list[Document] | None:
        """None if there are more documents than that."""
        return list(self._documents) if len(self._documents) <= most else None

    def scored(self, claim: str, count: int) -> list[tuple[Document, float]]:
        """The best documents that share a term with the claim. Ties keep corpus order."""
        if not self._documents:
            return []
        scores = (self.bm25 if self.config.method == "bm25" else self.tfidf).scores(claim)
        eligible = np.flatnonzero(scores > 0)
        ranked = eligible[np.argsort(-scores[eligible], kind="stable")]
        return [(self._documents[position], scores[position]) for position in ranked[:count]]

    def idf(self, term: str) -> float:
        return self.bm25.idf(term) if self._documents else 0.0

    def standing(self, claim: str, document: Document) -> Standing:
        if (position := self.positions.get(document.key)) is None:
            return Standing(0.0, 0.0, len(self._documents))
        scores = self.bm25.scores(claim)
        best_other = np.delete(scores, position).max(initial=0)
        return Standing(scores[position], best_other, int((scores > scores[position]).sum()))


def above_ratio(scored: Sequence[tuple[Document, float]], ratio: float) -> list[Document]:
    """Of documents in order, those with at least this share of the best score."""
    return [document for document, score in scored if score >= ratio * scored[0][1]]
