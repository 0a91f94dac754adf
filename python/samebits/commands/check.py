"""samebits check"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

import samebits
from samebits.commands import output
from samebits.errors import SamebitsError
from samebits.runtime import choices, native
from samebits.runtime.semantics import RULE_SETS

if TYPE_CHECKING:
    from samebits.dumps.report import DumpsReport
    from samebits.parity.report import CheckReport


def add_parser(commands: Any) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        "check",
        help="compare our kernels, or CANN's dumps, with TensorFlow's CPU",
        usage="samebits check [OPTIONS] [DIR | DUMPS | OP X.npy Y.npy | OP XY.npz]",
        description="Exit status: 0 for the same bits, 1 for different, 2 if it could not check.",
    )
    output.add_options(parser)
    parser.add_argument(
        "--exhaustive", action="store_true", help="add all 2^32 pairs of each 16-bit type (minutes)"
    )
    parser.add_argument(
        "--ops",
        dest="only",
        metavar="NAMES",
        help="check only these ops, with commas between them (default: all)",
    )
    parser.add_argument(
        "--built-in",
        action="store_true",
        help="on an adapter: say which rules CANN's own kernels follow; 0 means the cann rules",
    )
    parser.add_argument(
        "what",
        nargs="*",
        metavar="DIR | DUMPS | OP FILE",
        help="a recording to replay, a folder or file of CANN's dumps, or an op and its inputs "
        "(default: built-in cases)",
    )
    parser.add_argument(
        "--result",
        type=Path,
        metavar="FILE",
        help="with OP: an .npy result from elsewhere, to say which rule set it follows",
    )
    parser.add_argument(
        "--expect",
        choices=RULE_SETS,
        help="the rules that dumps or a result must follow to pass (default: tensorflow)",
    )
    parser.add_argument(
        "--dtype",
        choices=native.DTYPES,
        help="the type of .npy arrays that hold raw bits, or bfloat16 that was widened to float32",
    )
    return parser


def _built_in(options: argparse.Namespace) -> CheckReport:
    from samebits.parity import built_in
    from samebits.recordings import recording

    if len(options.what) > 1 or any(
        (options.exhaustive, options.result, options.dtype, options.expect)
    ):
        raise SamebitsError("--built-in takes only a recording: samebits check --built-in [DIR]")
    if options.what:
        return built_in.check(recording.calls(Path(options.what[0])))
    return built_in.check(
        built_in.standard_calls(choices.ops(choices.ALL if options.only is None else options.only))
    )


def _has_dumps(path: Path) -> bool:
    from samebits.dumps import finding
    from samebits.recordings import recording

    return not recording.is_at(path) and finding.has_any(path)


def _report(options: argparse.Namespace) -> CheckReport | DumpsReport:
    if options.what and options.exhaustive:
        raise SamebitsError("--exhaustive is for the built-in cases. Leave it out, or the files.")
    has_dumps = (
        len(options.what) == 1 and not options.built_in and _has_dumps(Path(options.what[0]))
    )
    if options.what and options.only is not None and not has_dumps:
        raise SamebitsError("--ops is for the built-in cases and for dumps. Leave it out.")
    if options.built_in:
        return _built_in(options)
    if len(options.what) > 1:
        from samebits.files.arrays import check_files

        op, *files = options.what
        paths = [Path(file) for file in files]
        return check_files(op, paths, options.result, options.dtype, options.expect)
    if has_dumps and not options.result:
        expect = options.expect or RULE_SETS[0]
        return samebits.check_dumps(
            options.what[0], expect=expect, dtype=options.dtype, ops=options.only
        )
    if options.result or options.dtype or options.expect:
        raise SamebitsError(
            "--result, --dtype and --expect need inputs: samebits check OP X.npy Y.npy. The last "
            "two also take CANN's dumps, which are named TYPE.NODE.TASK.STREAM.TIME."
        )
    if options.what:
        return samebits.replay(options.what[0])
    return samebits.check(exhaustive=options.exhaustive, ops=options.only)


def main(options: argparse.Namespace) -> int:
    report = _report(options)
    output.show(report, options)
    return 0 if report.ok else 1 if report.is_complete or report.mismatches else 2
