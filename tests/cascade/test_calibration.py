import numpy as np
import pytest
from scipy.special import expit

from jaxverify.cascade.calibration import Calibration
from jaxverify.cascade.reading import Candidate, Reading
from jaxverify.data.records import Document, GoldEvidence
from jaxverify.metrics.calibration import expected_calibration_error
from jaxverify.prune.decoding import DocumentScores

DOCUMENT = Document(1, "", ("A.", "B."))
GOLD = GoldEvidence("SUPPORT", (frozenset({0}),))


def scores(relevance, support=0.5, rationales=None):
    probabilities = np.array([relevance * support, relevance * (1 - support), 1 - relevance])
    return DocumentScores(probabilities, rationales or {0: 0.5}, 0, 0)


def reading(excerpt, glance=0.0, alone=None, **candidate):
    return Reading(
        Candidate("claim", DOCUMENT, glance, **candidate), np.zeros(2), excerpt, alone or {}
    )


def test_without_fitting_prunes_own_probabilities_pass_through():
    result = Calibration().scores(reading(scores(0.8, 0.25, {0: 0.9, 1: 0.1}), glance=5.0))
    assert result.probabilities == pytest.approx([0.2, 0.6, 0.2])
    assert result.rationales == pytest.approx({0: 0.9, 1: 0.1})


def test_sentences_vote_on_the_stance_by_their_relevance():
    # Odds of relevance 3 and 1 give shares of 3/4 and 1/4.
    alone = {0: scores(0.75, expit(2.0)), 1: scores(0.5, expit(-2.0))}
    excerpt = scores(0.5, rationales={0: 0.5, 1: 0.5})
    result = Calibration(support={"alone": 1.0}).scores(reading(excerpt, alone=alone))
    assert result.probabilities[0] == pytest.approx(0.5 * expit(1.0))


def test_fitting_tames_an_overconfident_model():
    random = np.random.RandomState(0)
    odds = random.normal(0, 1.5, 3000)
    is_evidence = random.rand(len(odds)) < expit(odds)
    readings = [reading(scores(expit(3 * each + 1))) for each in odds]
    labelled = [
        (each, GOLD if yes else None) for each, yes in zip(readings, is_evidence, strict=True)
    ]

    def error(calibration):
        relevance = np.array([calibration.relevance_of(each) for each in readings[2000:]])
        return expected_calibration_error(np.c_[1 - relevance, relevance], is_evidence[2000:])

    fitted = Calibration().fit_relevance(labelled[:2000])
    assert fitted.relevance["excerpt"] == pytest.approx(1 / 3, abs=0.04)
    assert error(fitted) < 0.05 < 0.1 < error(Calibration())


def test_a_cited_document_has_its_own_odds():
    calibration = Calibration(relevance={"bias": -1.0}, cited_relevance={"bias": 2.0})
    found, cited = (reading(scores(0.5), cited=each) for each in (False, True))
    assert calibration.relevance_of(found) == pytest.approx(expit(-1))
    assert calibration.relevance_of(cited) == pytest.approx(expit(2))


def test_a_rationale_is_judged_against_the_other_sentences():
    alone = {0: scores(expit(3.0)), 1: scores(expit(1.0))}
    excerpt = scores(0.5, rationales={0: 0.5, 1: 0.5})
    result = Calibration(rationale={"alone_lead": 1.0}).scores(reading(excerpt, alone=alone))
    assert result.rationales == pytest.approx({0: expit(1), 1: expit(-1)})


def test_a_handful_of_examples_changes_nothing():
    labelled = [(reading(scores(0.9)), None), (reading(scores(0.1)), GOLD)] * 3
    assert Calibration().fit_relevance(labelled).fit_evidence(labelled) == Calibration()


def test_calibration_error_by_hand():
    probabilities = np.array([[0.95, 0.05], [0.05, 0.95], [0.65, 0.35], [0.65, 0.35]])
    # One bin has accuracy 1 at confidence 0.95, and the other 0.5 at 0.65.
    error = expected_calibration_error(probabilities, np.array([0, 1, 0, 1]))
    assert error == pytest.approx((0.05 + 0.15) / 2)
