"""Means over seeds, and a paired bootstrap of one row against another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxverify.metrics.tally import Tally, resample

KINDS = ("precision", "recall", "f1")


class Figure(NamedTuple):
    mean: float
    deviation: float | None
    """The sample standard deviation over seeds, if there are several."""
    difference: float
    """The mean, less the reference's."""
    low: float
    high: float
    """With `low`, the difference's 95% percentile interval."""
    p: float
    """Two-sided, and not corrected for the number of comparisons."""
    by_seed: Sequence[float]


def compare(row: Sequence[Tally], reference: Sequence[Tally]) -> dict[str, Figure]:
    """Each measure's figures, and their unweighted means as `mean_precision` and so on.

    A bootstrap sample draws claims and seeds, and both sides get the same draw. Runs with one seed
    are paired because they see the same examples in the same order.
    """
    claims, seeds = resample(len(row[0].counts)), resample(len(row), seed=1).T / len(row)
    observed, observed_reference = _by_seed(row), _by_seed(reference)
    sampled, sampled_reference = _by_seed(row, claims), _by_seed(reference, claims)
    figures = {}
    for name, values in observed.items():
        differences = (seeds * (sampled[name] - sampled_reference[name])).sum(0)
        low, high = np.percentile(differences, [2.5, 97.5])
        against = min(np.sum(differences <= 0), np.sum(differences >= 0))
        figures[name] = Figure(
            mean=float(values.mean()),
            deviation=float(values.std(ddof=1)) if len(values) > 1 else None,
            difference=float(values.mean() - observed_reference[name].mean()),
            low=float(low),
            high=float(high),
            p=min(float(2 * (against + 1) / (len(differences) + 1)), 1.0),
            by_seed=values.tolist(),
        )
    return figures


def _by_seed(
    tallies: Sequence[Tally], weights: Float[np.ndarray, "*samples claims"] | None = None
) -> dict[str, Float[np.ndarray, "seeds *samples"]]:
    runs = [each.figures(weights) for each in tallies]
    figures = {name: np.stack([run[name] for run in runs]) for name in runs[0]}
    for kind in KINDS:
        of_measures = [figures[f"{measure}_{kind}"] for measure in tallies[0].measures]
        figures[f"mean_{kind}"] = np.mean(of_measures, axis=0)
    return figures
