import pytest

from jaxverify.data.records import Claim, GoldEvidence, PredictedEvidence, Prediction
from jaxverify.metrics.scifact import bootstrap_intervals, scifact_metrics

CLAIMS = [
    Claim(1, "", {"a": GoldEvidence("SUPPORT", (frozenset({0, 1}), frozenset({5})))}),
    Claim(2, "", {"b": GoldEvidence("CONTRADICT", (frozenset({2}),))}),
    Claim(3, ""),
]
KINDS = ("abstract_label_only", "abstract_rationalized", "sentence_selection", "sentence_label")


@pytest.mark.parametrize(
    ("label", "sentences", "recalls"),
    [
        ("SUPPORT", (1, 0, 5), (1 / 2, 1 / 2, 3 / 4, 3 / 4)),
        ("CONTRADICT", (5,), (0, 0, 1 / 4, 0)),
        ("SUPPORT", (0,), (1 / 2, 0, 0, 0)),  # Half a rationale earns nothing.
        ("SUPPORT", (7, 8, 9, 5), (1 / 2, 0, 1 / 4, 1 / 4)),  # Only three can rationalize.
        ("SUPPORT", (5, 7, 8, 9), (1 / 2, 1 / 2, 1 / 4, 1 / 4)),
    ],
)
def test_recall_by_hand(label, sentences, recalls):
    metrics = scifact_metrics(CLAIMS, [Prediction(1, {"a": PredictedEvidence(label, sentences)})])
    assert tuple(metrics[f"{kind}_recall"] for kind in KINDS) == recalls


def test_precision_and_f1_by_hand():
    wrong = PredictedEvidence("SUPPORT", (0, 1))
    right = PredictedEvidence("CONTRADICT", (2,))
    metrics = scifact_metrics(
        CLAIMS, [Prediction(2, {"b": right, "a": wrong}), Prediction(3, {"a": wrong})]
    )
    assert metrics["abstract_label_only_precision"] == 1 / 3
    assert metrics["abstract_label_only_f1"] == pytest.approx(2 / 5)
    assert metrics["sentence_label_precision"] == 1 / 5
    assert metrics["sentence_label_f1"] == pytest.approx(2 / 9)


def test_no_predictions_score_zero():
    assert list(scifact_metrics(CLAIMS, []).values()) == [0] * 12


def test_bootstrap_intervals_match_the_binomial():
    gold = {"1": GoldEvidence("SUPPORT", (frozenset({0}),))}
    claims = [Claim(number, "claim", gold) for number in range(400)]
    found = [Prediction(n, {"1": PredictedEvidence("SUPPORT", (0,))}) for n in range(200)]
    intervals = bootstrap_intervals(claims, found)
    # 0.5 +- 1.96 * sqrt(0.25 / 400)
    assert intervals["abstract_label_only_recall"] == pytest.approx((0.451, 0.549), abs=0.005)
    assert intervals["abstract_label_only_precision"] == (1.0, 1.0)
