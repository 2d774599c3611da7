"""The `--format` and `--output` options."""

import argparse
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from jaxverify.errors import UserError
from jaxverify.reports.text import Style

_FORMAT_OF_SUFFIX = {".jsonl": "jsonl", ".csv": "csv", ".html": "html", ".htm": "html"}


def add_output_options(parser: argparse.ArgumentParser, formats: Sequence[str]) -> None:
    add = parser.add_argument
    add("--format", choices=formats, help="default: as --output's extension says, or else text")
    add("--output", type=Path, metavar="FILE", help="default: standard output")


def chosen_format(arguments: argparse.Namespace, formats: Sequence[str]) -> str:
    suffix = arguments.output.suffix.lower() if arguments.output else ""
    if (name := arguments.format or _FORMAT_OF_SUFFIX.get(suffix, "text")) not in formats:
        raise UserError(f"this command writes no {name}; its formats are {', '.join(formats)}")
    return name


def terminal_style(arguments: argparse.Namespace) -> Style:
    if arguments.output or not sys.stdout.isatty():
        return Style()
    return Style(not os.environ.get("NO_COLOR"), min(shutil.get_terminal_size().columns, 110))
