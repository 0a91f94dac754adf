"""samebits compare"""

from __future__ import annotations

import argparse
import signal
import sys
from typing import Any

import samebits
from samebits.commands import choosing, output, programs


def add_parser(commands: Any) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        "compare",
        help="say whether CANN's rules change the outcome of a program",
        usage=f"samebits compare {programs.USAGE}",
        description="Runs the program more than once, up to three times, with all that it does: "
        "under TensorFlow's rules, under CANN's, and as a control. Compares the last values of its "
        "variables, or else its output, and its exit status. Exits with 0 for the same outcome, "
        "1 if the rules change it, and 2 if it cannot tell.",
        allow_abbrev=False,
    )
    choosing.add_ops_option(parser)
    output.add_options(parser)
    return parser


def main(options: argparse.Namespace) -> int:
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that the run ends, and its files go
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda number, frame: sys.exit(128 + number))
    report = samebits.compare(options.program)
    output.show(report, options)
    return report.exit_status
