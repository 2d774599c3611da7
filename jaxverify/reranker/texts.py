"""What the reranker reads: a glance at a document, or one of its sentences."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxverify.data.records import Document
from jaxverify.encoders.tokenizer import Tokenizer, Window, pad_windows
from jaxverify.placement import Shape
from jaxverify.reranker.model import FEATURES, RerankerInputs
from jaxverify.retrieval.overlap import SENTENCE_FEATURES, Overlap
from jaxverify.retrieval.terms import TermRarity

_GLANCE_SENTENCES = 2
_LENGTHS = (64, 96, 128, 160, 224, 512)


class Piece(NamedTuple):
    """The claim with as much of a text as fits. Nearly every text is one piece."""

    window: Window
    features: Float[np.ndarray, "features"]

    def shape(self) -> Shape:
        return Shape(1, next(length for length in _LENGTHS if length >= len(self.window.ids)))

    def inputs(self, shape: Shape) -> RerankerInputs:
        return RerankerInputs(pad_windows([self.window], 1, shape.length), self.features)


Text = Sequence[Piece]


class TextReader:
    def __init__(self, tokenizer: Tokenizer, rarity: TermRarity) -> None:
        self.tokenizer, self.rarity = tokenizer, rarity
        self._encode = functools.lru_cache(maxsize=1024)(tokenizer.encode)

    def claim_ids(self, claim: str) -> Sequence[int]:
        return self.tokenizer.claim_ids(claim, _LENGTHS[-1])

    def glance(self, claim: str, document: Document) -> Text:
        """The title, and the sentences that share the most with the claim."""
        overlap = Overlap(claim, document, self.rarity.idf)
        best = np.sort(np.argsort(-overlap.coverage, kind="stable")[:_GLANCE_SENTENCES])
        title, *sentences = self._encode((document.title, *document.sentences))
        features = np.zeros(FEATURES, np.float32)
        features[SENTENCE_FEATURES:] = (*overlap.document_features(), overlap.repetition(), 2.0)
        ids = [*title, *(token for index in best for token in sentences[index])]
        return self._pieces(self.claim_ids(claim), ids, features)

    def sentences(self, claim: str, document: Document) -> list[Text]:
        """An empty sentence has no pieces."""
        _, *sentences = self._encode((document.title, *document.sentences))
        features = np.zeros((len(sentences), FEATURES), np.float32)
        overlap = Overlap(claim, document, self.rarity.idf)
        features[:, :SENTENCE_FEATURES] = overlap.sentence_features()
        pieces = functools.partial(self._pieces, self.claim_ids(claim))
        return list(map(pieces, sentences, features, strict=True))

    def _pieces(
        self, claim_ids: Sequence[int], ids: Sequence[int], features: Float[np.ndarray, "features"]
    ) -> Text:
        room = _LENGTHS[-1] - self.tokenizer.special_count - len(claim_ids)
        return [
            Piece(self.tokenizer.join(claim_ids, ids[start : start + room])[0], features)
            for start in range(0, len(ids), room)
        ]
