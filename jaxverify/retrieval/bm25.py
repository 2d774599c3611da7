"""Stemmed BM25 over titles and abstracts."""

import logging
from collections.abc import Sequence

import bm25s
import numpy as np
from jaxtyping import Float

from jaxverify.data.records import Document
from jaxverify.retrieval.passages import search_texts
from jaxverify.retrieval.terms import inverse_frequency, stems

# On import, bm25s turns on its own debugging messages.
logging.getLogger("bm25s").setLevel(logging.NOTSET)


class Bm25Index:
    def __init__(self, documents: Sequence[Document]) -> None:
        passages = list(map(search_texts, documents))
        texts = [text for each in passages for text in each]
        self._size = len(texts)
        self._first_passages = np.cumsum([0, *map(len, passages[:-1])])
        self._index = bm25s.BM25(k1=1.2, b=0.75)
        self._index.index(stems(texts), show_progress=False)
        self._frequencies = np.diff(self._index.scores["indptr"])

    def scores(self, claim: str) -> Float[np.ndarray, "documents"]:
        """A long document scores as its best passage does."""
        scores = self._index.get_scores_from_ids(self._index.get_tokens_ids(stems([claim])[0]))
        return np.maximum.reduceat(scores, self._first_passages)

    def idf(self, term: str) -> float:
        term_id = self._index.vocab_dict.get(term)
        frequency = 0 if term_id is None else self._frequencies[term_id]
        return float(inverse_frequency(frequency, self._size))
