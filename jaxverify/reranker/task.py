"""The reranker as a task for the training loop. It is a stage of the verifier's run."""

import functools
from collections.abc import Iterator, Mapping

import numpy as np
import optax
from flax import nnx
from jaxtyping import Array, ArrayLike, Bool, Float, PRNGKeyArray
lazy from sklearn.metrics import average_precision_score

from jaxverify.data.dataset import Dataset
from jaxverify.data.extra import ExtraData
from jaxverify.devices import compute_dtype
from jaxverify.encoders import load_encoder
from jaxverify.encoders.source import EncoderSource, find_encoder
from jaxverify.encoders.tokenizer import load_tokenizer
from jaxverify.epochs import Epochs
from jaxverify.placement import Examples, Shape
from jaxverify.reranker.config import RerankerExperiment
from jaxverify.reranker.model import Reranker, RerankerInputs
from jaxverify.reranker.predictor import TrainedReranker
from jaxverify.reranker.sampling import LabelledPiece, TextSampler
from jaxverify.reranker.texts import TextReader
from jaxverify.retrieval.retriever import Retriever
from jaxverify.retrieval.terms import TermRarity
from jaxverify.task import Scalars, Writer


class RerankerTask:
    """Implements `jaxverify.task.Stage`."""

    def __init__(
        self, config: RerankerExperiment, data: Dataset, extra: ExtraData, retriever: Retriever
    ) -> None:
        self.config, self._data, self._extra, self._retriever = config, data, extra, retriever

    @property
    def digests(self) -> Mapping[str, str]:
        return {**self._data.digests, **self._extra.digests, "encoder": self.source.digest}

    @property
    def steps_per_epoch(self) -> int:
        return self._epochs.steps_per_epoch

    def prepare(self) -> None:
        for claims in (*self._data.splits.values(), self._extra.train, self._extra.dev):
            for claim in claims:
                self._reader.claim_ids(claim.text)

    def create_model(self) -> Reranker:
        config, rngs = self.config, nnx.Rngs(self.config.seed)
        dtype = compute_dtype(config.precision)
        encoder = load_encoder(
            self.source, config.tuning, with_classifier=True, dtype=dtype, rngs=rngs
        )
        return Reranker(encoder, rngs=rngs)

    def parameter_group(self, model: Reranker, name: str) -> str | None:
        return model.parameter_group(name)

    def batches(self, model: Reranker, steps: range) -> Iterator[Examples]:
        def example(item: LabelledPiece, shape: Shape) -> tuple[RerankerInputs, np.bool_]:
            return item.piece.inputs(shape), np.bool_(item.is_evidence)

        for items in self._epochs.batches(steps):
            yield Examples(items, max(item.piece.shape() for item in items), example)

    def loss(
        self,
        model: Reranker,
        example: tuple[RerankerInputs, Bool[ArrayLike, ""]],
        key: PRNGKeyArray,
    ) -> dict[str, Float[Array, ""]]:
        inputs, is_evidence = example
        return {"loss": optax.sigmoid_binary_cross_entropy(model(inputs, key), is_evidence)}

    def validate(self, model: Reranker) -> Scalars | None:
        """How high gold abstracts rank among retrieved ones, and rationales among sentences."""
        config = self.config
        claims = self._data.splits["validation"][: config.max_eval_examples]
        if not (claims := [claim for claim in claims if claim.evidence]):
            return None
        reranker = TrainedReranker(
            model, self._reader, micro_batch_tokens=config.micro_batch_tokens
        )
        gold = [(claim, self._data.corpus[key]) for claim in claims for key in claim.evidence]
        pairs = [(claim.text, document) for claim, document in gold]
        gold_scores = reranker.score_documents(pairs)
        rivals = [
            (claim.text, document)
            for claim in claims
            for document in self._retriever.top(claim.text, config.candidates)
            if document.key not in claim.evidence and document.has_text
        ]
        rival_scores = reranker.score_documents(rivals)
        first_is_rationale = [
            scores.argmax() in claim.evidence[document.key].sentences
            for (claim, document), scores in zip(gold, reranker.score_sentences(pairs), strict=True)
        ]
        precision = average_precision_score(
            [True] * len(pairs) + [False] * len(rivals), np.append(gold_scores, rival_scores)
        )
        return {
            "score": float(precision + np.mean(first_is_rationale)) / 2,
            "average_precision": float(precision),
            "first_is_rationale": float(np.mean(first_is_rationale)),
        }

    def export(self, model: Reranker, validation: Scalars | None) -> Writer:
        return lambda folder: TrainedReranker(model, self._reader).save(folder, self.source)

    @functools.cached_property
    def source(self) -> EncoderSource:
        return find_encoder(self.config.encoder)

    @functools.cached_property
    def _reader(self) -> TextReader:
        rarity = TermRarity.count([*self._data.corpus.values(), *self._extra.corpus.values()])
        return TextReader(load_tokenizer(self.source.folder), rarity)

    @functools.cached_property
    def _epochs(self) -> Epochs[LabelledPiece]:
        config, claims = self.config, self._data.splits["train"]
        extra = self._extra.training_pairs()
        sampler = TextSampler(claims, self._retriever, extra, self._reader, config)
        return Epochs(
            sampler.draw,
            lambda item: item.piece.shape(),
            batch_size=config.batch_size,
            seed=config.seed,
        )
