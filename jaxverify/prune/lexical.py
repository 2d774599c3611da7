"""The lexical prior's input: word overlap, and how a document ranks in its corpus."""

import functools
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxverify.data.records import Document
from jaxverify.retrieval.overlap import Overlap, share
from jaxverify.retrieval.retriever import Retriever


class LexicalFeatures(NamedTuple):
    sentences: Float[np.ndarray, "sentences sentence_features"]
    document: Float[np.ndarray, "document_features"]


class LexicalFeaturizer:
    def __init__(self, retriever: Retriever) -> None:
        self._index, self._positions = retriever.bm25, retriever.positions
        # A long document's passages all ask for the same features.
        self.features = functools.lru_cache(maxsize=1024)(self._features)

    def _features(self, claim: str, document: Document) -> LexicalFeatures:
        overlap = Overlap(claim, document, self._index.idf)
        scores = self._index.scores(claim)
        score = scores[self._positions[document.key]]
        best_other = np.delete(scores, self._positions[document.key]).max(initial=0)
        by_document = [
            (share(score, overlap.claim_weight) - 0.4) * 6,
            share(score - best_other, max(score, best_other)) * 5,
            (1 / (1 + (scores > score).sum()) - 0.5) * 3,
            *overlap.document_features(),
        ]
        return LexicalFeatures(overlap.sentence_features(), np.array(by_document, np.float32))
