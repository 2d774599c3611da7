import json
import subprocess
import sys
from pathlib import Path

import pytest

from jaxverify.data.dataset import SAMPLE_FOLDER
from tests import tiny

GOLD = SAMPLE_FOLDER / "claims_dev.jsonl"


def score(gold, predictions):
    program = Path(sys.executable).with_name("jaxverify")
    command = [program, "score", "--gold", gold, "--predictions", predictions]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_reproduces_the_leaderboard_scorer_exactly(public_data):
    folder = public_data / "scifact_scorer"
    result = score(folder / "gold_small.jsonl", folder / "predictions_small.jsonl")
    assert json.loads(result.stdout) == json.loads(
        (folder / "expected_metrics_small.json").read_text()
    )


def test_a_claim_without_a_prediction_is_a_miss(tmp_path):
    row = {"id": 4, "evidence": {"2": {"label": "SUPPORT", "sentences": [2]}}}
    result = score(GOLD, tiny.write_jsonl(tmp_path / "p.jsonl", [row]))
    metrics = json.loads(result.stdout)
    assert (metrics["sentence_label_precision"], metrics["abstract_label_only_recall"]) == (
        1,
        1 / 12,
    )
    assert "17 of 18 claims have no prediction" in result.stderr


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"id": 999, "evidence": {}}, "not in the gold file"),
        ({"id": 4, "evidence": {}}, "already used"),
        ({"id": 5, "evidence": {"2": {"label": "\x1b[2J", "sentences": [0]}}}, r"label '\x1b[2J'"),
    ],
)
def test_bad_predictions_get_one_line(row, cause, tmp_path):
    result = score(GOLD, tiny.write_jsonl(tmp_path / "p.jsonl", [{"id": 4, "evidence": {}}, row]))
    (message,) = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (1, "")
    assert "p.jsonl, line 2" in message
    assert cause in message


def test_a_missing_file_gets_one_line(tmp_path):
    (message,) = score(GOLD, tmp_path / "absent.jsonl").stderr.splitlines()
    assert "absent.jsonl" in message
