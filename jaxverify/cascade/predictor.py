"""The trained cascade, from claims to calibrated scores, and its exported form."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from scipy.special import expit

from jaxverify.cascade.calibration import Calibration
from jaxverify.cascade.config import CascadeConfig
from jaxverify.cascade.ranking import rank
from jaxverify.cascade.reading import Candidate, ExcerptReader, Reading
from jaxverify.devices import Precision
from jaxverify.encoders.cache import FrozenStateCache
from jaxverify.encoders.source import EncoderSource
from jaxverify.experiment import Share
from jaxverify.files import atomic_folder
from jaxverify.prune.batches import Batcher
from jaxverify.prune.decoding import Thresholds
from jaxverify.prune.findings import Findings, Search
from jaxverify.prune.predictor import TrainedPrune
from jaxverify.reranker.predictor import TrainedReranker
from jaxverify.retrieval.retriever import RetrievalConfig
from jaxverify.retrieval.search import Searchable
from jaxverify.saved_model import SavedModel

_RERANKER_FOLDER = "reranker"
# Capped, so that no abstract, however strong, can hide other clear evidence.
_MOST_LAG = 1.0


class Shortlist(NamedTuple):
    ranked: Sequence[Candidate]
    to_read: Sequence[Candidate]
    over_limit: int


@dataclass(frozen=True)
class _SavedSettings:
    cascade: CascadeConfig
    calibration: Calibration
    cited_threshold: Share


@dataclass(frozen=True)
class TrainedCascade:
    prune: TrainedPrune
    reranker: TrainedReranker
    config: CascadeConfig
    calibration: Calibration = dataclasses.field(default_factory=Calibration)
    cited_threshold: float = 0.5
    """The label threshold for a document that the claim names."""
    cache: FrozenStateCache | None = None
    """Only training keeps the frozen layers' output."""

    @property
    def retrieval(self) -> RetrievalConfig:
        return self.prune.retrieval

    def thresholds(self, *, cited: bool = False) -> Thresholds:
        fitted = self.prune.thresholds
        return dataclasses.replace(fitted, label=self.cited_threshold) if cited else fitted

    def check_claim(self, claim: str) -> None:
        self.prune.check_claim(claim)
        self.reranker.reader.claim_ids(claim)

    def find(
        self,
        searches: Sequence[Search],
        retriever: Searchable,
        top_k: int | None = None,
        micro_batch_tokens: int | None = None,
    ) -> list[Findings]:
        shortlists = self.shortlist(searches, retriever, top_k, micro_batch_tokens)
        reader = self.reader(micro_batch_tokens)
        readings = reader.read([each for claim in shortlists for each in claim.to_read])
        readings = reader.read_sentences_alone(readings, list(map(self.may_be_evidence, readings)))
        return self.findings(shortlists, readings)

    def shortlist(
        self,
        searches: Sequence[Search],
        retriever: Searchable,
        top_k: int | None = None,
        micro_batch_tokens: int | None = None,
    ) -> list[Shortlist]:
        """Each search's documents, best first, and those that are worth the large encoder."""
        top_k = top_k or self.config.top_k
        depth = self.config.candidates + max(top_k - self.config.top_k, 0)
        claims = [
            (claim, retriever.top_or_all(claim, depth) if cited is None else cited, bool(cited))
            for claim, cited in searches
        ]
        shortlists = []
        reranker = dataclasses.replace(self.reranker, micro_batch_tokens=micro_batch_tokens)
        for search, ranked in zip(searches, rank(reranker, claims), strict=True):
            if search.documents is not None:
                shortlists.append(Shortlist(ranked, ranked, 0))
                continue
            # A retracted paper does not count, so it must not overshadow one that does.
            best = next((each.score for each in ranked if not each.document.retracted), -math.inf)
            lagging = [
                each._replace(lag=min(max(best - each.score, 0.0), _MOST_LAG)) for each in ranked
            ]
            plausible = [
                each
                for each in lagging
                if expit(each.score - self.config.lag_penalty * each.lag) >= self.config.floor
            ]
            over_limit = len(plausible[top_k:])
            shortlists.append(Shortlist(ranked, plausible[:top_k], over_limit))
        return shortlists

    def reader(self, micro_batch_tokens: int | None) -> ExcerptReader:
        return ExcerptReader(
            dataclasses.replace(self.reranker, micro_batch_tokens=micro_batch_tokens),
            self.prune.model,
            Batcher(self.prune.reader, None, self.cache, micro_batch_tokens),
            self.config.excerpt_sentences,
        )

    def may_be_evidence(self, reading: Reading) -> bool:
        """Whether some stance could pass the threshold. If not, further reading is wasted."""
        threshold = self.thresholds(cited=reading.candidate.cited).label
        return self.calibration.relevance_of(reading) >= threshold

    def findings(
        self, shortlists: Sequence[Shortlist], readings: Sequence[Reading]
    ) -> list[Findings]:
        """`readings` are those of each shortlist in turn."""
        remaining = iter(readings)
        return [
            Findings(
                [each.document for each in ranked],
                {
                    each.candidate.document.key: self.calibration.scores(each)
                    for each in itertools.islice(remaining, len(to_read))
                },
                self.thresholds(cited=any(each.cited for each in to_read)),
                over_limit,
            )
            for ranked, to_read, over_limit in shortlists
        ]

    def save(self, folder: Path, source: EncoderSource, reranker_source: EncoderSource) -> None:
        settings = _SavedSettings(self.config, self.calibration, self.cited_threshold)
        with atomic_folder(folder) as draft:
            self.prune.save(draft, source, **dataclasses.asdict(settings))
            self.reranker.save(draft / _RERANKER_FOLDER, reranker_source)

    @classmethod
    def load(
        cls,
        saved: SavedModel,
        *,
        precision: Precision = "auto",
        encoder: str | None = None,
        reranker_encoder: str | None = None,
    ) -> TrainedCascade:
        """The encoders are where they were in training, unless their new folders are given."""
        settings = saved.parse(saved.manifest.config, _SavedSettings)
        reranker = SavedModel(saved.folder / _RERANKER_FOLDER)
        return cls(
            TrainedPrune.load(saved, precision=precision, encoder=encoder),
            TrainedReranker.load(reranker, precision=precision, encoder=reranker_encoder),
            settings.cascade,
            settings.calibration,
            settings.cited_threshold,
        )
