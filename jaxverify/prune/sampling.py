"""Chooses each training step's passages, from the seed and the epoch alone."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jaxverify.data.records import LABELS, Claim, Document
from jaxverify.devices import Shape
from jaxverify.errors import UserError
from jaxverify.prune.config import PruneExperiment
from jaxverify.prune.inputs import PassageTargets
from jaxverify.prune.passages import Passage, PassageReader
from jaxverify.retrieval.retriever import Retriever


class LabelledPassage(NamedTuple):
    passage: Passage
    label: str = "NOT_ENOUGH_INFO"
    rationales: frozenset[int] = frozenset()
    retrieved: bool = True
    relevance_offset: float = 0.0

    def targets(self, shape: Shape) -> PassageTargets:
        rationales = np.zeros(shape.nodes, bool)
        sentences = self.passage.sentences
        rationales[: len(sentences)] = [each in self.rationales for each in sentences]
        return PassageTargets(
            label=np.int32(LABELS.index(self.label)),
            rationales=rationales,
            retrieved=np.bool_(self.retrieved),
            relevance_offset=np.float32(self.relevance_offset),
        )


class _NegativePool(NamedTuple):
    claim: str
    documents: Sequence[Document]
    draws: int
    relevance_offset: float


class PassageSampler:
    """An epoch is every gold passage, and negatives newly drawn from each claim's pool."""

    def __init__(
        self,
        claims: Sequence[Claim],
        retriever: Retriever,
        reader: PassageReader,
        config: PruneExperiment,
    ) -> None:
        self._reader, self._config = reader, config
        self._gold: list[LabelledPassage] = []
        self._pools: list[_NegativePool] = []
        for claim in claims:
            self._add_claim(claim, retriever)
        count = len(self._gold) + sum(pool.draws for pool in self._pools)
        if not self._gold:
            raise UserError("no training claim has any evidence, so there is nothing to learn")
        self.steps_per_epoch = math.ceil(count / config.batch_size)

    def batches(self, steps: range) -> Iterator[list[LabelledPassage]]:
        for step in steps:
            epoch, position = divmod(step, self.steps_per_epoch)
            if step == steps.start or position == 0:
                batches = self._epoch(epoch)
            yield batches[position]

    def _add_claim(self, claim: Claim, retriever: Retriever) -> None:
        config = self._config.negatives
        pool = retriever.top(claim.text, config.pool, retriever.config.min_score_ratio)
        negatives = [
            document
            for document in pool
            if document.key not in claim.evidence and self._reader.has_text(document)
        ]
        draws = min(config.per_claim, len(negatives))
        # Seeing one negative in k multiplies the odds of relevance by k.
        offset = math.log(len(negatives) / draws) if config.correct_prior and draws else 0.0
        self._pools.append(_NegativePool(claim.text, negatives, draws, offset))

        for key, evidence in claim.evidence.items():
            retrieved = any(document.key == key for document in pool)
            for passage in self._reader.passages(claim.text, retriever.corpus[key]):
                rationales = evidence.sentences.intersection(passage.sentences)
                label = evidence.label if rationales else "NOT_ENOUGH_INFO"
                self._gold.append(LabelledPassage(passage, label, rationales, retrieved, offset))

    def _epoch(self, epoch: int) -> list[list[LabelledPassage]]:
        """Batches of like length, in random order."""
        random = np.random.RandomState([self._config.seed, epoch])
        items = list(self._gold)
        for pool in self._pools:
            for drawn in random.permutation(len(pool.documents))[: pool.draws]:
                # One passage of a long negative, so that all epochs have the same length.
                passages = self._reader.passages(pool.claim, pool.documents[drawn])
                passage = passages[random.randint(len(passages))]
                items.append(LabelledPassage(passage, relevance_offset=pool.relevance_offset))
        items = [items[position] for position in random.permutation(len(items))]
        items.sort(key=lambda item: self._reader.shape(item.passage), reverse=True)
        size = self._config.batch_size
        starts = size * random.permutation(self.steps_per_epoch)
        return [items[start : start + size] for start in starts]
