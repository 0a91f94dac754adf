"""samebits check"""

from __future__ import annotations

import argparse
import json
from typing import Any

import samebits


def add_parser(commands: Any) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        "check",
        help="compare our kernels with TensorFlow's CPU",
        description="Exit status: 0 for the same bits, 1 for different, 2 if it could not check.",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--exhaustive", action="store_true", help="add all 2^32 pairs of each 16-bit type (minutes)"
    )
    return parser


def main(options: argparse.Namespace) -> int:
    report = samebits.check(exhaustive=options.exhaustive)
    print(json.dumps(report.as_dict()) if options.json else report)
    return 2 if report.elements == 0 else 1 if report.mismatches else 0
