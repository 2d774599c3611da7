"""Three logistic regressions that turn the cascade's scores into probabilities.

Each combines models that were trained apart, so it is fitted on claims that none of them saw.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit, logit, softmax

from jaxverify.cascade.reading import Reading
from jaxverify.data.records import GoldEvidence
from jaxverify.prune.decoding import DocumentScores

Features = Mapping[str, float]
Weights = dict[str, float]
Labelled = Sequence[tuple[Reading, GoldEvidence | None]]

# With fewer examples of either outcome, the starting weights are safer than fitted ones.
_FEWEST_EXAMPLES = 10


@dataclass(frozen=True)
class Calibration:
    """Each regression's weights, by feature. The defaults pass on PrunE's own probabilities."""

    relevance: Weights = field(default_factory=lambda: {"excerpt": 1.0})
    support: Weights = field(default_factory=lambda: {"excerpt": 1.0})
    rationale: Weights = field(default_factory=lambda: {"excerpt": 1.0})

    def relevance_of(self, reading: Reading) -> float:
        """The probability that the document is evidence either way."""
        return _probability(self.relevance, _relevance_features(reading))

    def scores(self, reading: Reading) -> DocumentScores:
        relevance = self.relevance_of(reading)
        support = _probability(self.support, _support_features(reading))
        rationales = {
            index: _probability(self.rationale, features)
            for index, features in _rationale_features(reading).items()
        }
        probabilities = np.array([relevance * support, relevance * (1 - support), 1 - relevance])
        return replace(reading.excerpt, probabilities=probabilities, rationales=rationales)

    def fit_relevance(self, labelled: Labelled) -> "Calibration":
        examples = [(_relevance_features(each), gold is not None) for each, gold in labelled]
        return replace(self, relevance=_fit(examples) or self.relevance)

    def fit_evidence(self, labelled: Labelled) -> "Calibration":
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


def _relevance_features(reading: Reading) -> Features:
    return {
        "bias": 1.0,
        "excerpt": _relevance_odds(reading.excerpt),
        "glance": reading.candidate.score,
    }


def _support_features(reading: Reading) -> Features:
    together = alone = _support_odds(reading.excerpt)
    if sentences := reading.alone.values():
        shares = softmax([_relevance_odds(each) for each in sentences])
        alone = float(shares @ [_support_odds(each) for each in sentences])
    return {"bias": 1.0, "excerpt": together, "alone": alone}


def _rationale_features(reading: Reading) -> dict[int, Features]:
    features: dict[int, Features] = {}
    for index, probability in reading.excerpt.rationales.items():
        together = _log_odds(probability)
        features[index] = {
            "bias": 1.0,
            "excerpt": together,
            "alone": _relevance_odds(reading.alone[index]) if reading.alone else together,
            "reranker": float(reading.sentence_scores[index]),
        }
    return features


def _relevance_odds(scores: DocumentScores) -> float:
    return -_log_odds(scores.probabilities[2])


def _support_odds(scores: DocumentScores) -> float:
    return _log_odds(scores.probabilities[0] / scores.probabilities[:2].sum())


def _log_odds(probability: float) -> float:
    return float(logit(np.clip(probability, 1e-6, 1 - 1e-6)))


def _probability(weights: Weights, features: Features) -> float:
    return float(expit(sum(weight * features[name] for name, weight in weights.items())))


def _fit(examples: Sequence[tuple[Features, bool]]) -> Weights | None:
    from sklearn.linear_model import LogisticRegression  # Slow to import.

    outcomes = [outcome for _, outcome in examples]
    if min(outcomes.count(True), outcomes.count(False)) < _FEWEST_EXAMPLES:
        return None
    rows = [list(features.values()) for features, _ in examples]
    (weights,) = LogisticRegression(fit_intercept=False).fit(rows, outcomes).coef_
    return dict(zip(examples[0][0], map(float, weights), strict=True))
