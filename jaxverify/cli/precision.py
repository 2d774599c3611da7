"""The option that `verify` and `explain` share for the encoder's arithmetic."""

import argparse


def add_precision_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--precision",
        choices=("auto", "float32", "bfloat16"),
        default="auto",
        help="default: bfloat16 on hardware that has it, for twice the speed",
    )
