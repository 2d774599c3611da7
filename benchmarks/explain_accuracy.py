"""Scores `jaxverify explain --pairs`, with its defaults, on pairs stripped of their labels.

python benchmarks/explain_accuracy.py --pairs healthver_test.csv
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from jaxverify.data.pairs import read_pairs
from jaxverify.data.records import LABELS
from jaxverify.files import write_jsonl
from jaxverify.metrics.calibration import expected_calibration_error
from jaxverify.metrics.labels import label_metrics


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=Path, required=True)
    parser.add_argument("--output", type=Path, help="keeps the command's JSONL")
    parser.add_argument("--precision", default="auto")
    arguments = parser.parse_args()
    pairs = read_pairs(arguments.pairs, LABELS)
    with tempfile.TemporaryDirectory() as scratch:
        blind, output = Path(scratch, "pairs.jsonl"), arguments.output or Path(scratch, "out.jsonl")
        write_jsonl(blind, ({"claim": each.claim, "evidence": each.evidence} for each in pairs))
        command = [Path(sys.executable).with_name("jaxverify"), "explain", "--format=jsonl"]
        command.append(f"--precision={arguments.precision}")
        start = time.perf_counter()
        subprocess.run([*map(str, command), f"--pairs={blind}", f"--output={output}"], check=True)
        seconds = time.perf_counter() - start
        rows = list(map(json.loads, output.read_text().splitlines()))

    gold, predicted = np.array([each.label for each in pairs]), np.array([r["label"] for r in rows])
    probabilities = np.array([[row["probabilities"][label] for label in LABELS] for row in rows])
    # A claim's pairs go together, since they are far from independent.
    claims = np.array([each.claim for each in pairs])
    groups = [np.flatnonzero(claims == each) for each in np.unique(claims)]
    draws = np.random.RandomState(0).randint(len(groups), size=(1000, len(groups)))
    samples = (np.concatenate([groups[each] for each in draw]) for draw in draws)
    scores = [label_metrics([*gold[s]], [*predicted[s]], LABELS)["macro_f1"] for s in samples]
    figures = {
        **label_metrics([*gold], [*predicted], LABELS),
        "macro_f1_interval": np.percentile(scores, [2.5, 97.5]).tolist(),
        "calibration_error": expected_calibration_error(
            probabilities, np.array([*map(LABELS.index, gold)])
        ),
        "seconds": seconds,
    }
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
