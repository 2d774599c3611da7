"""How well probabilities match outcomes."""

import numpy as np
from jaxtyping import Float, Int


def expected_calibration_error(
    probabilities: Float[np.ndarray, "items classes"],
    labels: Int[np.ndarray, "items"],
    bins: int = 10,
) -> float:
    """`sum_b (n_b / n) |accuracy_b - confidence_b|`, over equal bins of the top probability.

    Guo et al. 2017, arXiv:1706.04599.

    >>> sure = np.array([[0.9, 0.1], [0.9, 0.1]])
    >>> round(expected_calibration_error(sure, np.array([0, 1])), 3)
    0.4
    """
    if not len(labels):
        return 0.0
    confidence, correct = probabilities.max(1), probabilities.argmax(1) == labels
    gaps, _ = np.histogram(confidence, bins, range=(0, 1), weights=correct - confidence)
    return float(np.abs(gaps).sum() / len(labels))
