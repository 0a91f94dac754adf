"""samebits scan"""

from __future__ import annotations

import argparse
from typing import Any

import samebits
from samebits.commands import choosing, output


def add_parser(commands: Any) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        "scan",
        help="list what in a saved model could differ on the 950",
        description="Only parses the model: nothing in it is loaded or run. Exits with 0 if it "
        "could read it, and else with 2.",
    )
    choosing.add_ops_option(parser)
    output.add_options(parser)
    parser.add_argument(
        "model", metavar="MODEL", help="a SavedModel, a frozen .pb, a .pbtxt or a .meta"
    )
    return parser


def main(options: argparse.Namespace) -> int:
    output.show(samebits.scan(options.model), options)
    return 0
