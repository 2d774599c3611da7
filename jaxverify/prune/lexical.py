"""The lexical prior's input: word overlap, and how a document ranks in its corpus."""

import functools
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxverify.data.records import Document
from jaxverify.retrieval.overlap import Overlap, share
from jaxverify.retrieval.search import Searchable


class LexicalFeatures(NamedTuple):
    sentences: Float[np.ndarray, "sentences sentence_features"]
    document: Float[np.ndarray, "document_features"]


class LexicalFeaturizer:
    def __init__(self, retriever: Searchable) -> None:
        self._index = retriever
        # A long document's passages all ask for the same features.
        self.features = functools.lru_cache(maxsize=1024)(self._features)

    def _features(self, claim: str, document: Document) -> LexicalFeatures:
        overlap = Overlap(claim, document, self._index.idf)
        score, best_other, ahead = self._index.standing(claim, document)
        by_document = [
            (share(score, overlap.claim_weight) - 0.4) * 6,
            share(score - best_other, max(score, best_other)) * 5,
            (1 / (1 + ahead) - 0.5) * 3,
            *overlap.document_features(),
        ]
        return LexicalFeatures(overlap.sentence_features(), np.array(by_document, np.float32))
