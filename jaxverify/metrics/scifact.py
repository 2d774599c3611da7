"""The SciFact leaderboard's metrics (Wadden et al. 2020, arXiv:2004.14974)."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from jaxverify.data.records import Claim, GoldEvidence, PredictedEvidence, Prediction
from jaxverify.metrics.tally import Tally, resample

MAX_RATIONALE_SENTENCES = 3
_METRICS = ("abstract_label_only", "abstract_rationalized", "sentence_selection", "sentence_label")


def scifact_metrics(claims: Sequence[Claim], predictions: Iterable[Prediction]) -> dict[str, float]:
    """Micro-averaged precision, recall and F1. A claim without a prediction is a miss.

    An abstract is `rationalized` if its label is right and its first three sentences hold a whole
    gold rationale. A sentence counts only if the rest of its gold rationale is predicted too.
    """
    return {
        name: float(each) for name, each in scifact_tally(claims, predictions).figures().items()
    }


def bootstrap_intervals(
    claims: Sequence[Claim], predictions: Iterable[Prediction]
) -> dict[str, tuple[float, float]]:
    """Each figure's 95% percentile interval, from resampling the claims with a fixed seed."""
    samples = scifact_tally(claims, predictions).figures(resample(len(claims)))
    return {
        name: tuple(np.percentile(each, [2.5, 97.5]).tolist()) for name, each in samples.items()
    }


def mean_f1(metrics: dict[str, float]) -> float:
    """The mean of the four F1 scores, by which checkpoints and thresholds are chosen."""
    scores = [value for name, value in metrics.items() if name.endswith("_f1")]
    return sum(scores) / len(scores)


def scifact_tally(claims: Sequence[Claim], predictions: Iterable[Prediction]) -> Tally:
    by_claim = {str(each.id): each.evidence for each in predictions}
    rows = [_claim_counts(claim.evidence, by_claim.get(str(claim.id), {})) for claim in claims]
    return Tally(_METRICS, np.array(rows, int).reshape(len(claims), len(_METRICS), 3))


def _claim_counts(
    gold: Mapping[str, GoldEvidence], predicted: Mapping[str, PredictedEvidence]
) -> list[tuple[int, int, int]]:
    labelled = rationalized = selected = selected_and_labelled = 0
    for key in gold.keys() & predicted.keys():
        truth, guess = gold[key], predicted[key]
        found = [each for each in truth.rationales if each.issubset(guess.sentences)]
        found_sentences = len(frozenset().union(*found))
        selected += found_sentences
        if guess.label == truth.label:
            leading = guess.sentences[:MAX_RATIONALE_SENTENCES]
            labelled += 1
            rationalized += any(each.issubset(leading) for each in found)
            selected_and_labelled += found_sentences

    abstracts = len(predicted), len(gold)
    sentences = (
        sum(len(each.sentences) for each in predicted.values()),
        sum(len(each.sentences) for each in gold.values()),
    )
    return [
        (labelled, *abstracts),
        (rationalized, *abstracts),
        (selected, *sentences),
        (selected_and_labelled, *sentences),
    ]
