"""The verifier's whole run: PrunE on abstracts, the reranker, then PrunE on excerpts."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from jaxtyping import Array, Float, PRNGKeyArray

from jaxverify.cascade.config import CascadeExperiment
from jaxverify.cascade.excerpts import excerpt_reading
from jaxverify.cascade.predictor import TrainedCascade
from jaxverify.cascade.sampling import ExcerptSampler
from jaxverify.cascade.validation import calibrate, measure
from jaxverify.data.extra import load_extra_data
from jaxverify.encoders.cache import FrozenStateCache, frozen_state_cache
from jaxverify.encoders.source import local_copy
from jaxverify.epochs import Epochs
from jaxverify.experiment import parse_settings
from jaxverify.metrics.scifact import mean_f1
from jaxverify.prune.batches import Batcher
from jaxverify.prune.decoding import Thresholds, decode_claims
from jaxverify.prune.findings import Search
from jaxverify.prune.inputs import PassageInputs, PassageTargets
from jaxverify.prune.loss import prune_loss
from jaxverify.prune.model import Prune
from jaxverify.prune.passages import PassageReader
from jaxverify.prune.predictor import TrainedPrune
from jaxverify.prune.sampling import LabelledPassage, training_examples
from jaxverify.prune.task import PruneTask
from jaxverify.reranker.predictor import TrainedReranker
from jaxverify.reranker.task import RerankerTask
from jaxverify.retrieval.retriever import RetrievalConfig, Retriever
from jaxverify.saved_model import SavedModel
from jaxverify.task import Examples, Results, Scalars, Stage


class CascadeTask:
    """Implements `jaxverify.task.StagedTask`."""

    def __init__(self, values: dict[str, Any]) -> None:
        self.config = config = parse_settings(values, CascadeExperiment)
        self._abstracts = PruneTask(dataclasses.asdict(config.stage("abstracts", config.abstracts)))
        self._data, self._extra = self._abstracts.data, load_extra_data(config.extra_data_dir)
        self._retriever = Retriever(self._data.corpus, RetrievalConfig("bm25"))
        reranker = config.stage("reranker", config.reranker)
        self._ranking = RerankerTask(reranker, self._data, self._extra, self._retriever)

    @property
    def earlier_stages(self) -> Mapping[str, Stage]:
        return {"abstracts": self._abstracts, "reranker": self._ranking}

    @property
    def digests(self) -> Mapping[str, str]:
        return {**self._abstracts.digests, **self._extra.digests}

    @property
    def steps_per_epoch(self) -> int:
        return self._epochs.steps_per_epoch

    def prepare(self) -> None:
        for stage in self.earlier_stages.values():
            stage.prepare()

    def start_from(self, models: Mapping[str, Path]) -> None:
        config = self.config
        self._reranker = TrainedReranker.load(
            SavedModel(models["reranker"]),
            precision=config.precision,
            micro_batch_tokens=config.micro_batch_tokens,
        )
        self._start = TrainedPrune.load(SavedModel(models["abstracts"]), precision=config.precision)
        reading = excerpt_reading(self._start.reader.config, config.cascade.excerpt_sentences)
        self._reader = PassageReader(self._start.reader.tokenizer, reading)

    def create_model(self) -> Prune:
        """The lexical prior ranks a document among others, so it would depend on the corpus."""
        return self._start.model.without_lexical_prior()

    def parameter_group(self, model: Prune, name: str) -> str | None:
        return model.parameter_group(name)

    def batches(self, model: Prune, steps: range) -> Iterator[Examples]:
        batcher = Batcher(self._reader, None, self._cache(model), self.config.micro_batch_tokens)
        return training_examples(model, batcher, self._epochs, steps)

    def loss(
        self, model: Prune, example: tuple[PassageInputs, PassageTargets], key: PRNGKeyArray
    ) -> dict[str, Float[Array, ""]]:
        inputs, targets = example
        return prune_loss(model(inputs, key), targets, inputs.node_mask, self.config.loss)

    def validate(self, model: Prune) -> Scalars | None:
        return self._calibrated(model)[1]

    def export(self, model: Prune, validation: Scalars | None, folder: Path) -> None:
        cascade, _ = self._calibrated(model)
        cascade.save(folder, self._abstracts.source, self._ranking.source)

    def evaluate(self, folder: Path, split: str) -> Results:
        config, claims = self.config, self._abstracts.claims(split)
        cascade = TrainedCascade.load(
            SavedModel(folder),
            precision=config.precision,
            encoder=local_copy(config.encoder),
            reranker_encoder=local_copy(config.reranker.encoder),
        )
        searches = [Search(claim.text) for claim in claims]
        findings = cascade.find(searches, self._retriever, None, config.micro_batch_tokens)
        scores = [each.scores for each in findings]
        rows = list(map(dataclasses.asdict, decode_claims(claims, scores, cascade.thresholds)))
        if split == "test":
            return Results(rows, {})
        metrics = measure(claims, scores, cascade.thresholds)
        return Results(rows, {**metrics, "protocol": "open", "split": split, "claims": len(claims)})

    @functools.cached_property
    def _epochs(self) -> Epochs[LabelledPassage]:
        config, claims, extra = (
            self.config,
            self._data.splits["train"],
            self._extra.training_pairs(),
        )
        sampler = ExcerptSampler(
            claims, self._retriever, extra, self._reranker, self._reader, config
        )
        return Epochs(
            sampler.draw,
            lambda item: self._reader.shape(item.passage),
            batch_size=config.batch_size,
            seed=config.seed,
        )

    def _cache(self, model: Prune) -> FrozenStateCache | None:
        return frozen_state_cache(model.encoder, self._abstracts.source.digest)

    def _calibrated(self, model: Prune) -> tuple[TrainedCascade, Scalars | None]:
        config = self.config
        retrieval = RetrievalConfig("bm25", config.cascade.candidates)
        prune = TrainedPrune(model, self._reader, Thresholds(), retrieval)
        cascade = TrainedCascade(prune, self._reranker, config.cascade, cache=self._cache(model))
        if not self._data.splits["validation"]:
            return cascade, None
        claims = self._abstracts.claims("validation")
        cascade, scores = calibrate(cascade, claims, self._retriever, config.micro_batch_tokens)
        metrics = measure(claims, scores, cascade.thresholds)
        return cascade, {"score": mean_f1(metrics), **metrics}
