"""Chooses the excerpts and single sentences that the last stage trains on."""

import itertools
from collections.abc import Sequence

import numpy as np

from jaxverify.cascade.config import CascadeExperiment
from jaxverify.cascade.excerpts import best_sentences, excerpt, sentence_alone
from jaxverify.data.records import Claim, Document
from jaxverify.prune.passages import PassageReader
from jaxverify.prune.sampling import LabelledPassage, label_passages
from jaxverify.reranker.predictor import TrainedReranker
from jaxverify.retrieval.retriever import Retriever

_Pair = tuple[Claim, Document]


class ExcerptSampler:
    """An epoch is each gold excerpt, whole and by sentence, with new negatives and extra pairs."""

    def __init__(
        self,
        claims: Sequence[Claim],
        retriever: Retriever,
        extra: Sequence[_Pair],
        reranker: TrainedReranker,
        reader: PassageReader,
        config: CascadeExperiment,
    ) -> None:
        self._reranker, self._reader, self._config = reranker, reader, config
        self._sentence_scores: dict[tuple[str, Document], np.ndarray] = {}
        self._extra = [pair for pair in extra if pair[1].has_text]
        self._negatives = self._hard_negatives(claims, retriever)
        gold = [(claim, retriever.corpus[key]) for claim in claims for key in claim.evidence]
        self._gold: list[LabelledPassage] = []
        for (claim, document), best in zip(gold, self._choose_sentences(gold), strict=True):
            self._gold += label_passages(reader, claim, excerpt(document, best))
            rationales = claim.rationale_sentences(document.key)
            for rank, index in enumerate(best if config.examples.sentences_alone else ()):
                if rank < config.examples.sentences_alone or index in rationales:
                    alone = label_passages(reader, claim, sentence_alone(document, index))
                    self._gold += [each._replace(teaches_selection=False) for each in alone]

    def draw(self, random: np.random.RandomState) -> list[LabelledPassage]:
        counts = self._config.examples
        drawn = [
            pool[position]
            for pool, count in (
                (self._negatives, counts.negatives),
                (self._extra, counts.extra_pairs),
            )
            for position in random.permutation(len(pool))[:count]
        ]
        items = list(self._gold)
        for (claim, document), best in zip(drawn, self._choose_sentences(drawn), strict=True):
            # One passage of a long excerpt, so that all epochs have the same length.
            passages = label_passages(self._reader, claim, excerpt(document, best))
            items.append(passages[random.randint(len(passages))])
        return items

    def _hard_negatives(self, claims: Sequence[Claim], retriever: Retriever) -> list[_Pair]:
        """The cited abstracts that hold no evidence, and the reranker's worst mistakes."""

        def without_evidence(claim: Claim, documents: Sequence[Document]) -> list[_Pair]:
            return [(claim, d) for d in documents if d.key not in claim.evidence and d.has_text]

        cited, retrieved = [], []
        for claim in claims:
            cited += without_evidence(claim, [retriever.corpus[key] for key in claim.cited])
            found = retriever.top(claim.text, self._config.examples.negative_pool)
            retrieved += without_evidence(claim, [d for d in found if d.key not in claim.cited])
        scores = self._reranker.score_documents([(c.text, d) for c, d in retrieved])
        hardest = np.argsort(-scores, kind="stable")[: self._config.examples.negatives]
        return cited + [retrieved[position] for position in hardest]

    def _choose_sentences(self, pairs: Sequence[_Pair]) -> list[list[int]]:
        """As in prediction, except that evidence always keeps a rationale."""
        keys = [(claim.text, document) for claim, document in pairs]
        new = list(dict.fromkeys(itertools.filterfalse(self._sentence_scores.__contains__, keys)))
        self._sentence_scores.update(zip(new, self._reranker.score_sentences(new), strict=True))
        chosen = []
        for claim, document in pairs:
            scores = self._sentence_scores[claim.text, document]
            best = best_sentences(scores, self._config.cascade.excerpt_sentences)
            rationales = claim.rationale_sentences(document.key)
            if rationales and rationales.isdisjoint(best):
                best[-1] = max(sorted(rationales), key=scores.__getitem__)
            chosen.append(best)
        return chosen
