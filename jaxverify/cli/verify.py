"""`jaxverify verify`: checks claims against a corpus."""

import argparse
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from jaxverify.cli.formats import add_output_options, chosen_format, terminal_style
from jaxverify.cli.precision import add_precision_option
from jaxverify.data.queries import Query, read_queries
from jaxverify.errors import UserError
from jaxverify.literature.sources import files_in
from jaxverify.reports.jsonl import jsonl_report, scifact_report
from jaxverify.reports.table import csv_report
from jaxverify.reports.text import text_report
from jaxverify.results import Result
lazy from jaxverify.cli.messages import progress_bar, show_progress_messages
lazy from jaxverify.cli.output import check_destination, write_output
lazy from jaxverify.devices import keep_compiled_programs
lazy from jaxverify.reports.html import html_report
lazy from jaxverify.verifier import Verifier

_FORMATS = ("text", "jsonl", "scifact", "csv", "html")

_log = logging.getLogger(__name__)


def add_command(commands: argparse._SubParsersAction) -> None:
    summary = "find the abstracts that support or contradict claims"
    parser = commands.add_parser("verify", help=summary, description=summary)
    add = parser.add_argument
    add("texts", nargs="*", metavar="CLAIM", help="a claim, in quotes")
    add("--claims", type=Path, metavar="FILE", help="JSONL, a table, or a .txt with one per line")
    add(
        "--corpus",
        type=Path,
        nargs="+",
        action="extend",
        metavar="PATH",
        help="exports, papers, folders or indexes (default: a sample of made-up studies)",
    )
    add("--model", type=Path, metavar="DIR", help="a trained model (default: the shipped one)")
    add("--top-k", type=int, metavar="N", help="the most abstracts to read per claim (default: 12)")
    add("--explain", action="store_true", help="add the causal structure of each piece of evidence")
    add_precision_option(parser)
    add_output_options(parser, _FORMATS)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    queries = _queries(arguments)
    if arguments.explain and (name := chosen_format(arguments, _FORMATS)) in ("scifact", "csv"):
        raise UserError(f"{name} has no place for --explain's trees; use text, jsonl or html")
    if arguments.output:
        inputs = [file for each in arguments.corpus or () for file in files_in(each)]
        inputs += filter(None, [arguments.claims])
        check_destination(arguments.output, inputs)

    show_progress_messages()
    keep_compiled_programs()
    verifier = Verifier.load(
        arguments.model,
        corpus=arguments.corpus,
        top_k=arguments.top_k,
        explain=arguments.explain,
        precision=arguments.precision,
    )
    results = verifier.stream(queries)
    if not arguments.corpus:
        _log.info("Searching a sample of made-up studies. Pass --corpus FILE to search your own.")
    with progress_bar(results, "Checking", len(queries), "claim") as progress:
        write_output(_report(progress, arguments), arguments.output)


def _queries(arguments: argparse.Namespace) -> list[Query]:
    queries = [Query(text) for text in arguments.texts]
    if arguments.claims:
        queries += read_queries(arguments.claims)
    if not queries:
        hint = (
            " Claims go before --corpus, which takes all that follows." if arguments.corpus else ""
        )
        raise UserError(f'give a claim, as in: jaxverify verify "CLAIM", or --claims FILE.{hint}')
    return queries


def _report(results: Iterable[Result], arguments: argparse.Namespace) -> Iterator[str]:
    match chosen_format(arguments, _FORMATS):
        case "jsonl":
            return jsonl_report(results)
        case "scifact":
            return scifact_report(results)
        case "csv":
            return csv_report(results)
        case "html":
            return html_report(results)
    return text_report(results, terminal_style(arguments))
