"""Turns passages into padded arrays: the one path for both training and prediction."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from jaxverify.encoders.cache import FrozenStateCache
from jaxverify.encoders.layerwise import pad_states
from jaxverify.encoders.prediction import predict
from jaxverify.encoders.tokenizer import pad_windows
from jaxverify.placement import Shape
from jaxverify.prune.inputs import NO_SPAN, PassageInputs, PassageOutputs
from jaxverify.prune.lexical import LexicalFeaturizer
from jaxverify.prune.passage_model import PassageModel
from jaxverify.prune.passages import Passage, PassageReader


@dataclass(frozen=True)
class Batcher:
    reader: PassageReader
    featurizer: LexicalFeaturizer | None = None
    """Needed by a model with `lexical_prior`."""
    cache: FrozenStateCache | None = None
    micro_batch_tokens: int | None = None

    def fill_cache(self, model: PassageModel, passages: Iterable[Passage]) -> None:
        """Must see each passage before `inputs` does."""
        if self.cache:
            windows = (window for passage in passages for window in passage.windows)
            self.cache.fill(model.encoder, windows, self.micro_batch_tokens)

    def inputs(self, passage: Passage, shape: Shape) -> PassageInputs:
        spans = np.full((shape.windows, shape.length), NO_SPAN, np.int32)
        for row, owners in enumerate(passage.spans):
            spans[row, : len(owners)] = owners
        positions = np.zeros(shape.nodes, np.int32)
        positions[: len(passage.sentences)] = passage.sentences
        lexical = (
            self.featurizer.features(passage.claim, passage.document) if self.featurizer else None
        )
        return PassageInputs(
            tokens=pad_windows(passage.windows, shape.windows, shape.length),
            spans=spans,
            positions=positions,
            node_mask=np.arange(shape.nodes) < len(passage.sentences),
            frozen_states=pad_states(self.cache.read(passage.windows), shape)
            if self.cache
            else None,
            sentence_features=lexical.sentences[positions] if lexical else None,
            document_features=lexical.document if lexical else None,
        )

    def run(self, model: PassageModel, passages: Sequence[Passage]) -> list[PassageOutputs]:
        """The model's outputs for each passage, in order, without noise."""
        return predict(
            model,
            passages,
            windows_of=lambda passage: passage.windows,
            shape_of=self.reader.head_shape,
            to_inputs=replace(self, cache=None).inputs,
            cache=self.cache,
            micro_batch_tokens=self.micro_batch_tokens,
            description="Reading",
        )
