"""A trained reranker with all that it needs to score texts, and its exported form."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Float

from jaxverify.data.records import Document
from jaxverify.devices import Precision, compute_dtype, map_examples
from jaxverify.encoders.layerwise import in_chunks, lower_states, upper_states
from jaxverify.encoders.prediction import without_layers
from jaxverify.encoders.source import EncoderSource
from jaxverify.parameters import trained_parameters, with_parameters
from jaxverify.placement import Shape
from jaxverify.reranker.model import Reranker
from jaxverify.reranker.texts import Piece, Text, TextReader
from jaxverify.retrieval.terms import RARITY_BUCKETS, TermRarity
from jaxverify.saved_model import Manifest, SavedEncoder, SavedModel, save_model

Pair = tuple[str, Document]
_RARITY = "term_rarity"
_SCORED_AT_ONCE = 64


@dataclass(frozen=True)
class TrainedReranker:
    model: Reranker
    reader: TextReader
    micro_batch_tokens: int | None = None

    def score_documents(self, pairs: Sequence[Pair]) -> Float[np.ndarray, "pairs"]:
        return self._score([self.reader.glance(*pair) for pair in pairs])

    def score_sentences(self, pairs: Sequence[Pair]) -> list[Float[np.ndarray, "sentences"]]:
        """An empty sentence scores minus infinity."""
        texts = [self.reader.sentences(*pair) for pair in pairs]
        scores = self._score([text for document in texts for text in document])
        ends = itertools.accumulate(map(len, texts), initial=0)
        return [scores[start:end] for start, end in itertools.pairwise(ends)]

    def save(self, folder: Path, source: EncoderSource) -> None:
        manifest = Manifest(
            system="reranker",
            encoder=SavedEncoder.of(source, self.model.encoder),
            labels=(),
            thresholds={},
            config={},
        )
        weights = trained_parameters(self.model) | {_RARITY: jnp.asarray(self.reader.rarity.table)}
        save_model(folder, manifest, weights, self.reader.tokenizer)

    @classmethod
    def load(
        cls,
        saved: SavedModel,
        *,
        precision: Precision = "auto",
        encoder: str | None = None,
        micro_batch_tokens: int | None = None,
    ) -> TrainedReranker:
        """`encoder` is where to find the pretrained encoder, if not where it was in training."""
        saved.require_system("reranker")
        base, tokenizer = saved.base_encoder(
            with_classifier=True, dtype=compute_dtype(precision), location=encoder
        )
        model = Reranker(base, rngs=nnx.Rngs(0))
        weights = saved.weights(trained_parameters(model) | {_RARITY: jnp.zeros(RARITY_BUCKETS)})
        reader = TextReader(tokenizer, TermRarity(np.asarray(weights.pop(_RARITY))))
        return cls(with_parameters(model, weights), reader, micro_batch_tokens)

    def _score(self, texts: Sequence[Text]) -> Float[np.ndarray, "texts"]:
        """A text scores as its best piece does."""
        owners = [position for position, text in enumerate(texts) for _ in text]
        scores = np.full(len(texts), -np.inf)
        pieces = [piece for text in texts for piece in text]
        for chunk in in_chunks(pieces, lambda piece: [piece.window], "Ranking"):
            found = self._score_pieces([pieces[position] for position in chunk])
            np.maximum.at(scores, [owners[position] for position in chunk], found)
        return scores

    def _score_pieces(self, pieces: Sequence[Piece]) -> list[float]:
        encoder, tokens = self.model.encoder, self.micro_batch_tokens
        lower = lower_states(encoder, [each.window for each in pieces], tokens)
        last = upper_states(encoder, lower, tokens)
        return map_examples(
            Reranker.score,
            without_layers(self.model),
            [(states[0], piece.features) for states, piece in zip(last, pieces, strict=True)],
            shape_of=lambda _: Shape(1, 1),
            to_example=lambda text, _: text,
            micro_batch_tokens=_SCORED_AT_ONCE,
        )
