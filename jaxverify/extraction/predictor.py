"""A trained extractor with all that it needs to read raw text, and its exported form."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jaxverify.data.sentences import located_sentences
from jaxverify.data.structures import ENTITY_TYPES, RELATION_TYPES, Structure
from jaxverify.devices import Precision, compute_dtype
from jaxverify.encoders.prediction import predict
from jaxverify.encoders.source import EncoderSource
from jaxverify.encoders.tokenizer import Tokenizer
from jaxverify.extraction.batches import Piece, pieces
from jaxverify.extraction.config import ExtractorConfig
from jaxverify.extraction.decoding import Scored, Thresholds, decode
from jaxverify.extraction.model import Extractor
from jaxverify.parameters import trained_parameters
from jaxverify.saved_model import Manifest, SavedEncoder, SavedModel, save_model


@dataclass(frozen=True)
class TrainedExtractor:
    model: Extractor
    tokenizer: Tokenizer
    thresholds: Thresholds = Thresholds()

    def extract(
        self, texts: Sequence[str], micro_batch_tokens: int | None = None
    ) -> list[Structure]:
        """Each text's structure. It reads sentence by sentence, and each distinct one once."""
        split = [located_sentences(text) for text in texts]
        sentences = list(dict.fromkeys(sentence for each in split for _, sentence in each))
        found = {
            sentence: decode(sentence, scored, self.thresholds)
            for sentence, scored in zip(
                sentences, self.score(sentences, micro_batch_tokens), strict=True
            )
        }
        return [
            Structure.join(text, [(start, found[sentence]) for start, sentence in each])
            for text, each in zip(texts, split, strict=True)
        ]

    def score(self, sentences: Sequence[str], micro_batch_tokens: int | None) -> list[Scored]:
        split = [pieces(self.tokenizer, each) for each in sentences]
        candidates = iter(
            predict(
                self.model,
                [piece for each in split for piece in each],
                windows_of=lambda piece: [piece.window],
                shape_of=Piece.shape,
                to_inputs=Piece.inputs,
                micro_batch_tokens=micro_batch_tokens,
                description="Extracting",
            )
        )
        return [[(piece, next(candidates)) for piece in each] for each in split]

    def save(self, folder: Path, source: EncoderSource) -> None:
        manifest = Manifest(
            system="extractor",
            encoder=SavedEncoder.of(source, self.model.encoder),
            labels=(*ENTITY_TYPES, *RELATION_TYPES),
            thresholds=dataclasses.asdict(self.thresholds),
            config=dataclasses.asdict(self.model.config),
        )
        save_model(folder, manifest, trained_parameters(self.model), self.tokenizer)

    @classmethod
    def load(
        cls, saved: SavedModel, *, precision: Precision = "auto", encoder: str | None = None
    ) -> TrainedExtractor:
        """`encoder` is where to find the pretrained encoder, if not where it was in training."""
        saved.require_system("extractor")
        base, tokenizer = saved.base_encoder(
            with_classifier=False, dtype=compute_dtype(precision), location=encoder
        )
        config = saved.parse(saved.manifest.config, ExtractorConfig)
        model = saved.restore(Extractor, base, config)
        return cls(model, tokenizer, saved.parse(saved.manifest.thresholds, Thresholds))
