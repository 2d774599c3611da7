"""Ranks a corpus for a claim. It sees the claim's text alone, never its labels."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from msgspec import Meta

from jaxverify.data.records import Corpus, Document

if TYPE_CHECKING:
    from jaxverify.retrieval.bm25 import Bm25Index
    from jaxverify.retrieval.tfidf import TfidfIndex


@dataclass(frozen=True)
class RetrievalConfig:
    method: Literal["tfidf", "bm25"] = "tfidf"
    top_k: Annotated[int, Meta(ge=1)] = 12
    """The most abstracts that are read for one claim."""
    min_score_ratio: Annotated[float, Meta(ge=0, le=1)] = 0.0
    """An abstract that scores below this share of the best one is not read."""


class Retriever:
    """Imports and builds each index when it is first needed.

    Importing scikit-learn is slow, and importing bm25s starts JAX's backend, after which a program
    can no longer configure its devices.
    """

    def __init__(self, corpus: Corpus, config: RetrievalConfig) -> None:
        self.config = config
        self.corpus = corpus
        self._documents = list(corpus.values())
        self.positions = {key: position for position, key in enumerate(corpus)}

    @functools.cached_property
    def bm25(self) -> "Bm25Index":
        from jaxverify.retrieval.bm25 import Bm25Index

        return Bm25Index(self._documents)

    @functools.cached_property
    def tfidf(self) -> "TfidfIndex":
        from jaxverify.retrieval.tfidf import TfidfIndex

        return TfidfIndex(self._documents)

    def search(self, claim: str) -> list[Document]:
        """The abstracts to read for a claim, best first."""
        return self.top(claim, self.config.top_k, self.config.min_score_ratio)

    def top_or_all(self, claim: str, count: int) -> list[Document]:
        """A corpus this small is taken whole: a paraphrase may share no term with its evidence."""
        return list(self._documents) if len(self._documents) <= count else self.top(claim, count)

    def top(self, claim: str, count: int, min_score_ratio: float = 0.0) -> list[Document]:
        """Up to `count` abstracts that share a term with the claim. Ties keep corpus order."""
        scores = (self.bm25 if self.config.method == "bm25" else self.tfidf).scores(claim)
        eligible = np.flatnonzero((scores > 0) & (scores >= min_score_ratio * scores.max()))
        ranked = eligible[np.argsort(-scores[eligible], kind="stable")]
        return [self._documents[position] for position in ranked[:count]]
