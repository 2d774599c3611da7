"""Runs the cascade's models on claims and documents. Their scores are not yet calibrated."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxverify.cascade.excerpts import best_sentences, excerpt, only, sentence_alone
from jaxverify.data.records import Document
from jaxverify.prune.batches import Batcher
from jaxverify.prune.decoding import DocumentScores
from jaxverify.prune.passage_model import PassageModel
from jaxverify.prune.predictor import score_documents
from jaxverify.reranker.predictor import TrainedReranker


class Candidate(NamedTuple):
    claim: str
    document: Document
    score: float
    """The reranker's log-odds that the document is evidence."""
    cited: bool = False
    """Whether the claim named the document, rather than a search finding it."""
    lag: float = 0.0
    """How far `score` is behind that of the search's best document, up to a limit."""
    sentences: Sequence[int] | None = None
    """Of a long document, those in its most promising passages. No others are read."""

    @property
    def part(self) -> Document:
        """The sentences to be read, as a document by themselves."""
        return self.document if self.sentences is None else only(self.document, self.sentences)


@dataclass(frozen=True)
class Reading:
    """All that the models made of one claim and one document."""

    candidate: Candidate
    sentence_scores: Float[np.ndarray, "sentences"]
    """The reranker's, for every sentence."""
    excerpt: DocumentScores
    """PrunE's, for the title and the best sentences together."""
    alone: Mapping[int, DocumentScores] = field(default_factory=dict)
    """PrunE's, for each of those sentences by itself. Only likely evidence gets these."""


@dataclass(frozen=True)
class ExcerptReader:
    reranker: TrainedReranker
    model: PassageModel
    batcher: Batcher
    excerpt_sentences: int

    def read(self, candidates: Sequence[Candidate]) -> list[Reading]:
        found = self.reranker.score_sentences([(each.claim, each.part) for each in candidates])
        scores = list(map(_in_whole_document, candidates, found, strict=True))
        excerpts = [
            (each.claim, excerpt(each.document, best_sentences(row, self.excerpt_sentences)))
            for each, row in zip(candidates, scores, strict=True)
        ]
        return list(map(Reading, candidates, scores, self._score(excerpts), strict=True))

    def read_sentences_alone(
        self, readings: Sequence[Reading], wanted: Sequence[bool]
    ) -> list[Reading]:
        """All the readings, with `alone` filled in for the wanted ones."""
        sentences = [
            list(each.excerpt.rationales) if wants else []
            for each, wants in zip(readings, wanted, strict=True)
        ]
        pairs = [
            (each.candidate.claim, sentence_alone(each.candidate.document, index))
            for each, indices in zip(readings, sentences, strict=True)
            for index in indices
        ]
        scores = iter(self._score(pairs))
        return [
            dataclasses.replace(each, alone={index: next(scores) for index in indices})
            for each, indices in zip(readings, sentences, strict=True)
        ]

    def _score(self, pairs: Sequence[tuple[str, Document]]) -> list[DocumentScores]:
        scores = score_documents(
            self.model, self.batcher, [(claim, [each]) for claim, each in pairs]
        )
        return [found[each.key] for found, (_, each) in zip(scores, pairs, strict=True)]


def _in_whole_document(
    candidate: Candidate, scores: Float[np.ndarray, "read"]
) -> Float[np.ndarray, "sentences"]:
    if candidate.sentences is None:
        return scores
    whole = np.full(len(candidate.document.sentences), -np.inf)
    whole[candidate.sentences] = scores
    return whole
