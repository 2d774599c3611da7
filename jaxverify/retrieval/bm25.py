"""Stemmed BM25 over titles and abstracts."""

import logging
from collections.abc import Sequence

import bm25s
import numpy as np
from jaxtyping import Float

from jaxverify.data.records import Document
from jaxverify.retrieval.terms import inverse_frequency, stems

# On import, bm25s turns on its own debugging messages.
logging.getLogger("bm25s").setLevel(logging.NOTSET)


class Bm25Index:
    def __init__(self, documents: Sequence[Document]) -> None:
        self._size = len(documents)
        self._index = bm25s.BM25(k1=1.2, b=0.75)
        # The title counts twice.
        texts = [" ".join((each.title, each.title, *each.sentences)) for each in documents]
        self._index.index(stems(texts), show_progress=False)
        self._frequencies = np.diff(self._index.scores["indptr"])

    def scores(self, claim: str) -> Float[np.ndarray, "documents"]:
        return self._index.get_scores_from_ids(self._index.get_tokens_ids(stems([claim])[0]))

    def idf(self, term: str) -> float:
        """Inverse document frequency, which is also the most that the term adds to a score."""
        term_id = self._index.vocab_dict.get(term)
        frequency = 0 if term_id is None else self._frequencies[term_id]
        return float(inverse_frequency(frequency, self._size))
