import numpy as np
import pytest
from scipy import stats

from jaxverify.metrics.labels import label_metrics, label_tally
from jaxverify.metrics.tally import Tally
from jaxverify.table.comparison import compare


def accuracy(correct):
    """One prediction and one gold item for each claim, so that F1 is the share that are right."""
    counts = np.ones((len(correct), 1, 3), int)
    counts[:, 0, 0] = correct
    return Tally(("a",), counts)


def test_means_and_spreads_by_hand():
    row = [accuracy([1, 1, 1, 0]), accuracy([1, 0, 0, 0])]
    figure = compare(row, [accuracy([1, 0, 0, 0])] * 2)["mean_f1"]
    assert (figure.mean, figure.difference, figure.by_seed) == (0.5, 0.25, [0.75, 0.25])
    assert figure.deviation == pytest.approx(0.5 / np.sqrt(2))


def test_the_interval_matches_scipys_paired_bootstrap():
    random = np.random.RandomState(0)
    reference = random.rand(400) < 0.5
    row = np.where(random.rand(400) < 0.2, random.rand(400) < 0.8, reference)
    figure = compare([accuracy(row)], [accuracy(reference)])["a_f1"]
    expected = stats.bootstrap(
        (row, reference),
        lambda a, b, axis: a.mean(axis) - b.mean(axis),
        paired=True,
        method="percentile",
        random_state=1,
    )
    assert (figure.low, figure.high) == pytest.approx(expected.confidence_interval, abs=0.005)
    assert figure.p < 0.01
    assert figure.deviation is None


def test_a_row_does_not_differ_from_itself():
    row = [accuracy(np.arange(50) % each == 0) for each in (2, 3)]
    figure = compare(row, row)["a_f1"]
    assert (figure.low, figure.high, figure.p) == (0, 0, 1)


def test_one_lucky_seed_is_no_evidence():
    usual, lucky = (accuracy(np.arange(1000) < count) for count in (500, 900))
    assert compare([usual, usual, lucky], [usual] * 3)["a_f1"].p > 0.5
    assert compare([lucky] * 3, [usual] * 3)["a_f1"].p < 0.01


def test_a_label_tally_gives_scikit_learns_figures():
    random, labels = np.random.RandomState(0), ("YES", "NO", "NEVER_PREDICTED")
    gold, predicted = random.choice(labels, 90), random.choice(labels[:2], 90)
    tally = label_tally([f"claim {n % 7}" for n in range(90)], gold, predicted, labels)
    assert len(tally.counts) == 7
    figures = {k.replace("mean", "macro"): v.mean for k, v in compare([tally], [tally]).items()}
    expected = label_metrics(gold, predicted, labels)
    del expected["accuracy"]
    assert figures == pytest.approx(expected)
