"""The PrunE paper's retriever."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from jaxverify.data.records import Document


class TfidfIndex:
    """Cosine similarity to the sum of a document's title and abstract vectors, with bigrams."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self._vectorizer = TfidfVectorizer(stop_words="english", ngram_range=(1, 2))
        titles = [each.title for each in documents]
        abstracts = [" ".join(each.sentences) for each in documents]
        vectors = self._vectorizer.fit_transform(titles + abstracts)
        self._postings = normalize(vectors[: len(titles)] + vectors[len(titles) :]).T.tocsr()

    def scores(self, claim: str) -> Float[np.ndarray, "documents"]:
        return (self._vectorizer.transform([claim]) @ self._postings).toarray()[0]
