"""`jaxverify explain`: shows how a piece of evidence bears on a claim."""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

from jaxverify.cli.formats import add_output_options, chosen_format, terminal_style
from jaxverify.cli.precision import add_precision_option
from jaxverify.data.pairs import Pair, read_pairs
from jaxverify.errors import UserError
from jaxverify.explanations import Explanation
from jaxverify.reports.jsonl import explanations_jsonl
from jaxverify.reports.text import explanations_text
lazy from jaxverify.cli.messages import progress_bar, show_progress_messages
lazy from jaxverify.cli.output import check_destination, write_output
lazy from jaxverify.devices import keep_compiled_programs
lazy from jaxverify.explainer import Explainer
lazy from jaxverify.reports.html import explanations_html

_FORMATS = ("text", "jsonl", "html")


def add_command(commands: argparse._SubParsersAction) -> None:
    summary = "label a claim against given evidence, and show the causal structure of both"
    parser = commands.add_parser("explain", help=summary, description=summary)
    add = parser.add_argument
    add("claim", nargs="?", metavar="CLAIM", help="a claim, in quotes")
    add("evidence", nargs="?", metavar="EVIDENCE", help="a sentence or passage, in quotes")
    add("--pairs", type=Path, metavar="FILE", help="a table or JSONL with `claim` and `evidence`")
    add("--model", type=Path, metavar="DIR", help="a VerQCS model (default: the shipped one)")
    add_precision_option(parser)
    add_output_options(parser, _FORMATS)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    pairs, output_format = _pairs(arguments), chosen_format(arguments, _FORMATS)
    if arguments.output:
        check_destination(arguments.output, filter(None, [arguments.pairs]))

    show_progress_messages()
    keep_compiled_programs()
    explanations = Explainer.load(arguments.model, precision=arguments.precision).stream(pairs)
    with progress_bar(explanations, "Explaining", len(pairs), "pair") as progress:
        write_output(_report(progress, output_format, arguments), arguments.output)


def _pairs(arguments: argparse.Namespace) -> list[Pair]:
    if arguments.pairs and arguments.claim is None:
        return read_pairs(arguments.pairs)
    if arguments.pairs or arguments.evidence is None:
        raise UserError(
            'give either two texts, as in: jaxverify explain "CLAIM" "EVIDENCE", or --pairs FILE'
        )
    return [Pair(arguments.claim, arguments.evidence)]


def _report(
    explanations: Iterable[Explanation], output_format: str, arguments: argparse.Namespace
) -> Iterator[str]:
    match output_format:
        case "jsonl":
            return explanations_jsonl(explanations)
        case "html":
            return explanations_html(explanations)
    return explanations_text(explanations, terminal_style(arguments))
