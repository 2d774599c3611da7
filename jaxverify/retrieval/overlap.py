"""Word overlap between a claim and a document: cheap evidence that 500 examples cannot teach.

All features are shares rather than raw scores, and are scaled to roughly unit spread.
"""

import functools
import itertools
from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Float

from jaxverify.data.records import Document
from jaxverify.retrieval.terms import stems

SENTENCE_FEATURES = 8
DOCUMENT_FEATURES = 4

_stems = functools.lru_cache(maxsize=1024)(stems)


class Overlap:
    def __init__(self, claim: str, document: Document, idf: Callable[[str], float]) -> None:
        (claim_terms,) = _stems((claim,))
        title, *sentences = _stems((document.title, *document.sentences))
        terms = list(dict.fromkeys(claim_terms))
        self._idf = np.array([idf(term) for term in terms])
        self._present = np.array(
            [[term in each for term in terms] for each in map(set, sentences)], bool
        )
        self._in_title = np.isin(terms, title)
        self._bigrams = np.array([_bigram_share(claim_terms, each) for each in sentences])
        self._lengths = [len(each) for each in sentences]
        self.claim_weight = self._idf.sum()
        self.coverage = share(self._present @ self._idf, self.claim_weight)
        """For each sentence, the share of the claim's weight that it holds."""

    def sentence_features(self) -> Float[np.ndarray, "sentences sentence_features"]:
        # A term that recurs throughout the abstract does not single out a sentence.
        rarity = self._idf / np.maximum(self._present.sum(0), 1)
        position = np.linspace(0, 1, len(self._lengths))
        features = [
            (self.coverage - 0.3) * 4,
            (share(self.coverage, self.coverage.max()) - 0.5) * 3,
            share(self._present @ rarity, self.claim_weight) * 8 - 0.5,
            self._bigrams * 6 - 0.5,
            (position - 0.5) * 3,
            (position == 0) * 2.0,
            (position == 1) * 2.0,
            (np.log1p(self._lengths) - 2.8) * 2,
        ]
        return np.array(features, np.float32).T

    def document_features(self) -> Float[np.ndarray, "document_features"]:
        features = [
            (share(self._present.any(0) @ self._idf, self.claim_weight) - 0.6) * 5,
            (share(self._in_title @ self._idf, self.claim_weight) - 0.3) * 4,
            (self.coverage.max() - 0.5) * 5,
            (self._bigrams.max() - 0.2) * 5,
        ]
        return np.array(features, np.float32)

    def repetition(self) -> float:
        """Like BM25 as a share of its maximum: grows with each sentence that holds a term."""
        counts = self._present.sum(0) + 2 * self._in_title
        return float((share(counts / (counts + 1.2) @ self._idf, self.claim_weight) - 0.4) * 6)


def share(part: np.ndarray | float, whole: float) -> np.ndarray:
    return np.asarray(part) / (whole or 1)


def _bigram_share(claim: Sequence[str], sentence: Sequence[str]) -> float:
    bigrams = set(itertools.pairwise(claim))
    return len(bigrams & set(itertools.pairwise(sentence))) / (len(bigrams) or 1)
