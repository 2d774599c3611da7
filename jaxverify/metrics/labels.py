"""Scores for predicting one label per item."""

from collections.abc import Sequence

import numpy as np
lazy from sklearn import metrics

from jaxverify.metrics.tally import Tally


def label_metrics(
    gold: Sequence[str], predicted: Sequence[str], labels: Sequence[str]
) -> dict[str, float]:
    """Accuracy, and precision, recall and F1: each label's, and their unweighted means."""
    *scores, _ = metrics.precision_recall_fscore_support(
        gold, predicted, labels=list(labels), average=None, zero_division=0
    )
    named = list(zip(("precision", "recall", "f1"), scores, strict=True))
    return {
        **{f"macro_{name}": float(each.mean()) for name, each in named},
        "accuracy": float(metrics.accuracy_score(gold, predicted)),
        **{
            f"{label.lower()}_{name}": float(each[place])
            for place, label in enumerate(labels)
            for name, each in named
        },
    }


def label_tally(
    claims: Sequence[str], gold: Sequence[str], predicted: Sequence[str], labels: Sequence[str]
) -> Tally:
    """One measure for each label. A claim's items count together, as they are not independent."""
    is_gold, is_predicted = (np.equal.outer(np.array(each), labels) for each in (gold, predicted))
    distinct, owners = np.unique(claims, return_inverse=True)
    counts = np.zeros((len(distinct), len(labels), 3), int)
    np.add.at(counts, owners, np.stack([is_gold & is_predicted, is_predicted, is_gold], -1))
    return Tally(tuple(label.lower() for label in labels), counts)
