"""`jaxverify score`: the official SciFact metrics of a predictions file."""

import argparse
import json
import sys
from pathlib import Path

from jaxverify.data.scifact import read_claims, read_predictions
lazy from jaxverify.metrics.scifact import bootstrap_intervals, scifact_metrics


def add_command(commands: argparse._SubParsersAction) -> None:
    summary = "print the official SciFact metrics as JSON"
    parser = commands.add_parser("score", help=summary, description=summary)
    parser.add_argument(
        "--gold", type=Path, required=True, metavar="FILE", help="labelled claims, as JSONL"
    )
    parser.add_argument(
        "--predictions", type=Path, required=True, metavar="FILE", help="in leaderboard format"
    )
    parser.add_argument("--intervals", action="store_true", help="add 95%% bootstrap intervals")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    claims = read_claims(arguments.gold)
    predictions = read_predictions(arguments.predictions, {str(claim.id) for claim in claims})
    if missing := len(claims) - len(predictions):
        print(
            f"{missing} of {len(claims)} claims have no prediction and count as misses.",
            file=sys.stderr,
        )
    figures = scifact_metrics(claims, predictions)
    if arguments.intervals:
        for name, (low, high) in bootstrap_intervals(claims, predictions).items():
            figures |= {f"{name}_low": low, f"{name}_high": high}
    print(json.dumps(figures, indent=2))
