"""PrunE on a data set in SciFact's format, as a task for the training loop."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from flax import nnx
from jaxtyping import Array, Float, PRNGKeyArray

from jaxverify.data.dataset import load_dataset
from jaxverify.data.records import Claim
from jaxverify.devices import compute_dtype
from jaxverify.encoders import load_encoder
from jaxverify.encoders.cache import frozen_state_cache
from jaxverify.encoders.source import EncoderSource, find_encoder, local_copy
from jaxverify.encoders.tokenizer import load_tokenizer
from jaxverify.errors import UserError
from jaxverify.experiment import parse_settings
from jaxverify.metrics.scifact import mean_f1, scifact_metrics
from jaxverify.prune.batches import Batcher
from jaxverify.prune.config import PruneExperiment
from jaxverify.prune.decoding import (
    ClaimScores,
    Thresholds,
    decode_claims,
    edges_kept,
    fit_thresholds,
)
from jaxverify.prune.inputs import PassageInputs, PassageTargets
from jaxverify.prune.lexical import LexicalFeaturizer
from jaxverify.prune.loss import prune_loss
from jaxverify.prune.model import Prune
from jaxverify.prune.passages import PassageReader
from jaxverify.prune.predictor import TrainedPrune, score_documents
from jaxverify.prune.priors import nli_label_order
from jaxverify.prune.sampling import PassageSampler, training_examples
from jaxverify.retrieval.protocols import Protocol, candidates
from jaxverify.retrieval.retriever import Retriever
from jaxverify.saved_model import SavedModel
from jaxverify.task import Examples, Results, Scalars


class PruneTask:
    """Implements `jaxverify.task.Task`."""

    def __init__(self, values: dict[str, Any]) -> None:
        self.config = config = parse_settings(values, PruneExperiment)
        self.data = load_dataset(config.data_dir, config.validation_share)
        self._retriever = Retriever(self.data.corpus, config.retrieval)
        self.claims(config.eval_split)  # An empty split must not wait for training to end.

    @property
    def digests(self) -> Mapping[str, str]:
        return {**self.data.digests, "encoder": self.source.digest}

    @property
    def steps_per_epoch(self) -> int:
        return self._sampler.steps_per_epoch

    def prepare(self) -> None:
        """Fetches the encoder, and checks every claim's length with its tokenizer."""
        for claims in self.data.splits.values():
            for claim in claims:
                self._reader.claim_ids(claim.text)

    def create_model(self) -> Prune:
        config, rngs = self.config, nnx.Rngs(self.config.seed)
        if config.model.nli_prior:
            # Says what to do, where loading would only report a missing classifier.
            nli_label_order(self.source.config.labels)
        encoder = load_encoder(
            self.source,
            config.tuning,
            with_classifier=config.model.nli_prior,
            dtype=compute_dtype(config.precision),
            rngs=rngs,
        )
        return Prune(encoder, config.model, rngs=rngs)

    def parameter_group(self, model: Prune, name: str) -> str | None:
        return model.parameter_group(name)

    def batches(self, model: Prune, steps: range) -> Iterator[Examples]:
        batcher = self._batcher(model, self._reader, self.source.digest)
        return training_examples(model, batcher, self._sampler, steps)

    def loss(
        self, model: Prune, example: tuple[PassageInputs, PassageTargets], key: PRNGKeyArray
    ) -> dict[str, Float[Array, ""]]:
        inputs, targets = example
        return prune_loss(model(inputs, key), targets, inputs.node_mask, self.config.loss)

    def validate(self, model: Prune) -> Scalars | None:
        if not self.data.splits["validation"]:
            return None
        claims = self.claims("validation")
        batcher = self._batcher(model, self._reader, self.source.digest)
        scores = self._score(model, batcher, claims, "open")
        thresholds = fit_thresholds(claims, scores)
        metrics = scifact_metrics(claims, decode_claims(claims, scores, thresholds))
        return {
            "score": mean_f1(metrics),
            **metrics,
            "edges_kept": edges_kept(scores),
            "label_threshold": thresholds.label,
            "rationale_threshold": thresholds.rationale,
        }

    def export(self, model: Prune, validation: Scalars | None, folder: Path) -> None:
        thresholds = Thresholds()
        if validation:
            thresholds = Thresholds(
                validation["label_threshold"], validation["rationale_threshold"]
            )
        TrainedPrune(model, self._reader, thresholds, self.config.retrieval).save(
            folder, self.source
        )

    def evaluate(self, folder: Path, split: str) -> Results:
        config, claims, saved = self.config, self.claims(split), SavedModel(folder)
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
            "edges_kept": edges_kept(scores),
            "protocol": config.protocol,
            "split": split,
            "claims": len(claims),
        }
        return Results(rows, metrics)

    @functools.cached_property
    def source(self) -> EncoderSource:
        return find_encoder(self.config.encoder)

    @functools.cached_property
    def _reader(self) -> PassageReader:
        reading, limit = self.config.reading, self.source.config.max_tokens
        if limit and reading.window_tokens > limit:
            raise UserError(
                f"{self.source.name} reads {limit} tokens at most; "
                f"pass --config.reading.window_tokens={limit}"
            )
        return PassageReader(load_tokenizer(self.source.folder), reading)

    @functools.cached_property
    def _sampler(self) -> PassageSampler:
        claims = self.data.splits["train"]
        return PassageSampler(claims, self._retriever, self._reader, self.config)

    def claims(self, split: str) -> Sequence[Claim]:
        if not (claims := self.data.splits.get(split)):
            remedy = (
                "the data has no claims_test.jsonl"
                if split == "test"
                else "raise --config.validation_share"
            )
            raise UserError(f"there are no {split} claims: {remedy}")
        return claims[: self.config.max_eval_examples]

    def _batcher(self, model: Prune, reader: PassageReader, encoder_digest: str) -> Batcher:
        featurizer = LexicalFeaturizer(self._retriever) if model.config.lexical_prior else None
        cache = frozen_state_cache(model.encoder, encoder_digest)
        return Batcher(reader, featurizer, cache, self.config.micro_batch_tokens)

    def _score(
        self, model: Prune, batcher: Batcher, claims: Sequence[Claim], protocol: Protocol
    ) -> list[ClaimScores]:
        chosen = [(claim.text, candidates(claim, self._retriever, protocol)) for claim in claims]
        return score_documents(model, batcher, chosen)
