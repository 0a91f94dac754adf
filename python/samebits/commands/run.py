"""samebits run"""

from __future__ import annotations

import argparse
from typing import Any

from samebits.errors import SamebitsError
from samebits.launching.run import run
from samebits.semantics import RULE_SETS


def add_parser(commands: Any) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        "run",
        help="run an unmodified Python program on our kernels",
        usage="samebits run [OPTIONS] (SCRIPT | -m MODULE) [ARGS ...]",
        description="Runs a program as python would, and reports on standard error at exit.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--semantics",
        choices=RULE_SETS,
        default="tensorflow",
        help="the rule set (default: tensorflow)",
    )
    # The module's name and all that follows it are the program's, so -m itself takes the rest.
    parser.add_argument(
        "-m", dest="module", nargs=argparse.REMAINDER, help="run a module, as python -m does"
    )
    parser.add_argument(
        "program", nargs=argparse.REMAINDER, metavar="SCRIPT", help="the script and its arguments"
    )
    return parser


def main(options: argparse.Namespace) -> int:
    if options.module:
        # argparse ends a remainder at "--", and gives what follows to the positional.
        program = ["-m", *options.module, *options.program]
    elif options.program in ([], ["--"]):
        raise SamebitsError("Nothing to run. Use: samebits run SCRIPT, or samebits run -m MODULE")
    else:
        program = options.program
    run(program, options.semantics)
