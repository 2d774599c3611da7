"""Trains each variant of a config with several seeds, and compares them with the full model."""

import argparse
import re
from pathlib import Path

from jaxverify.errors import exit_on_user_error
lazy from jaxverify.cli.launch import quieten_libraries
lazy from jaxverify.cli.messages import show_progress_messages
lazy from jaxverify.devices import keep_compiled_programs
lazy from jaxverify.table.report import write_report
lazy from jaxverify.table.rows import plan_rows
lazy from jaxverify.table.runs import Runs


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m jaxverify.table",
        description=__doc__,
        epilog="Flags such as --config.epochs=2 apply to every row. The same command resumes.",
        allow_abbrev=False,
    )
    option = parser.add_argument
    option("--config", required=True, help="the full model: a config file, or a bundled one's name")
    option("--workdir", help="default: runs/CONFIG-table")
    option(
        "--variants",
        type=_names,
        metavar="A,B",
        help="the other rows: variants, or config files (default: all variants)",
    )
    option("--l0", type=_numbers, default=[], metavar="W,W", help="more L0 weights, for the plot")
    option("--seeds", type=_positive, default=3, metavar="N", help="default: 3")
    option("--protocols", type=_names, metavar="A,B", help="for PrunE (default: open,sampled)")
    option("--part", type=_part, default=(0, 1), metavar="I/N", help="every Nth run, from I")
    arguments, overrides = parser.parse_known_args()
    with exit_on_user_error():
        _run(arguments, overrides)


def _run(arguments: argparse.Namespace, overrides: list[str]) -> None:
    quieten_libraries()
    show_progress_messages()
    keep_compiled_programs()
    rows = plan_rows(arguments.config, arguments.variants, arguments.l0, overrides)
    workdir = arguments.workdir or f"runs/{Path(arguments.config).stem}-table"
    runs = Runs(rows, arguments.seeds, arguments.protocols, workdir)
    runs.complete(*arguments.part)
    if scores := runs.scores():
        print(write_report(rows, scores, runs.folder), end="")


def _names(text: str) -> list[str]:
    return [name for each in text.split(",") if (name := each.strip())]


def _numbers(text: str) -> list[float]:
    try:
        return [float(each) for each in _names(text)]
    except ValueError:
        raise argparse.ArgumentTypeError("expected numbers, such as 0,0.3,3") from None


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("expected a count of 1 or more")
    return int(text)


def _part(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)/(\d+)", text)) or int(match[1]) >= int(match[2]):
        raise argparse.ArgumentTypeError("expected I/N with I from 0 to N - 1, such as 0/4")
    return int(match[1]), int(match[2])


if __name__ == "__main__":
    main()
