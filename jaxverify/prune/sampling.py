"""Chooses each training step's passages, from the seed and the epoch alone."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from jaxverify.data.records import LABELS, Claim, Document
from jaxverify.epochs import Epochs
from jaxverify.errors import UserError
from jaxverify.placement import Examples, Shape
from jaxverify.prune.batches import Batcher
from jaxverify.prune.config import PruneExperiment
from jaxverify.prune.inputs import PassageInputs, PassageTargets
from jaxverify.prune.passage_model import PassageModel
from jaxverify.prune.passages import Passage, PassageReader
from jaxverify.retrieval.retriever import Retriever


class LabelledPassage(NamedTuple):
    passage: Passage
    label: str = "NOT_ENOUGH_INFO"
    rationales: frozenset[int] = frozenset()
    retrieved: bool = True
    relevance_offset: float = 0.0
    teaches_selection: bool = True

    def targets(self, shape: Shape, progress: float = 0.0) -> PassageTargets:
        rationales = np.zeros(shape.nodes, bool)
        sentences = self.passage.sentences
        rationales[: len(sentences)] = [each in self.rationales for each in sentences]
        return PassageTargets(
            label=np.int32(LABELS.index(self.label)),
            rationales=rationales,
            retrieved=np.bool_(self.retrieved),
            relevance_offset=np.float32(self.relevance_offset),
            teaches_selection=np.bool_(self.teaches_selection),
            progress=np.float32(progress),
        )


def label_passages(
    reader: PassageReader, claim: Claim, document: Document
) -> list[LabelledPassage]:
    """Only a passage that holds a rationale is evidence."""
    labelled = []
    for passage in reader.passages(claim.text, document):
        rationales = claim.rationale_sentences(document.key).intersection(passage.sentences)
        label = claim.label(document.key) if rationales else "NOT_ENOUGH_INFO"
        labelled.append(LabelledPassage(passage, label, rationales))
    return labelled


def training_examples(
    model: PassageModel,
    batcher: Batcher,
    epochs: Epochs[LabelledPassage],
    steps: range,
    total_steps: int,
) -> Iterator[Examples]:
    """Runs the frozen layers on all of these steps' passages at once, before the first step."""
    batcher.fill_cache(model, (item.passage for items in epochs.batches(steps) for item in items))

    def example(
        step: int, item: LabelledPassage, shape: Shape
    ) -> tuple[PassageInputs, PassageTargets]:
        return batcher.inputs(item.passage, shape), item.targets(shape, step / total_steps)

    return (
        Examples(
            items, batcher.reader.shape(*(item.passage for item in items)), partial(example, step)
        )
        for step, items in zip(steps, epochs.batches(steps), strict=True)
    )


class _NegativePool(NamedTuple):
    claim: str
    documents: Sequence[Document]
    draws: int
    relevance_offset: float


class PassageSampler(Epochs[LabelledPassage]):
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
        if not self._gold:
            raise UserError("no training claim has any evidence, so there is nothing to learn")
        super().__init__(
            self._draw_passages,
            lambda item: reader.shape(item.passage),
            batch_size=config.batch_size,
            seed=config.seed,
        )

    def _add_claim(self, claim: Claim, retriever: Retriever) -> None:
        config = self._config.negatives
        pool = retriever.top(claim.text, config.pool, retriever.config.min_score_ratio)
        negatives = [
            document
            for document in pool
            if document.key not in claim.evidence and document.has_text
        ]
        draws = min(config.per_claim, len(negatives))
        # Seeing one negative in k multiplies the odds of relevance by k.
        offset = math.log(len(negatives) / draws) if config.correct_prior and draws else 0.0
        self._pools.append(_NegativePool(claim.text, negatives, draws, offset))

        for key in claim.evidence:
            retrieved = any(document.key == key for document in pool)
            self._gold += [
                each._replace(retrieved=retrieved, relevance_offset=offset)
                for each in label_passages(self._reader, claim, retriever.corpus[key])
            ]

    def _draw_passages(self, random: np.random.RandomState) -> list[LabelledPassage]:
        items = list(self._gold)
        for pool in self._pools:
            for drawn in random.permutation(len(pool.documents))[: pool.draws]:
                # One passage of a long negative, so that all epochs have the same length.
                passages = self._reader.passages(pool.claim, pool.documents[drawn])
                passage = passages[random.randint(len(passages))]
                items.append(LabelledPassage(passage, relevance_offset=pool.relevance_offset))
        return items
