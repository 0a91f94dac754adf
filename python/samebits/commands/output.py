"""The options that say how a command prints its report."""

from __future__ import annotations

import argparse
import json
from typing import Any

from samebits.reports import Report


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--full", action="store_true", help="list everything, not just one screen")


def show(report: Any, options: argparse.Namespace) -> None:
    if options.json:
        print(json.dumps(report.as_dict()))
    else:
        print(report.text(options.full) if isinstance(report, Report) else report)
