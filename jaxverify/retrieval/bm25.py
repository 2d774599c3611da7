"""Stemmed BM25 over titles and abstracts."""

from collections.abc import Sequence

import bm25s
import numpy as np
import Stemmer
from jaxtyping import Float

from jaxverify.data.records import Document


class Bm25Index:
    def __init__(self, documents: Sequence[Document]) -> None:
        self._stemmer = Stemmer.Stemmer("english")
        self._size = len(documents)
        self._index = bm25s.BM25(k1=1.2, b=0.75)
        # The title counts twice.
        texts = [" ".join((each.title, each.title, *each.sentences)) for each in documents]
        self._index.index(self.terms(texts), show_progress=False)
        self._frequencies = np.diff(self._index.scores["indptr"])

    def terms(self, texts: Sequence[str]) -> list[list[str]]:
        """Each text's stems, in order, without stop words."""
        return bm25s.tokenize(
            list(texts), stemmer=self._stemmer, return_ids=False, show_progress=False
        )

    def scores(self, claim: str) -> Float[np.ndarray, "documents"]:
        return self._index.get_scores_from_ids(self._index.get_tokens_ids(self.terms([claim])[0]))

    def idf(self, term: str) -> float:
        """Inverse document frequency, which is also the most that the term adds to a score."""
        term_id = self._index.vocab_dict.get(term)
        frequency = 0 if term_id is None else self._frequencies[term_id]
        return float(np.log1p((self._size - frequency + 0.5) / (frequency + 0.5)))
