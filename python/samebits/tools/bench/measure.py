"""Times a case on the host, beside TensorFlow's kernel, XLA's and a copy, and times CANN's."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import random
import statistics
import time
from typing import Any, Callable, NamedTuple

import numpy as np

from samebits import native, routes
from samebits.base import child
from samebits.base.bits import FORMATS
from samebits.base.errors import SamebitsError
from samebits.base.settings import Settings
from samebits.native import counters
from samebits.ops import calling
from samebits.routes.runners import Runner
from samebits.tf import installed
from samebits.tools.bench.suite import BenchCase, Shape

ROUNDS = 7
# Short calls are repeated for this long, so that the clock and the first call do not matter.
SAMPLE_SECONDS = 0.003
_DISTINCT_VALUES = 65521
SHORT_CHAIN, LONG_CHAIN = 8, 136
_CASES_PER_PROCESS = 8  # Each compiles two graphs, and a child has a time limit.


# Of mallopt in glibc's malloc.h.
_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8


class HostTimes(NamedTuple):
    """Seconds for a call through Python, or None where there is no such kernel."""

    ours: float
    copy: float  # of as many bytes as the output has
    stock: float | None = None
    xla: float | None = None


def keep_freed_memory() -> None:
    """Else the page faults of a large output hit one side or the other, by chance."""
    for option, value in ((_TRIM_THRESHOLD, -1), (_MMAP_MAX, 0), (_ARENA_MAX, 1)):
        ctypes.CDLL(None).mallopt(option, value)


def operand(shape: Shape, dtype: str, seed: int) -> Any:
    """Ordinary values as a NumPy array, about half of them inside Relu6's interval."""
    form = FORMATS[dtype]
    values = form.encode(np.random.RandomState(seed).normal(2, 4, _DISTINCT_VALUES))
    return np.resize(values, tuple(shape)).view(
        installed.tensorflow().as_dtype(dtype).as_numpy_dtype
    )


def interleaved(calls: list[Callable[[], object]]) -> list[float]:
    """The median seconds of each. They take turns, so a busy machine slows them alike."""

    def seconds(call: Callable[[], object], repeats: int) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        return (time.perf_counter() - start) / repeats

    repeats = [1 + int(SAMPLE_SECONDS / min(seconds(call, 1), seconds(call, 1))) for call in calls]
    samples: list[list[float]] = [[] for _ in calls]
    # The order changes, because a call is slower after one that leaves its threads spinning.
    orders = random.Random(0)
    for _ in range(ROUNDS):
        for index in orders.sample(range(len(calls)), len(calls)):
            samples[index].append(seconds(calls[index], repeats[index]))
    return [statistics.median(each) for each in samples]


def _prepared(tf: Any, function: Callable[..., Any], *arrays: Any) -> Callable[[], object]:
    """A call whose inputs are in TensorFlow's hands already, and whose output stays there."""
    if tf.executing_eagerly():
        return lambda: function(*arrays)
    with tf.Graph().as_default() as graph:
        feeds = [tf.compat.v1.placeholder(array.dtype, array.shape) for array in arrays]
        variables = [tf.Variable(feed, use_resource=True) for feed in feeds]
        target = function(*variables).op
    off = tf.compat.v1.ConfigProto()
    off.graph_options.rewrite_options.disable_meta_optimizer = True
    session = tf.compat.v1.Session(graph=graph, config=off)
    session.run([variable.initializer for variable in variables], dict(zip(feeds, arrays)))
    return session.make_callable(target)


def on_host(case: BenchCase) -> HostTimes:
    tf = installed.tensorflow()
    # NumPy's operands, TensorFlow's copies of them, and the copy that is the limit.
    needed = 3 * case.moved_bytes
    if needed > os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"):
        raise SamebitsError(f"{case} needs {needed >> 30:,} GiB of memory. Choose smaller shapes.")
    try:
        return _on_host(tf, case)
    except tf.errors.OpError as error:
        raise SamebitsError(f"{case} failed: {error.message}") from error


def _on_host(tf: Any, case: BenchCase) -> HostTimes:
    # Looked up here, and not through installed.stock_op, so that only the op is timed.
    stock_op, (x_name, y_name) = getattr(tf.raw_ops, case.op), native.ops()[case.op].inputs
    hold = tf.convert_to_tensor if tf.executing_eagerly() else np.asarray
    x, y = (hold(operand(shape, case.dtype, seed)) for seed, shape in enumerate((case.x, case.y)))
    result = hold(np.ones(case.output_bytes // 2, np.float16))
    calls = [
        _prepared(tf, lambda a, b: calling.function_of(case.op)(a, b, None, case.semantics), x, y),
        _prepared(tf, lambda a: tf.raw_ops.DeepCopy(x=a), result),
    ]

    def stock_of(a: Any, b: Any) -> Any:
        return stock_op(**{x_name: a, y_name: b})

    before = counters.launches()
    try:
        stock = _prepared(tf, stock_of, x, y)
        stock()
        calls.append(stock)
        if installed.facts().has_jit_compile:
            compiled = _prepared(tf, tf.function(stock_of, autograph=False, jit_compile=True), x, y)
            compiled()
            calls.append(compiled)
    except (TypeError, ValueError, tf.errors.OpError):
        pass
    if counters.launches() != before:
        raise SamebitsError(
            "samebits has taken over TensorFlow's kernels here, so they cannot be timed. "
            "Run the benchmark in a process of its own."
        )
    return HostTimes(*interleaved(calls))


def of_cann(settings: Settings, cases: list[BenchCase]) -> list[float | None]:
    """Seconds for each case, or None if it cannot be timed, from a process without our package.

    The graph engine lends no device events, so this takes the difference between two chains of the
    op, a long one and a short one, on the host's clock. The copies cancel out.
    """
    found = []
    for start in range(0, len(cases), _CASES_PER_PROCESS):
        some = cases[start : start + _CASES_PER_PROCESS]
        found += child.ask("Timing CANN's kernels", _times_in_child, settings, some)
    return found


def _times_in_child(settings: Settings, cases: list[BenchCase]) -> list[float | None]:
    route, found = routes.choose(settings), []
    with contextlib.closing(route.start_built_in()) as runner:
        for case in cases:
            with route.proving(case.op):
                found.append(_time_chains(runner, case))
    return found


def _time_chains(runner: Runner, case: BenchCase) -> float | None:
    op, shapes = native.ops()[case.op], [tuple(case.x), tuple(case.y)]
    output = native.output_shape(case.op, *shapes)
    if output not in shapes:
        return None

    def chain(length: int, *feeds: Any) -> list[Any]:
        operands, link = list(feeds), shapes.index(output)
        for _ in range(length):
            operands[link] = installed.stock_op(op, *operands)
        return [operands[link]]

    values = [operand(shape, case.dtype, 0) for shape in shapes]
    try:
        lengths = (SHORT_CHAIN, LONG_CHAIN)
        chains = [runner.prepare(functools.partial(chain, n), case.dtype, shapes) for n in lengths]
        short, long = interleaved([functools.partial(run, *values) for run in chains])
    except (TypeError, ValueError, installed.tensorflow().errors.InvalidArgumentError):
        return None  # TensorFlow's op refuses it.
    return (long - short) / (LONG_CHAIN - SHORT_CHAIN) if long > short else None
