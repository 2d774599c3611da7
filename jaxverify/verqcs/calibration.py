"""Turns logits into probabilities that hold on validation data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.special import log_softmax, softmax
lazy from scipy.optimize import minimize


@dataclass(frozen=True)
class Calibration:
    """The biases also correct for labels being commoner or rarer than in training."""

    scale: float
    biases: tuple[float, ...]

    @classmethod
    def fit(cls, logits: Float[np.ndarray, "pairs labels"], gold: Sequence[int]) -> Calibration:
        """By likelihood, under a prior that leaves a handful of pairs little say."""

        def cost(x: Float[np.ndarray, "1+labels"]) -> float:
            likelihoods = log_softmax(np.exp(x[0]) * logits + x[1:], axis=-1)
            return x @ x - likelihoods[np.arange(len(gold)), gold].sum()

        log_scale, *biases = minimize(cost, np.zeros(1 + logits.shape[1])).x.tolist()
        return cls(float(np.exp(log_scale)), tuple(biases))

    def __call__(
        self, logits: Float[np.ndarray, "*pairs labels"]
    ) -> Float[np.ndarray, "*pairs labels"]:
        return softmax(self.scale * np.asarray(logits, float) + self.biases, axis=-1)
