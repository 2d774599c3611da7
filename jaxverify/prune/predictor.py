"""A trained PrunE model with all that it needs to read claims, and its exported form."""

import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jaxverify.data.records import LABELS, Document
from jaxverify.devices import Precision, compute_dtype
from jaxverify.encoders.source import EncoderSource
from jaxverify.parameters import trained_parameters
from jaxverify.prune.batches import Batcher
from jaxverify.prune.config import ModelConfig, ReadingConfig
from jaxverify.prune.decoding import ClaimScores, DocumentScores, Thresholds, merge_passages
from jaxverify.prune.findings import Findings, Search
from jaxverify.prune.heads import find_head
from jaxverify.prune.lexical import LexicalFeaturizer
from jaxverify.prune.passage_model import PassageModel
from jaxverify.prune.passages import PassageReader
from jaxverify.retrieval.retriever import RetrievalConfig
from jaxverify.retrieval.search import Searchable
from jaxverify.saved_model import Manifest, SavedEncoder, SavedModel, save_model


def score_documents(
    model: PassageModel, batcher: Batcher, claims: Sequence[tuple[str, Sequence[Document]]]
) -> list[ClaimScores]:
    """Reads each claim's documents whole. One with no text has no rationale, and no scores."""
    readings = [
        (position, passages)
        for position, (claim, documents) in enumerate(claims)
        for document in documents
        if (passages := batcher.reader.passages(claim, document))
    ]
    outputs = iter(batcher.run(model, [each for _, passages in readings for each in passages]))
    scores: list[dict[str, DocumentScores]] = [{} for _ in claims]
    for position, passages in readings:
        merged = merge_passages(passages, list(itertools.islice(outputs, len(passages))))
        scores[position][passages[0].document.key] = merged
    return list(scores)


@dataclass(frozen=True)
class _SavedSettings:
    model: ModelConfig
    reading: ReadingConfig
    retrieval: RetrievalConfig


@dataclass(frozen=True)
class TrainedPrune:
    model: PassageModel
    reader: PassageReader
    thresholds: Thresholds
    retrieval: RetrievalConfig
    """The retrieval that the model was trained with and its thresholds were fitted on."""

    def check_claim(self, claim: str) -> None:
        self.reader.claim_ids(claim)

    def find(
        self,
        searches: Sequence[Search],
        retriever: Searchable,
        top_k: int | None = None,
    ) -> list[Findings]:
        count, ratio = top_k or self.retrieval.top_k, self.retrieval.min_score_ratio
        claims = [
            (claim, retriever.top(claim, count, ratio) if documents is None else documents)
            for claim, documents in searches
        ]
        featurizer = LexicalFeaturizer(retriever) if self.model.config.lexical_prior else None
        batcher = Batcher(self.reader, featurizer, None, None)
        scores = score_documents(self.model, batcher, claims)
        return [
            Findings(documents, each, self.thresholds)
            for (_, documents), each in zip(claims, scores, strict=True)
        ]

    def save(self, folder: Path, source: EncoderSource, **more_settings: object) -> None:
        settings = _SavedSettings(self.model.config, self.reader.config, self.retrieval)
        manifest = Manifest(
            system="prune",
            encoder=SavedEncoder.of(source, self.model.encoder),
            labels=LABELS,
            thresholds=dataclasses.asdict(self.thresholds),
            config=dataclasses.asdict(settings) | more_settings,
        )
        save_model(folder, manifest, trained_parameters(self.model), self.reader.tokenizer)

    @classmethod
    def load(
        cls, saved: SavedModel, *, precision: Precision = "auto", encoder: str | None = None
    ) -> TrainedPrune:
        """`encoder` is where to find the pretrained encoder, if not where it was in training."""
        saved.require_system("prune")
        settings = saved.parse(saved.manifest.config, _SavedSettings)
        base, tokenizer = saved.base_encoder(
            with_classifier=settings.model.nli_prior,
            dtype=compute_dtype(precision),
            location=encoder,
        )
        return cls(
            saved.restore(find_head(settings.model.head), base, settings.model),
            PassageReader(tokenizer, settings.reading),
            saved.parse(saved.manifest.thresholds, Thresholds),
            settings.retrieval,
        )
