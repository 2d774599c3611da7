"""Chooses the texts that the reranker trains on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxverify.data.records import Claim, Document
from jaxverify.reranker.config import RerankerExperiment
from jaxverify.reranker.texts import Piece, Text, TextReader
from jaxverify.retrieval.retriever import Retriever


class LabelledPiece(NamedTuple):
    piece: Piece
    is_evidence: bool


class TextSampler:
    """An epoch is each gold abstract's glance and sentences, with new negatives and extra pairs."""

    def __init__(
        self,
        claims: Sequence[Claim],
        retriever: Retriever,
        extra: Sequence[tuple[Claim, Document]],
        reader: TextReader,
        config: RerankerExperiment,
    ) -> None:
        self._reader, self._config = reader, config
        self._extra = [pair for pair in extra if pair[1].has_text]
        self._gold: list[tuple[Text, bool]] = []
        self._pools: list[tuple[str, list[Document]]] = []
        for claim in claims:
            for key in claim.evidence:
                document = retriever.corpus[key]
                self._gold += [(reader.glance(claim.text, document), True)]
                self._gold += self._sentences(claim, document)
            found = retriever.top(claim.text, config.candidates)
            if pool := [each for each in found if each.key not in claim.evidence and each.has_text]:
                self._pools.append((claim.text, pool))

    def draw(self, random: np.random.RandomState) -> list[LabelledPiece]:
        texts = list(self._gold)
        for text, pool in self._pools:
            # The higher BM25 ranks a negative, the more it has to teach.
            odds = 1 / np.arange(2, 2 + len(pool))
            count = min(self._config.negatives, len(pool))
            drawn = random.choice(len(pool), count, replace=False, p=odds / odds.sum())
            texts += [(self._reader.glance(text, pool[each]), False) for each in drawn]
        for position in random.permutation(len(self._extra))[: self._config.extra_pairs]:
            claim, document = self._extra[position]
            sentences = self._sentences(claim, document)
            texts.append(sentences[random.randint(len(sentences))])
            texts.append(
                (self._reader.glance(claim.text, document), document.key in claim.evidence)
            )
        # One piece of a long text, so that all epochs have the same length.
        return [LabelledPiece(text[random.randint(len(text))], label) for text, label in texts]

    def _sentences(self, claim: Claim, document: Document) -> list[tuple[Text, bool]]:
        rationales = claim.rationale_sentences(document.key)
        texts = self._reader.sentences(claim.text, document)
        return [(text, index in rationales) for index, text in enumerate(texts) if text]
