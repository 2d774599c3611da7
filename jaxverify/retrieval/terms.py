"""The terms of a text, and how rare each one is."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import Stemmer
from jaxtyping import Float
lazy import bm25s  # Importing it starts JAX's backend; see `Retriever`.

from jaxverify.data.records import Document

RARITY_BUCKETS = 2**17


def stems(texts: Sequence[str]) -> list[list[str]]:
    """Each text's stems, in order, without stop words."""
    stemmer = Stemmer.Stemmer("english")
    return bm25s.tokenize(list(texts), stemmer=stemmer, return_ids=False, show_progress=False)


def inverse_frequency(frequency: np.ndarray | int, documents: int) -> np.ndarray:
    """BM25's weight for a term that is in `frequency` of the documents."""
    return np.asarray(np.log1p((documents - frequency + 0.5) / (frequency + 0.5)))


@dataclass(frozen=True)
class TermRarity:
    """Inverse document frequencies in a reference corpus, by each term's hash.

    A library of five abstracts, or of one topic, cannot tell which of its words are rare.
    """

    table: Float[np.ndarray, "buckets"]

    @classmethod
    def count(cls, documents: Iterable[Document]) -> TermRarity:
        texts = stems([" ".join((each.title, *each.sentences)) for each in documents])
        buckets = [bucket for terms in texts for bucket in set(map(_bucket, terms))]
        frequencies = np.bincount(buckets, minlength=RARITY_BUCKETS)
        return cls(inverse_frequency(frequencies, len(texts)).astype(np.float32))

    def idf(self, term: str) -> float:
        return float(self.table[_bucket(term)])


def _bucket(term: str) -> int:
    return zlib.crc32(term.encode()) % RARITY_BUCKETS
