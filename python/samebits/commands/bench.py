"""samebits bench"""

from __future__ import annotations

import argparse
import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from samebits.errors import SamebitsError
from samebits.runtime import native
from samebits.runtime.semantics import RULE_SETS

if TYPE_CHECKING:
    from samebits.bench.suite import Case
    from samebits.bench.workload import Workload

DEFAULT_MAX_MIB = 160  # MobileNetV2's largest tensor fits.


def _shape(text: str) -> tuple[int, ...]:
    dims = [dim for dim in re.split("[xX*, ]", text.strip("[]() ")) if dim]
    if not all(re.fullmatch("[1-9][0-9]{0,17}", dim) for dim in dims):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a shape. Write positive sizes, as in 32x784, or [] for a scalar."
        )
    return tuple(map(int, dims))


def add_parser(commands: Any) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        "bench",
        help="measure speed on the backend at hand",
        description="Times our kernels beside TensorFlow's (on the host) or CANN's (on a 950).",
    )
    parser.add_argument(
        "run",
        nargs="?",
        type=Path,
        metavar="AUDIT.json | RECORDING",
        help="take the shapes of that run, and give its total (default: the suite)",
    )
    parser.add_argument("--op", help="only this op, such as Relu6Grad")
    parser.add_argument("--dtype", choices=native.DTYPES, help="only this type")
    parser.add_argument("--group", help="only this group of the suite, such as MobileNetV2")
    parser.add_argument(
        "--shapes",
        nargs="+",
        type=_shape,
        metavar="SHAPE",
        help="your own: one for both inputs, or two, as in 32x784 784",
    )
    parser.add_argument("--semantics", choices=RULE_SETS, default="tensorflow")
    parser.add_argument(
        "--max-mib",
        type=float,
        default=DEFAULT_MAX_MIB,
        help="leave out the suite's larger outputs (default: %(default)s)",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw speed against size")
    return parser


def _choose(options: argparse.Namespace, of_a_run: Workload | None) -> list[Case]:
    from samebits.bench import suite

    if options.op is not None:
        options.op = native.op_named(options.op).name
    if of_a_run is not None:
        if options.shapes or options.group:
            raise SamebitsError("A run has its own shapes. Leave --shapes and --group out.")
        cases = sorted(of_a_run.calls, key=lambda case: -case.moved_bytes * of_a_run.calls[case])
    elif options.shapes is None:
        cases = [*suite.eager_calls(), *suite.cases()]
        groups = {case.group.lower(): case.group for case in cases}
        group = options.group and groups.get(options.group.lower())
        if options.group is not None and not group:
            raise SamebitsError(
                f"There is no group {options.group!r}. Choose from {', '.join(groups.values())}."
            )
        cases = [
            c
            for c in cases
            if group in (None, c.group) and c.output_bytes <= options.max_mib * 2**20
        ]
    elif len(options.shapes) > 2:
        raise SamebitsError("--shapes takes one shape or two.")
    else:
        cases = suite.of_shapes(options.shapes[0], options.shapes[-1], options.op)
    cases = [c for c in cases if options.op in (None, c.op) and options.dtype in (None, c.dtype)]
    if not cases:
        raise SamebitsError("No case has that op, type, group and size. Leave an option out.")
    return [case._replace(semantics=options.semantics) for case in cases]


def main(options: argparse.Namespace) -> int:
    from samebits.bench import plot, run, workload

    figure = plot.new_figure(options.plot) if options.plot else None
    of_a_run = workload.read(options.run) if options.run else None
    report = run.bench(_choose(options, of_a_run))
    report.workload = of_a_run
    print(json.dumps(report.as_dict()) if options.json else report, flush=True)
    if figure is not None:
        plot.draw(figure, report)
        figure.savefig(options.plot)
    return 0
