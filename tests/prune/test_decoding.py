import numpy as np
import pytest
from scipy.special import logit

from jaxverify.data.records import Claim, GoldEvidence, PredictedEvidence
from jaxverify.prune.decoding import (
    DocumentScores,
    Thresholds,
    decode,
    fit_thresholds,
    merge_passages,
)
from jaxverify.prune.inputs import PassageOutputs
from jaxverify.prune.passages import Passage


def scores(probabilities, rationales):
    return DocumentScores(np.array(probabilities), dict(enumerate(rationales)), 0, 0)


def test_sentences_come_in_order_of_confidence():
    found = decode(scores([0.1, 0.6, 0.3], [0.6, 0.1, 0.9, 0.7]), Thresholds())
    assert found == PredictedEvidence("CONTRADICT", (2, 3, 0))


def test_a_label_always_has_a_sentence():
    assert decode(scores([0.9, 0, 0.1], [0.01, 0.02]), Thresholds()).sentences == (1,)


def test_an_undecided_stance_is_not_predicted():
    assert decode(scores([0.45, 0.45, 0.1], [0.9]), Thresholds()) is None


def test_the_most_relevant_passage_gives_the_label():
    def passage(sentences, relevance, support, rationales):
        stance = np.log([support, 1 - support])
        gates = np.array([[[0, relevance, 0], [1, 0, 0], [0, 0, 0]]])
        outputs = PassageOutputs(logit(relevance), stance, logit(rationales), None, gates, 0, 6)
        return Passage("", None, [], [], sentences), outputs

    # Sentence 1 is split between the passages, and the last logit is padding.
    parts = [passage([0, 1], 0.2, 0.6, [0.9, 0.9]), passage([1, 2], 0.8, 0.25, [0.3, 0.7, 0.99])]
    merged = merge_passages(*zip(*parts, strict=True))
    assert merged.graph == ([1, 2], [[0, 0.8], [1, 0]])
    assert merged.probabilities == pytest.approx([0.2, 0.6, 0.2])
    assert merged.rationales == pytest.approx({0: 0.9 * 0.08 / 0.6, 1: 0.3, 2: 0.7})


def test_thresholds_are_fitted_to_the_labels():
    claim = Claim(1, "", {"a": GoldEvidence("SUPPORT", (frozenset({0}),))})
    found = {"a": scores([0.35, 0, 0.65], [0.9, 0.65]), "b": scores([0.25, 0, 0.75], [0.9])}
    assert fit_thresholds([claim], [found]) == Thresholds(label=0.3, rationale=0.7)
