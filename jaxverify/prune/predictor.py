"""A trained PrunE model with all that it needs to read claims, and its exported form."""

import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from flax import nnx

from jaxverify.data.records import LABELS, Document
from jaxverify.devices import Precision, compute_dtype
from jaxverify.encoders.source import EncoderSource
from jaxverify.errors import UserError
from jaxverify.parameters import Parameters, get_parameters
from jaxverify.prune.batches import Batcher
from jaxverify.prune.config import ModelConfig, ReadingConfig
from jaxverify.prune.decoding import ClaimScores, DocumentScores, Thresholds, merge_passages
from jaxverify.prune.model import Prune
from jaxverify.prune.passages import PassageReader
from jaxverify.retrieval.retriever import RetrievalConfig
from jaxverify.saved_model import Manifest, SavedEncoder, SavedModel, save_model


def score_documents(
    model: Prune, batcher: Batcher, claims: Sequence[tuple[str, Sequence[Document]]]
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
    model: Prune
    reader: PassageReader
    thresholds: Thresholds
    retrieval: RetrievalConfig
    """The retrieval that the model was trained with and its thresholds were fitted on."""

    def save(self, folder: Path, source: EncoderSource) -> None:
        encoder = self.model.encoder
        settings = _SavedSettings(self.model.config, self.reader.config, self.retrieval)
        manifest = Manifest(
            system="prune",
            encoder=SavedEncoder(source.name, source.digest, encoder.config, encoder.tuning),
            labels=LABELS,
            thresholds=dataclasses.asdict(self.thresholds),
            config=dataclasses.asdict(settings),
        )
        save_model(folder, manifest, _trained_parameters(self.model), self.reader.tokenizer)

    @classmethod
    def load(
        cls, saved: SavedModel, *, precision: Precision = "auto", encoder: str | None = None
    ) -> "TrainedPrune":
        """`encoder` is where to find the pretrained encoder, if not where it was in training."""
        if saved.manifest.system != "prune":
            raise UserError(f"{saved.folder} holds a {saved.manifest.system!r} model, not PrunE")
        settings = saved.parse(saved.manifest.config, _SavedSettings)
        base, tokenizer = saved.base_encoder(
            with_classifier=settings.model.nli_prior,
            dtype=compute_dtype(precision),
            location=encoder,
        )
        model = Prune(base, settings.model, rngs=nnx.Rngs(0))
        return cls(
            saved.restore(model, _trained_parameters(model)),
            PassageReader(tokenizer, settings.reading),
            saved.parse(saved.manifest.thresholds, Thresholds),
            settings.retrieval,
        )


def _trained_parameters(model: Prune) -> Parameters:
    return {
        name: each for name, each in get_parameters(model).items() if model.parameter_group(name)
    }
