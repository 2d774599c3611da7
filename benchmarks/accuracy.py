"""Scores `jaxverify verify` on labelled claims, beside its NLI encoder used as it comes.

    python benchmarks/accuracy.py --corpus corpus.jsonl --claims claims_test.jsonl [--doc-ids]

The verifier runs through its command line, on a copy of the claims without their labels. The
encoder runs in PyTorch on each title and whole abstract, and its likeliest class is the label.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pytorch_pipeline import Classifier
from sklearn.metrics import f1_score

from jaxverify.data.records import LABELS, STANCES, Claim, Corpus, PredictedEvidence, Prediction
from jaxverify.data.scifact import read_claims, read_corpus
from jaxverify.devices import compute_dtype
from jaxverify.files import write_jsonl
from jaxverify.metrics.calibration import expected_calibration_error
from jaxverify.metrics.scifact import bootstrap_intervals, scifact_metrics
from jaxverify.prune.priors import nli_label_order
from jaxverify.retrieval.retriever import RetrievalConfig, Retriever
from jaxverify.saved_model import SavedModel
from jaxverify.verifier import SHIPPED_MODEL

Row = Mapping[str, Any]
"""A line of `verify --format jsonl`."""

_BASELINE_DEPTHS = (3, 12)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("--claims", type=Path, required=True)
    parser.add_argument("--doc-ids", action="store_true", help="read each claim's own documents")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth claim")
    parser.add_argument("--only", choices=("verifier", "encoder"))
    parser.add_argument("--model", type=Path, default=SHIPPED_MODEL)
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--output", type=Path, help="keep the verifier's results here")
    arguments = parser.parse_args()
    corpus = read_corpus(arguments.corpus)
    claims = read_claims(arguments.claims, corpus)[:: arguments.every]

    if arguments.only != "encoder":
        started = time.perf_counter()
        rows = run_verifier(claims, arguments)
        seconds = time.perf_counter() - started
        report("verifier", claims, rows, arguments.doc_ids, seconds)
    if arguments.only != "verifier":
        started = time.perf_counter()
        abstracts = run_encoder(claims, corpus, arguments)
        seconds = time.perf_counter() - started
        for depth in [None] if arguments.doc_ids else _BASELINE_DEPTHS:
            rows = [_as_row(each[:depth]) for each in abstracts]
            name = f"encoder, BM25 top {depth}" if depth else "encoder"
            report(name, claims, rows, arguments.doc_ids, seconds)


def run_verifier(claims: Sequence[Claim], arguments: argparse.Namespace) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        unlabelled = Path(folder, "claims.jsonl")
        output = arguments.output or Path(folder, "results.jsonl")
        lines = [
            {
                "id": each.id,
                "claim": each.text,
                "doc_ids": each.cited if arguments.doc_ids else None,
            }
            for each in claims
        ]
        write_jsonl(unlabelled, lines)
        command: list[str | Path]
        command = [Path(sys.executable).with_name("jaxverify"), "verify", "--format=jsonl"]
        command += ["--claims", unlabelled, "--corpus", arguments.corpus]
        command += ["--precision", arguments.precision]
        subprocess.run([*command, "--model", arguments.model, "--output", output], check=True)
        return [json.loads(line) for line in output.read_text().splitlines()]


def run_encoder(
    claims: Sequence[Claim], corpus: Corpus, arguments: argparse.Namespace
) -> list[list[Row]]:
    """Each claim's abstracts, in BM25's order, with the encoder's probabilities."""
    encoder = SavedModel(arguments.model).manifest.encoder
    classifier = Classifier(encoder.name, compute_dtype(arguments.precision).name)
    order = nli_label_order(encoder.config.labels)
    retriever = Retriever(corpus, RetrievalConfig("bm25", max(_BASELINE_DEPTHS)))
    keys = [
        each.cited if arguments.doc_ids else [found.key for found in retriever.search(each.text)]
        for each in claims
    ]
    pairs = [
        (" ".join((corpus[key].title, *corpus[key].sentences)), claim.text)
        for claim, documents in zip(claims, keys, strict=True)
        for key in documents
    ]
    found = (
        dict(zip(LABELS, map(row.__getitem__, order), strict=True)) for row in classifier(pairs)
    )
    return [[{"doc_id": key, "probabilities": next(found)} for key in each] for each in keys]


def _as_row(abstracts: Sequence[Row]) -> Row:
    labelled = [
        {**each, "label": max(LABELS, key=each["probabilities"].get), "sentences": []}
        for each in abstracts
    ]
    return {
        "evidence": [each for each in labelled if each["label"] in STANCES],
        "closest": [each for each in labelled if each["label"] not in STANCES],
    }


def report(
    name: str, claims: Sequence[Claim], rows: Sequence[Row], doc_ids: bool, seconds: float
) -> None:
    predictions, gold, predicted, probabilities = [], [], [], []
    for claim, row in zip(claims, rows, strict=True):
        evidence = {
            str(each["doc_id"]): PredictedEvidence(
                each["label"], tuple(sentence["index"] for sentence in each["sentences"])
            )
            for each in row["evidence"]
        }
        predictions.append(Prediction(claim.id, evidence))
        for each in row["evidence"] + row["closest"]:
            if each["probabilities"]:
                gold.append(LABELS.index(claim.label(str(each["doc_id"]))))
                predicted.append(LABELS.index(each.get("label", "NOT_ENOUGH_INFO")))
                probabilities.append([each["probabilities"][label] for label in LABELS])

    print(f"\n{name}: {len(claims)} claims, {len(gold)} abstracts read, {seconds:.0f} s")
    figures = scifact_metrics(claims, predictions)
    for key, (low, high) in bootstrap_intervals(claims, predictions).items():
        if figures[key]:
            print(f"  {key:32} {figures[key]:.3f}  [{low:.3f}, {high:.3f}]")
    error = expected_calibration_error(np.array(probabilities), np.array(gold))
    print(f"  {'calibration_error':32} {error:.3f}")
    if doc_ids:
        print(f"  {'macro_f1':32} {f1_score(gold, predicted, average='macro'):.3f}")


if __name__ == "__main__":
    main()
