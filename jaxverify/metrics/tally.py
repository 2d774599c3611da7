"""Counts by claim, from which precision, recall and F1 follow for any sample of the claims."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

DRAWS = 2000


class Tally(NamedTuple):
    measures: tuple[str, ...]
    counts: Int[np.ndarray, "claims measures 3"]
    """How many are correct, predicted and gold."""

    def figures(
        self, weights: Float[np.ndarray, "*samples claims"] | None = None
    ) -> dict[str, Float[np.ndarray, "*samples"]]:
        """Each measure's micro-averaged figures. A weight is how often a claim is counted.

        >>> figures = Tally(("a",), np.array([[[1, 1, 2]], [[0, 1, 2]]])).figures()
        >>> {name: round(float(each), 3) for name, each in figures.items()}
        {'a_precision': 0.5, 'a_recall': 0.25, 'a_f1': 0.333}
        """
        totals = self.counts.sum(0) if weights is None else np.tensordot(weights, self.counts, 1)
        correct, predicted, gold = np.moveaxis(totals, -1, 0)
        precision, recall = correct / np.maximum(predicted, 1), correct / np.maximum(gold, 1)
        # From these two, rather than from the counts, to round as SciFact's scorer does.
        f1 = 2 * precision * recall / np.where(correct, precision + recall, 1)
        scores = {"precision": precision, "recall": recall, "f1": f1}
        return {
            f"{measure}_{name}": each[..., place]
            for place, measure in enumerate(self.measures)
            for name, each in scores.items()
        }


def resample(count: int, seed: int = 0) -> Float[np.ndarray, "draws count"]:
    """How often each of `count` items is drawn, with replacement, in each bootstrap sample."""
    drawn = np.random.RandomState(seed).randint(count, size=(DRAWS, count))
    return np.array([np.bincount(each, minlength=count) for each in drawn], float)
