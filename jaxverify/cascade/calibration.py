"""Logistic regressions that turn the cascade's scores into probabilities.

Each combines models that were trained apart, so it is fitted on claims that none of them saw.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Literal

import numpy as np
from scipy.special import expit, logit, softmax
lazy from sklearn.linear_model import LogisticRegression

from jaxverify.cascade.reading import Reading
from jaxverify.data.records import GoldEvidence
from jaxverify.prune.decoding import DocumentScores

_Relevance = dict[Literal["bias", "excerpt", "glance", "lag"], float]
_Support = dict[Literal["bias", "excerpt", "alone"], float]
_Rationale = dict[
    Literal["bias", "excerpt", "alone", "reranker", "alone_lead", "length_lead"], float
]

Labelled = Sequence[tuple[Reading, GoldEvidence | None]]

# With fewer examples of either outcome, the starting weights are safer than fitted ones.
_FEWEST_EXAMPLES = 10


@dataclass(frozen=True)
class Calibration:
    """Each regression's weights, by feature. The defaults pass on PrunE's own probabilities."""

    relevance: _Relevance = field(default_factory=lambda: {"excerpt": 1.0})
    cited_relevance: _Relevance = field(default_factory=lambda: {"excerpt": 1.0})
    """A document that a claim names is far likelier to be evidence than a retrieved one."""
    support: _Support = field(default_factory=lambda: {"excerpt": 1.0})
    rationale: _Rationale = field(default_factory=lambda: {"excerpt": 1.0})

    def relevance_of(self, reading: Reading) -> float:
        """The probability that the document is evidence either way."""
        weights = self.cited_relevance if reading.candidate.cited else self.relevance
        return _probability(weights, _relevance_features(reading))

    def scores(self, reading: Reading) -> DocumentScores:
        relevance = self.relevance_of(reading)
        support = _probability(self.support, _support_features(reading))
        rationales = {
            index: _probability(self.rationale, features)
            for index, features in _rationale_features(reading).items()
        }
        probabilities = np.array([relevance * support, relevance * (1 - support), 1 - relevance])
        return replace(reading.excerpt, probabilities=probabilities, rationales=rationales)

    def fit_relevance(self, labelled: Labelled) -> Calibration:
        return replace(self, relevance=_fit_relevance(labelled) or self.relevance)

    def fit_cited_relevance(self, labelled: Labelled) -> Calibration:
        return replace(self, cited_relevance=_fit_relevance(labelled) or self.cited_relevance)

    def fit_evidence(self, labelled: Labelled) -> Calibration:
        """The stance and the rationales, from evidence whose sentences were read alone."""
        evidence = [(each, gold) for each, gold in labelled if gold]
        stances = [(_support_features(each), gold.label == "SUPPORT") for each, gold in evidence]
        sentences = [
            (features, index in gold.sentences)
            for each, gold in evidence
            for index, features in _rationale_features(each).items()
        ]
        return replace(
            self, support=_fit(stances) or self.support, rationale=_fit(sentences) or self.rationale
        )


def _fit_relevance(labelled: Labelled) -> _Relevance | None:
    return _fit([(_relevance_features(each), gold is not None) for each, gold in labelled])


def _relevance_features(reading: Reading) -> _Relevance:
    return {
        "bias": 1.0,
        "excerpt": _relevance_odds(reading.excerpt),
        "glance": reading.candidate.score,
        "lag": reading.candidate.lag,
    }


def _support_features(reading: Reading) -> _Support:
    together = alone = _support_odds(reading.excerpt)
    if sentences := reading.alone.values():
        shares = softmax([_relevance_odds(each) for each in sentences])
        alone = float(shares @ [_support_odds(each) for each in sentences])
    return {"bias": 1.0, "excerpt": together, "alone": alone}


def _rationale_features(reading: Reading) -> dict[int, _Rationale]:
    """A lead is over the excerpt's mean: in a clear abstract, every sentence looks relevant."""
    together = {index: _log_odds(each) for index, each in reading.excerpt.rationales.items()}
    alone = {index: _relevance_odds(each) for index, each in reading.alone.items()} or together
    lengths = {index: math.log(len(reading.candidate.document.sentences[index])) for index in alone}
    return {
        index: {
            "bias": 1.0,
            "excerpt": together[index],
            "alone": alone[index],
            "reranker": float(reading.sentence_scores[index]),
            "alone_lead": alone[index] - fmean(alone.values()),
            "length_lead": lengths[index] - fmean(lengths.values()),
        }
        for index in together
    }


def _relevance_odds(scores: DocumentScores) -> float:
    return -_log_odds(scores.probabilities[2])


def _support_odds(scores: DocumentScores) -> float:
    return _log_odds(scores.probabilities[0] / scores.probabilities[:2].sum())


def _log_odds(probability: float) -> float:
    return float(logit(np.clip(probability, 1e-6, 1 - 1e-6)))


def _probability[Name: str](weights: Mapping[Name, float], features: Mapping[Name, float]) -> float:
    return float(expit(sum(weight * features[name] for name, weight in weights.items())))


def _fit[Name: str](
    examples: Sequence[tuple[Mapping[Name, float], bool]],
) -> dict[Name, float] | None:
    outcomes = [outcome for _, outcome in examples]
    if min(outcomes.count(True), outcomes.count(False)) < _FEWEST_EXAMPLES:
        return None
    rows = [list(features.values()) for features, _ in examples]
    (weights,) = LogisticRegression(fit_intercept=False).fit(rows, outcomes).coef_
    return dict(zip(examples[0][0], map(float, weights), strict=True))
