"""The verifier's whole run: the reranker, then PrunE on excerpts."""

import dataclasses
import functools
import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from jaxverify.cascade.config import CascadeExperiment
from jaxverify.cascade.predictor import TrainedCascade
from jaxverify.cascade.sampling import ExcerptSampler
from jaxverify.cascade.validation import calibrate, calibrate_cited, measure
from jaxverify.data.extra import load_extra_data
from jaxverify.data.records import judged_pairs
from jaxverify.encoders.cache import FrozenStateCache, frozen_state_cache
from jaxverify.encoders.source import local_copy
from jaxverify.epochs import Epochs
from jaxverify.errors import UserError
from jaxverify.experiment import parse_settings
from jaxverify.metrics.scifact import mean_f1
from jaxverify.placement import Examples
from jaxverify.prune.batches import Batcher
from jaxverify.prune.decoding import Thresholds, decode_claims
from jaxverify.prune.findings import Search
from jaxverify.prune.passage_model import PassageModel
from jaxverify.prune.predictor import TrainedPrune
from jaxverify.prune.sampling import LabelledPassage, training_examples
from jaxverify.prune.stage import PruneStage
from jaxverify.reranker.predictor import TrainedReranker
from jaxverify.reranker.task import RerankerTask
from jaxverify.retrieval.retriever import RetrievalConfig, Retriever
from jaxverify.saved_model import SavedModel
from jaxverify.task import Results, Scalars, Stage, Writer

_log = logging.getLogger(__name__)


class CascadeTask(PruneStage[CascadeExperiment]):
    """Implements `jaxverify.task.StagedTask`."""

    def __init__(self, values: dict[str, Any]) -> None:
        config = parse_settings(values, CascadeExperiment)
        if config.model.lexical_prior:
            raise UserError(
                "the verifier has no model.lexical_prior: its scores would depend on the corpus"
            )
        super().__init__(config)
        self._extra = load_extra_data(config.extra_data_dir)
        self._retriever = Retriever(self._data.corpus, RetrievalConfig("bm25"))
        self._ranking = RerankerTask(
            config.reranker_stage(), self._data, self._extra, self._retriever
        )

    @property
    def earlier_stages(self) -> Mapping[str, Stage]:
        return {"reranker": self._ranking}

    @property
    def digests(self) -> Mapping[str, str]:
        return {**self._data.digests, **self._extra.digests, "encoder": self._source.digest}

    @property
    def steps_per_epoch(self) -> int:
        return self._epochs.steps_per_epoch

    def prepare(self) -> None:
        """Fetches both encoders, and checks every claim's length with their tokenizers."""
        if not self.config.extra_data_dir:
            _log.info("Training on one data set. The shipped model adds --config.extra_data_dir.")
        self._ranking.prepare()
        for claims in (*self._data.splits.values(), self._extra.train, self._extra.dev):
            for claim in claims:
                self._reader.claim_ids(claim.text)

    def start_from(self, models: Mapping[str, Path]) -> None:
        config = self.config
        self._reranker = TrainedReranker.load(
            SavedModel(models["reranker"]),
            precision=config.precision,
            encoder=local_copy(config.reranker.encoder),
            micro_batch_tokens=config.micro_batch_tokens,
        )

    def batches(self, model: PassageModel, steps: range) -> Iterator[Examples]:
        for _ in self._epochs.batches(steps):
            pass  # An epoch's first draw runs the reranker.
        batcher = Batcher(self._reader, None, self._cache(model), self.config.micro_batch_tokens)
        total = self.config.epochs * self.steps_per_epoch
        return training_examples(model, batcher, self._epochs, steps, total)

    def validate(self, model: PassageModel) -> Scalars | None:
        return self._calibrated(model)[1]

    def export(self, model: PassageModel, validation: Scalars | None) -> Writer:
        config, (cascade, _) = self.config, self._calibrated(model)
        claims = self._data.splits["validation"][: config.max_eval_examples]
        pairs = judged_pairs(claims, self._data.corpus)
        pairs += self._extra.dev_pairs(config.extra_dev_pairs)[: config.max_eval_examples]
        cascade = calibrate_cited(cascade, pairs, self._retriever, config.micro_batch_tokens)
        return lambda folder: cascade.save(folder, self._source, self._ranking.source)

    def evaluate(self, folder: Path, split: str) -> Results:
        config, claims = self.config, self._claims(split)
        cascade = TrainedCascade.load(
            SavedModel(folder),
            precision=config.precision,
            encoder=local_copy(config.encoder),
            reranker_encoder=local_copy(config.reranker.encoder),
        )
        searches = [Search(claim.text) for claim in claims]
        findings = cascade.find(searches, self._retriever, None, config.micro_batch_tokens)
        scores = [each.scores for each in findings]
        rows = list(map(dataclasses.asdict, decode_claims(claims, scores, cascade.thresholds())))
        if split == "test":
            return Results(rows, {})
        metrics = measure(claims, scores, cascade.thresholds())
        return Results(rows, {**metrics, "protocol": "open", "split": split, "claims": len(claims)})

    @functools.cached_property
    def _epochs(self) -> Epochs[LabelledPassage]:
        config, claims = self.config, self._data.splits["train"]
        extra = self._extra.training_pairs()
        sampler = ExcerptSampler(
            claims, self._retriever, extra, self._reranker, self._reader, config
        )
        return Epochs(
            sampler.draw,
            lambda item: self._reader.shape(item.passage),
            batch_size=config.batch_size,
            seed=config.seed,
        )

    def _cache(self, model: PassageModel) -> FrozenStateCache | None:
        return frozen_state_cache(model.encoder, self._source.digest)

    def _calibrated(self, model: PassageModel) -> tuple[TrainedCascade, Scalars | None]:
        config = self.config
        retrieval = RetrievalConfig("bm25", config.cascade.candidates)
        prune = TrainedPrune(model, self._reader, Thresholds(), retrieval)
        cascade = TrainedCascade(prune, self._reranker, config.cascade, cache=self._cache(model))
        if not self._data.splits["validation"]:
            return cascade, None
        claims = self._claims("validation")
        cascade, scores = calibrate(cascade, claims, self._retriever, config.micro_batch_tokens)
        metrics = measure(claims, scores, cascade.thresholds())
        return cascade, {"score": mean_f1(metrics), **metrics}
