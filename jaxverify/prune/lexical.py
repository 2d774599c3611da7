"""Word overlap and retrieval features: cheap evidence that 500 labelled pairs cannot teach.

All are shares or ratios rather than raw scores, and are scaled to roughly unit spread.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxverify.data.records import Document
from jaxverify.retrieval.retriever import Retriever


class LexicalFeatures(NamedTuple):
    sentences: Float[np.ndarray, "sentences sentence_features"]
    document: Float[np.ndarray, "document_features"]


class LexicalFeaturizer:
    def __init__(self, retriever: Retriever) -> None:
        self._index, self._positions = retriever.bm25, retriever.positions
        self._terms = functools.lru_cache(maxsize=16_384)(self._index.terms)
        # A long document's passages all ask for the same features.
        self.features = functools.lru_cache(maxsize=1024)(self._features)

    def _features(self, claim: str, document: Document) -> LexicalFeatures:
        (claim_terms,) = self._terms((claim,))
        title, *sentences = self._terms((document.title, *document.sentences))
        terms = list(dict.fromkeys(claim_terms))
        idf = np.array([self._index.idf(term) for term in terms])
        present = np.array([[term in each for term in terms] for each in map(set, sentences)], bool)
        coverage = _share(present @ idf, idf.sum())
        bigrams = np.array([_bigram_share(claim_terms, each) for each in sentences])
        # A term that recurs throughout the abstract does not single out a sentence.
        rarity = idf / np.maximum(present.sum(0), 1)
        position = np.linspace(0, 1, len(sentences))
        by_sentence = [
            (coverage - 0.3) * 4,
            (_share(coverage, coverage.max()) - 0.5) * 3,
            _share(present @ rarity, idf.sum()) * 8 - 0.5,
            bigrams * 6 - 0.5,
            (position - 0.5) * 3,
            (position == 0) * 2.0,
            (position == 1) * 2.0,
            (np.log1p([len(each) for each in sentences]) - 2.8) * 2,
        ]

        scores = self._index.scores(claim)
        score = scores[self._positions[document.key]]
        best_other = np.delete(scores, self._positions[document.key]).max(initial=0)
        by_document = [
            (_share(score, idf.sum()) - 0.4) * 6,
            _share(score - best_other, max(score, best_other)) * 5,
            (1 / (1 + (scores > score).sum()) - 0.5) * 3,
            (_share(present.any(0) @ idf, idf.sum()) - 0.6) * 5,
            (_share(np.isin(terms, title) @ idf, idf.sum()) - 0.3) * 4,
            (coverage.max() - 0.5) * 5,
            (bigrams.max() - 0.2) * 5,
        ]
        return LexicalFeatures(
            np.array(by_sentence, np.float32).T, np.array(by_document, np.float32)
        )


def _share(part: np.ndarray | float, whole: float) -> np.ndarray:
    return np.asarray(part) / (whole or 1)


def _bigram_share(claim: Sequence[str], sentence: Sequence[str]) -> float:
    bigrams = set(itertools.pairwise(claim))
    return len(bigrams & set(itertools.pairwise(sentence))) / (len(bigrams) or 1)
