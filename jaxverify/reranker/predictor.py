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
from jaxverify.encoders.source import EncoderSource
from jaxverify.parameters import trained_parameters, with_parameters
from jaxverify.reranker.model import Reranker
from jaxverify.reranker.texts import Piece, Text, TextReader
from jaxverify.retrieval.terms import RARITY_BUCKETS, TermRarity
from jaxverify.saved_model import Manifest, SavedEncoder, SavedModel, save_model

Pair = tuple[str, Document]
_RARITY = "term_rarity"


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
    ) -> "TrainedReranker":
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
        for position, score in map_examples(
            Reranker.__call__,
            self.model,
            [piece for text in texts for piece in text],
            shape_of=Piece.shape,
            to_example=Piece.inputs,
            micro_batch_tokens=self.micro_batch_tokens,
            description="Ranking",
        ):
            scores[owners[position]] = max(scores[owners[position]], score)
        return scores
