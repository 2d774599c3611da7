"""The SciFact leaderboard's metrics (Wadden et al. 2020, arXiv:2004.14974)."""

from collections.abc import Iterable, Sequence

from jaxverify.data.records import Claim, Prediction

MAX_RATIONALE_SENTENCES = 3


def scifact_metrics(claims: Sequence[Claim], predictions: Iterable[Prediction]) -> dict[str, float]:
    """Micro-averaged precision, recall and F1. A claim without a prediction is a miss.

    An abstract is `rationalized` if its label is right and its first three sentences hold a whole
    gold rationale. A sentence counts only if the rest of its gold rationale is predicted too.
    """
    gold = {
        (str(claim.id), key): evidence
        for claim in claims
        for key, evidence in claim.evidence.items()
    }
    predicted = {
        (str(prediction.id), key): evidence
        for prediction in predictions
        for key, evidence in prediction.evidence.items()
    }
    labelled = rationalized = selected = selected_and_labelled = 0
    for pair in gold.keys() & predicted.keys():
        truth, guess = gold[pair], predicted[pair]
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
    return {
        **_scores("abstract_label_only", labelled, *abstracts),
        **_scores("abstract_rationalized", rationalized, *abstracts),
        **_scores("sentence_selection", selected, *sentences),
        **_scores("sentence_label", selected_and_labelled, *sentences),
    }


def mean_f1(metrics: dict[str, float]) -> float:
    """The mean of the four F1 scores, by which checkpoints and thresholds are chosen."""
    scores = [value for name, value in metrics.items() if name.endswith("_f1")]
    return sum(scores) / len(scores)


def _scores(name: str, correct: int, predicted: int, gold: int) -> dict[str, float]:
    precision = correct / predicted if correct else 0.0
    recall = correct / gold if correct else 0.0
    f1 = 2 * precision * recall / (precision + recall) if correct else 0.0
    return {f"{name}_precision": precision, f"{name}_recall": recall, f"{name}_f1": f1}
