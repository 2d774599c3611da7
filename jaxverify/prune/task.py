"""PrunE on a data set in SciFact's format, as a task for the training loop."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxverify.data.records import Claim
from jaxverify.encoders.cache import frozen_state_cache
from jaxverify.encoders.source import local_copy
from jaxverify.errors import UserError
from jaxverify.experiment import parse_settings
from jaxverify.metrics.scifact import mean_f1, scifact_metrics, scifact_tally
from jaxverify.placement import Examples
from jaxverify.prune.batches import Batcher
from jaxverify.prune.config import PruneExperiment
from jaxverify.prune.decoding import (
    ClaimScores,
    Thresholds,
    decode_claims,
    fit_thresholds,
    gate_metrics,
)
from jaxverify.prune.lexical import LexicalFeaturizer
from jaxverify.prune.passage_model import PassageModel
from jaxverify.prune.passages import PassageReader
from jaxverify.prune.predictor import TrainedPrune, score_documents
from jaxverify.prune.sampling import PassageSampler, training_examples
from jaxverify.prune.stage import PruneStage
from jaxverify.retrieval.protocols import Protocol, candidates
from jaxverify.retrieval.retriever import Retriever
from jaxverify.saved_model import SavedModel
from jaxverify.task import Results, Scalars, Writer


class PruneTask(PruneStage[PruneExperiment]):
    """Implements `jaxverify.task.Task`."""

    def __init__(self, values: dict[str, Any]) -> None:
        config = parse_settings(values, PruneExperiment)
        super().__init__(config)
        self._retriever = Retriever(self._data.corpus, config.retrieval)

    @property
    def digests(self) -> Mapping[str, str]:
        return {**self._data.digests, "encoder": self._source.digest}

    @property
    def steps_per_epoch(self) -> int:
        return self._sampler.steps_per_epoch

    def prepare(self) -> None:
        """Fetches the encoder, and checks every claim's length with its tokenizer."""
        for claims in self._data.splits.values():
            for claim in claims:
                self._reader.claim_ids(claim.text)

    def batches(self, model: PassageModel, steps: range) -> Iterator[Examples]:
        batcher = self._batcher(model, self._reader, self._source.digest)
        total = self.config.epochs * self.steps_per_epoch
        return training_examples(model, batcher, self._sampler, steps, total)

    def validate(self, model: PassageModel) -> Scalars | None:
        if not self._data.splits["validation"]:
            return None
        claims = self._claims("validation")
        batcher = self._batcher(model, self._reader, self._source.digest)
        scores = self._score(model, batcher, claims, "open")
        thresholds = fit_thresholds(claims, scores)
        metrics = scifact_metrics(claims, decode_claims(claims, scores, thresholds))
        return {
            "score": mean_f1(metrics),
            **metrics,
            **gate_metrics(scores),
            "label_threshold": thresholds.label,
            "rationale_threshold": thresholds.rationale,
        }

    def export(self, model: PassageModel, validation: Scalars | None) -> Writer:
        thresholds = Thresholds()
        if validation:
            thresholds = Thresholds(
                validation["label_threshold"], validation["rationale_threshold"]
            )
        trained = TrainedPrune(model, self._reader, thresholds, self.config.retrieval)
        return lambda folder: trained.save(folder, self._source)

    def evaluate(self, folder: Path, split: str) -> Results:
        config, claims, saved = self.config, self._claims(split), SavedModel(folder)
        if split == "test" and config.protocol != "open":
            raise UserError(f"the {config.protocol} protocol needs labels; test claims have none")
        encoder = local_copy(config.encoder)
        trained = TrainedPrune.load(saved, precision=config.precision, encoder=encoder)
        batcher = self._batcher(trained.model, trained.reader, saved.manifest.encoder.sha256)
        scores = self._score(trained.model, batcher, claims, config.protocol)
        predictions = decode_claims(claims, scores, trained.thresholds)
        rows = [dataclasses.asdict(each) for each in predictions]
        if split == "test":
            return Results(rows, {})
        metrics = {
            **scifact_metrics(claims, predictions),
            **gate_metrics(scores),
            "protocol": config.protocol,
            "split": split,
            "claims": len(claims),
        }
        return Results(rows, metrics, scifact_tally(claims, predictions))

    @functools.cached_property
    def _sampler(self) -> PassageSampler:
        claims = self._data.splits["train"]
        return PassageSampler(claims, self._retriever, self._reader, self.config)

    def _batcher(self, model: PassageModel, reader: PassageReader, encoder_digest: str) -> Batcher:
        featurizer = LexicalFeaturizer(self._retriever) if model.config.lexical_prior else None
        cache = frozen_state_cache(model.encoder, encoder_digest)
        return Batcher(reader, featurizer, cache, self.config.micro_batch_tokens)

    def _score(
        self, model: PassageModel, batcher: Batcher, claims: Sequence[Claim], protocol: Protocol
    ) -> list[ClaimScores]:
        chosen = [(claim.text, candidates(claim, self._retriever, protocol)) for claim in claims]
        return score_documents(model, batcher, chosen)
