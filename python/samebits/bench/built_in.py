"""Times CANN's own kernels through the adapter, in a process that has no package of ours.

The graph engine lends no device events, so this takes the difference between two chains of the op,
a long one and a short one, on the host's clock. The copies cancel out.
"""

from __future__ import annotations

import json
import os
from typing import Any

import numpy as np

from samebits import adapters, installed, native, probe
from samebits.bench import measure
from samebits.bench.suite import Case
from samebits.building import operator_package
from samebits.errors import SamebitsError
from samebits.launching import adapter_sessions
from samebits.parity import cases as parity_cases
from samebits.parity import compare, rules
from samebits.parity.formats import FORMATS

SHORT_CHAIN, LONG_CHAIN = 8, 136
_CASES_VARIABLE = "SAMEBITS_BENCH_CASES"
_CASES_PER_PROCESS = 8  # Each compiles two graphs, and a probe has a time limit.


def times(cases: list[Case]) -> list[float | None]:
    """Seconds for each case, or None where no such chain can be built."""
    found = []
    for start in range(0, len(cases), _CASES_PER_PROCESS):
        variables = {_CASES_VARIABLE: json.dumps(cases[start : start + _CASES_PER_PROCESS])}
        found += probe.ask(
            __name__, "_times_in_child", "Timing CANN's kernels", variables=variables
        )
    return found


def _times_in_child() -> list[float | None]:
    adapter = adapters.installed()
    if adapter is None:
        raise SamebitsError("CANN's own kernels can be timed only through an adapter.")
    os.environ.pop(operator_package.SEARCH_VARIABLE, None)
    adapter_sessions.take_sessions(adapter, lambda: None)
    tf = installed.tensorflow()
    # One Session for all, because the graph engine stops when the last one closes.
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        cases = [Case(*fields) for fields in json.loads(os.environ[_CASES_VARIABLE])]
        for op in {case.op for case in cases}:
            _require_cann_answers(tf, session, native.ops()[op])
        return [_time(tf, session, case) for case in cases]


def _stock(tf: Any, op: native.Op, x: Any, y: Any) -> Any:
    return getattr(tf.raw_ops, op.name)(**dict(zip(op.inputs, (x, y))))


def _require_cann_answers(tf: Any, session: Any, op: native.Op) -> None:
    form = FORMATS["float32"]
    special = parity_cases.special_values(form)
    operands = parity_cases.crossed("", special, special).operands()
    feeds = [tf.compat.v1.placeholder(tf.float32, bits.shape) for bits in operands]
    answer = session.run(_stock(tf, op, *feeds), dict(zip(feeds, map(form.decode, operands))))
    cpu = rules.apply(op.name, *operands, form, "tensorflow")
    if compare.differing(answer.view(np.uint32), cpu, form).size == 0:
        raise SamebitsError(
            f"{op.name} gave the CPU's bits, so CANN's kernel did not run. See `samebits doctor`."
        )


def _time(tf: Any, session: Any, case: Case) -> float | None:
    op = native.ops()[case.op]
    shapes = [tuple(case.x), tuple(case.y)]
    output = native.output_shape(case.op, *shapes)
    if output not in shapes:
        return None
    feeds = [tf.compat.v1.placeholder(case.dtype, shape) for shape in shapes]
    operands, links = list(feeds), []
    try:
        for _ in range(LONG_CHAIN):
            links.append(_stock(tf, op, *operands))
            operands[shapes.index(output)] = links[-1]
        values = {feed: measure.operand(feed.shape.as_list(), case.dtype, 0) for feed in feeds}
        short, long = measure.interleaved(
            [
                lambda: session.run(links[SHORT_CHAIN - 1], values),
                lambda: session.run(links[-1], values),
            ]
        )
    except (TypeError, ValueError, tf.errors.InvalidArgumentError):  # TensorFlow's op refuses it.
        return None
    return (long - short) / (LONG_CHAIN - SHORT_CHAIN) if long > short else None
