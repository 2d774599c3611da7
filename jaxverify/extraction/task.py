"""The extractor as a task for the training loop."""

import dataclasses
import functools
import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from flax import nnx
from jaxtyping import Array, Float, PRNGKeyArray

from jaxverify.data.spert import read_spert
from jaxverify.data.splits import load_splits
from jaxverify.encoders.cache import frozen_state_cache
from jaxverify.encoders.pretrained import starting_encoder
from jaxverify.encoders.source import EncoderSource, find_encoder, local_copy
from jaxverify.encoders.tokenizer import Tokenizer, load_tokenizer
from jaxverify.epochs import Epochs
from jaxverify.errors import UserError
from jaxverify.experiment import parse_settings
from jaxverify.extraction.batches import LabelledPiece, pieces
from jaxverify.extraction.config import ExtractorExperiment
from jaxverify.extraction.decoding import Thresholds, fit_thresholds, measure
from jaxverify.extraction.loss import SentenceTargets, extraction_loss
from jaxverify.extraction.model import Extractor, SentenceInputs
from jaxverify.extraction.predictor import TrainedExtractor
from jaxverify.metrics.structures import structure_metrics
from jaxverify.placement import Examples, Shape
from jaxverify.saved_model import SavedModel
from jaxverify.task import Results, Scalars, Writer

_log = logging.getLogger(__name__)


class ExtractorTask:
    """Implements `jaxverify.task.Task`."""

    def __init__(self, values: dict[str, Any]) -> None:
        self.config = config = parse_settings(values, ExtractorExperiment)
        if not config.data_dir:
            raise UserError(
                "pass --config.data_dir=FOLDER, with annotations in SpERT's JSON format, "
                "such as those at https://github.com/siftech/SciClaim"
            )
        self._data = load_splits(
            Path(config.data_dir).expanduser(),
            (".json",),
            read_spert,
            config.validation_share,
            lambda structure: structure.text,
        )
        self._data.require(config.eval_split, None)  # Must not wait for training to end.

    @property
    def digests(self) -> Mapping[str, str]:
        return {**self._data.digests, "encoder": self._source.digest}

    @property
    def steps_per_epoch(self) -> int:
        return self._epochs.steps_per_epoch

    def prepare(self) -> None:
        _log.info("%d training steps an epoch.", self.steps_per_epoch)

    def create_model(self) -> Extractor:
        config, rngs = self.config, nnx.Rngs(self.config.seed)
        encoder = starting_encoder(self._source, config.tuning, config.precision, rngs)
        return Extractor(encoder, config.model, rngs=rngs)

    def parameter_group(self, model: Extractor, name: str) -> str | None:
        return model.parameter_group(name)

    def batches(self, model: Extractor, steps: range) -> Iterator[Examples]:
        if cache := frozen_state_cache(model.encoder, self._source.digest):
            windows = (item.piece.window for items in self._epochs.batches(steps) for item in items)
            cache.fill(model.encoder, windows, self.config.micro_batch_tokens)

        def example(item: LabelledPiece, shape: Shape) -> tuple[SentenceInputs, SentenceTargets]:
            return item.piece.inputs(shape, cache), item.targets(shape)

        return (
            Examples(items, max(item.shape() for item in items), example)
            for items in self._epochs.batches(steps)
        )

    def loss(
        self, model: Extractor, example: tuple[SentenceInputs, SentenceTargets], key: PRNGKeyArray
    ) -> dict[str, Float[Array, ""]]:
        inputs, targets = example
        states = model.encode(inputs, key)
        return extraction_loss(
            model.spans(states, inputs), model.relations(states, targets.spans), targets
        )

    def validate(self, model: Extractor) -> Scalars | None:
        if not (gold := self._data.items["validation"][: self.config.max_eval_examples]):
            return None
        extractor = TrainedExtractor(model, self._tokenizer)
        scored = extractor.score([each.text for each in gold], self.config.micro_batch_tokens)
        thresholds = fit_thresholds(gold, scored)
        return measure(gold, scored, thresholds) | {
            "entity_threshold": thresholds.entity,
            "relation_threshold": thresholds.relation,
        }

    def export(self, model: Extractor, validation: Scalars | None) -> Writer:
        thresholds = Thresholds()
        if validation:
            thresholds = Thresholds(
                validation["entity_threshold"], validation["relation_threshold"]
            )
        trained = TrainedExtractor(model, self._tokenizer, thresholds)
        return lambda folder: trained.save(folder, self._source)

    def evaluate(self, folder: Path, split: str) -> Results:
        """From the raw text, as users' texts are read."""
        config = self.config
        gold = self._data.require(split, config.max_eval_examples)
        extractor = TrainedExtractor.load(
            SavedModel(folder), precision=config.precision, encoder=local_copy(config.encoder)
        )
        predicted = extractor.extract([each.text for each in gold], config.micro_batch_tokens)
        about = {"protocol": "exact spans", "split": split, "sentences": len(gold)}
        return Results(
            list(map(dataclasses.asdict, predicted)),
            {**structure_metrics(gold, predicted), **about},
        )

    @functools.cached_property
    def _source(self) -> EncoderSource:
        return find_encoder(self.config.encoder)

    @functools.cached_property
    def _tokenizer(self) -> Tokenizer:
        return load_tokenizer(self._source.folder)

    @functools.cached_property
    def _epochs(self) -> Epochs[LabelledPiece]:
        config, sentences = self.config, self._data.items["train"]
        items = [
            LabelledPiece.of(piece, each, config.model.span_tokens)
            for each in sentences
            for piece in pieces(self._tokenizer, each.text)
        ]
        entities = sum(len(each.entities) for each in sentences)
        if (lost := entities - sum(len(item.spans) for item in items)) > 0:
            _log.warning(
                "%d of %d entities cannot be learned: they split a word, or are wider than "
                "--config.model.span_tokens.",
                lost,
                entities,
            )
        return Epochs(
            lambda _: items, LabelledPiece.shape, batch_size=config.batch_size, seed=config.seed
        )
