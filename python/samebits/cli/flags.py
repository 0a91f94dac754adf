"""Every command and flag. A flag that has the name of a setting becomes that setting."""

from __future__ import annotations

import argparse
import os
import re
from pathlib import Path
from typing import Any

import samebits
from samebits.base.settings import Settings
from samebits.base.terms import DTYPES, OWN_RULES, RULE_SETS, TENSORFLOW, XLA
from samebits.tools.run import program

_PROGRAM = "[OPTIONS] [PYTHON'S OPTIONS] (SCRIPT | -m MODULE | -c CODE) [ARGS ...]"


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="samebits", description=str(samebits.__doc__).splitlines()[0]
    )
    parser.add_argument("--version", action="version", version=f"samebits {samebits.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for add in (
        _add_scan,
        _add_run,
        _add_compare,
        _add_check,
        _add_package,
        _add_bench,
        _add_doctor,
    ):
        add(commands)
    if not words or words[0] not in commands.choices:
        return parser.parse_args(words)
    # The command's own parser reads the rest, so that an error shows that command's usage.
    name, own = words[0], commands.choices[words[0]]
    own.set_defaults(command=name)
    if name in ("run", "compare"):
        return _parse_with_a_program(own, words[1:])
    return own.parse_intermixed_args(words[1:])


