"""samebits run"""

from __future__ import annotations

import argparse
import os
from typing import Any

from samebits.commands import choosing, programs
from samebits.launcher import auditing, program
from samebits.launcher.run import run
from samebits.runtime.semantics import RULE_SETS


def _path(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("the name is empty")
    return os.path.join(os.getcwd(), text)


def _megabytes(text: str) -> float:
    try:
        if 0.1 <= float(text) <= 1e6:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of megabytes from 0.1 to 1000000")


def add_parser(commands: Any) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        "run",
        help="run an unmodified Python program on our kernels",
        usage=f"samebits run {programs.USAGE}",
        description="Runs a program as python would, and reports on standard error at exit.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--semantics",
        choices=RULE_SETS,
        default=RULE_SETS[0],
        help="the rules (default: %(default)s)",
    )
    choosing.add_ops_option(parser)
    choosing.add_precision_option(parser)
    choosing.add_ported_option(parser)
    parser.add_argument(
        "--audit", action="store_true", help="report where CANN's built-in rules would differ"
    )
    parser.add_argument(
        "--full", action="store_true", help="audit, and list every node and not only the gravest"
    )
    parser.add_argument(
        "--audit-json", type=_path, metavar="FILE", help="audit, and also write the report as JSON"
    )
    parser.add_argument(
        "--fail-on",
        choices=("training", "any"),
        help="audit, and exit 1 for a finding graver than the sign of a zero, or for any finding; "
        "2 if the audit is incomplete",
    )
    parser.add_argument(
        "--accept",
        action="append",
        default=[],
        metavar="PATTERN",
        help="audit, and let nodes whose names match this glob pass; repeatable",
    )
    parser.add_argument(
        "--record",
        type=_path,
        metavar="DIR",
        help="save a sample of calls for `samebits check DIR`",
    )
    parser.add_argument(
        "--record-limit",
        type=_megabytes,
        default=64,
        metavar="MB",
        help="the most that this run records (default: %(default)s)",
    )
    return parser


def main(options: argparse.Namespace) -> int:
    program.refuse_what_would_run_nothing(options.program, ["samebits", "run", *options.ours])
    request = auditing.Request(
        any((options.audit, options.audit_json, options.fail_on, options.accept, options.full)),
        options.audit_json,
        options.fail_on,
        tuple(options.accept),
        options.record,
        int(options.record_limit * 10**6),
        options.full,
    )
    run(options.program, options.semantics, request)
