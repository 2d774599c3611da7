"""`jaxverify index`: stores literature, so that `verify` need not read it each time."""

import argparse
import logging
from pathlib import Path

lazy from tqdm import tqdm

from jaxverify.literature.sources import read_sources
lazy from jaxverify.cli.messages import show_progress_messages
lazy from jaxverify.retrieval.indexing import add_to_index

_log = logging.getLogger(__name__)


def add_command(commands: argparse._SubParsersAction) -> None:
    summary = "make an index of literature files, or add them to one"
    parser = commands.add_parser("index", help=summary, description=summary)
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="an export, a paper or a folder")
    add("--output", type=Path, required=True, metavar="DIR", help="a new folder, or an index")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    show_progress_messages()
    records = tqdm(
        read_sources(arguments.files),
        "Reading",
        unit=" records",
        leave=False,
        disable=None,
        delay=2,
    )
    added, total = add_to_index(arguments.output, records)
    _log.info(
        "%s holds %d papers with an abstract; %d are new.", arguments.output, total, max(added, 0)
    )