def _parse_with_a_program(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """Before the program, long options are ours and short ones are Python's."""
    ours: list[str] = []
    pythons: list[str] = []
    while words:
        is_ours = words[0] == "-h" or (words[0].startswith("--") and words[0] != "--")
        action = parser._option_string_actions.get(words[0])  # noqa: SLF001
        length = (
            1 + bool(action and action.nargs != 0) if is_ours else program.option_length(words[0])
        )
        if not length:
            break
        (ours if is_ours else pythons).extend(words[:length])
        words = words[length:]
    options = parser.parse_args(ours)
    options.ours, options.program = ours, pythons + words
    return options


def _add_scan(commands: Any) -> None:
    parser = commands.add_parser(
        "scan",
        help="list what in a saved model could differ on the 950",
        description="Without --load it only parses the model, and runs nothing in it. Exits with 0 "
        "if it could read it, and else with 2.",
    )
    _add_ops(parser)
    _add_output(parser)
    parser.add_argument(
        "--load",
        action="store_true",
        help="have Keras build a .keras or .h5 model, which may run code from the file",
    )
    parser.add_argument(
        "model",
        metavar="MODEL",
        help="a SavedModel, a frozen .pb, a .pbtxt, a .meta, or a checkpoint of TensorFlow 1",
    )


def _add_run(commands: Any) -> None:
    parser = commands.add_parser(
        "run",
        help="run an unmodified Python program on our kernels",
        usage=f"samebits run {_PROGRAM}",
        description="Runs a program as python would, and reports on standard error at exit.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "--semantics",
        choices=RULE_SETS,
        default=OWN_RULES,
        help="whose results to give everywhere: TensorFlow's CPU's, CANN's or XLA's (default: each "
        "node keeps the rules that it has under python)",
    )
    _add_ops(parser)
    _add_follow_precision(parser)
    add(
        "--ported",
        action="store_true",
        help="the program sets up npu_bridge or npu_device itself, so change none of that",
    )
    add("--audit", action="store_true", help="report where CANN's rules would differ")
    add("--full", action="store_true", help="audit, and list every node and not only the gravest")
    add(
        "--other-ops",
        action="store_true",
        help="audit, and also watch the other ops that CANN computes differently",
    )
    add("--audit-json", type=_path, metavar="FILE", help="audit, and also write the report as JSON")
    add(
        "--fail-on",
        choices=("training", "any"),
        help="audit, and exit 1 for a finding that can change training, or for any finding; "
        "2 if the audit is incomplete",
    )
    add(
        "--accept",
        action="append",
        default=[],
        metavar="PATTERN",
        help="audit, and let nodes whose names match this glob pass; repeatable",
    )
    add(
        "--record",
        type=_path,
        metavar="DIR",
        help="save a sample of calls for `samebits check DIR`",
    )
    add(
        "--record-limit",
        type=_megabytes,
        default=Settings().record_limit,
        metavar="MB",
        help="the most that this run records (default: %(default)s)",
    )


def _add_compare(commands: Any) -> None:
    parser = commands.add_parser(
        "compare",
        help="say whether CANN's rules change the outcome of a program",
        usage=f"samebits compare {_PROGRAM}",
        description="Runs the program more than once: under its own rules, "
        "under CANN's, and as controls. Compares its variables, what it prints, the files that it "
        "writes and its exit status, and leaves the first run's files. In its arguments, {run} "
        "stands for a folder that is empty at the start of each run. Exits with 0 for the same "
        "outcome, 1 if the rules change it, and 2 if it cannot tell.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--semantics",
        choices=(TENSORFLOW, XLA),
        default=OWN_RULES,
        help="the rules to hold against CANN's (default: those that each node has under python)",
    )
    parser.add_argument(
        "--repeat-anyway",
        action="store_true",
        help="make the later runs even if the program does what samebits cannot undo, such as "
        "talking to a server",
    )
    _add_ops(parser)
    _add_output(parser)


def _add_check(commands: Any) -> None:
    parser = commands.add_parser(
        "check",
        help="compare our kernels, or CANN's dumps, with TensorFlow's CPU",
        usage="samebits check [OPTIONS] [DIR | DUMPS | OP X.npy Y.npy | OP XY.npz]",
        description="Exit status: 0 for the same bits, 1 for different, 2 if it could not check.",
    )
    add = parser.add_argument
    _add_output(parser)
    add(
        "--exhaustive", action="store_true", help="add all 2^32 pairs of each 16-bit type (minutes)"
    )
    add(
        "--ops",
        dest="only",
        metavar="NAMES",
        help="check only these ops, with commas between them (default: all)",
    )
    add(
        "--built-in",
        action="store_true",
        help="on a 950: say which rules CANN's own kernels follow; exit 0 if CANN's rules",
    )
    add(
        "what",
        nargs="*",
        metavar="DIR | DUMPS | OP FILE",
        help="a recording to replay, a folder or file of CANN's dumps, or an op and its inputs "
        "(default: built-in cases)",
    )
    add(
        "--result",
        type=Path,
        metavar="FILE",
        help="with OP: an .npy result from elsewhere, to say which rule set it follows",
    )
    add(
        "--expect",
        choices=RULE_SETS,
        help="the rules that dumps or a result must follow to pass (default: tensorflow)",
    )
    add(
        "--dtype",
        choices=DTYPES,
        help="the type of .npy arrays that hold raw bits, or bfloat16 that was widened to float32",
    )


def _add_package(commands: Any) -> None:
    parser = commands.add_parser(
        "package",
        help="build the CANN operator package",
        description="Builds the operator package for the Ascend 950 into DIR. Overwrites nothing.",
    )
    parser.add_argument(
        "--source-only", action="store_true", help="write the CMake project, which needs no CANN"
    )
    _add_ops(parser)
    _add_follow_precision(parser)
    parser.add_argument("folder", type=Path, metavar="DIR")


def _add_bench(commands: Any) -> None:
    parser = commands.add_parser(
        "bench",
        help="measure speed, on the simulator or on a 950",
        description="Times our kernels beside TensorFlow's (on the host) or CANN's (on a 950).",
    )
    add = parser.add_argument
    add(
        "run",
        nargs="?",
        type=Path,
        metavar="AUDIT.json | RECORDING",
        help="take the shapes of that run, and give its total (default: the suite)",
    )
    add("--op", help="only this op, such as Relu6Grad")
    add("--dtype", choices=DTYPES, help="only this type")
    add("--group", help="only this group of the suite, such as MobileNetV2")
    add(
        "--shapes",
        nargs="+",
        type=_shape,
        metavar="SHAPE",
        help="your own: one for both inputs, or two, as in 32x784 784",
    )
    add("--semantics", choices=RULE_SETS, default=TENSORFLOW)
    add(
        "--max-mib",
        type=float,
        default=160,  # MobileNetV2's largest tensor fits.
        help="leave out the suite's larger outputs (default: %(default)s)",
    )
    add("--modelled", action="store_true", help="also show the times modelled for a 950")
    add("--json", action="store_true", help="print one JSON object")
    add("--plot", type=Path, metavar="FILE", help="draw speed against size")


def _add_doctor(commands: Any) -> None:
    commands.add_parser(
        "doctor",
        help="show what is installed, where the kernels will run, and what to fix",
        description="Exit status: 0 if samebits can run here, and 1 if something must be fixed.",
    )


def _add_ops(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ops",
        metavar="NAMES",
        help="which of TensorFlow's ops to take over, with commas between them, or all "
        "(default: all for an audit, compare and scan, and else MulNoNan,Relu6Grad)",
    )


def _add_follow_precision(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--follow-precision",
        action="store_true",
        help="on a 950, let mixed precision change the type of our nodes",
    )


def _add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--full", action="store_true", help="list everything, not just one screen")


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


def _shape(text: str) -> tuple[int, ...]:
    dims = [dim for dim in re.split("[xX*, ]", text.strip("[]() ")) if dim]
    if not all(re.fullmatch("[1-9][0-9]{0,17}", dim) for dim in dims):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a shape. Write positive sizes, as in 32x784, or [] for a scalar."
        )
    return tuple(map(int, dims))
