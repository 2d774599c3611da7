"""The `jaxverify` command."""

import argparse
from collections.abc import Sequence

import jaxverify
from jaxverify.cli import convert, explain, index, score, verify
from jaxverify.errors import exit_on_user_error


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="jaxverify",
        description="Scientific claim verification.",
        epilog="To train a model: python -m jaxverify.main --config=demo",
    )
    parser.add_argument("--version", action="version", version=jaxverify.__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (verify, explain, index, convert, score):
        command.add_command(commands)
    arguments = parser.parse_args(argv)
    with exit_on_user_error():
        arguments.run(arguments)
