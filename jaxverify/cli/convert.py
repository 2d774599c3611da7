"""`jaxverify convert`: writes literature as a SciFact corpus."""

import argparse
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from jaxverify.literature.catalogue import FreeIds
from jaxverify.literature.record import Record
from jaxverify.literature.sources import read_sources
lazy from jaxverify.cli.messages import show_progress_messages
lazy from jaxverify.cli.output import write_output


def add_command(commands: argparse._SubParsersAction) -> None:
    summary = "write every record that has an abstract as SciFact JSONL, on standard output"
    parser = commands.add_parser("convert", help=summary, description=summary)
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="an export, a paper or a folder")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    show_progress_messages()
    write_output(_lines(read_sources(arguments.files)), None)


def _lines(records: Iterable[Record]) -> Iterator[str]:
    """Duplicates stay, each under an id of its own."""
    used, free_ids = set[str](), FreeIds()
    for _, document, _ in records:
        if document.has_text:
            doc_id = free_ids.choose(document.doc_id, used.__contains__)
            used.add(str(doc_id))
            line = {"doc_id": doc_id, "title": document.title, "abstract": document.sentences}
            yield json.dumps(line | document.details) + "\n"
