"""samebits doctor"""

from __future__ import annotations

import argparse
from typing import Any

from samebits.doctor.report import print_report


def add_parser(commands: Any) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        "doctor",
        help="show what is installed, which route will be used, and what to fix",
        description="Exit status: 0 if nothing is in that route's way, else 1.",
    )
    return parser


def main(options: argparse.Namespace) -> int:
    return 0 if print_report() else 1
