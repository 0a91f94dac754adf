"""The clean process behind reference.py."""

from __future__ import annotations

import contextlib
import functools
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

from samebits import installed
from samebits.building.libraries import GLUE_LIBRARY
from samebits.native import Op
from samebits.parity import evaluate, rules
from samebits.parity.compare import differing
from samebits.parity.formats import Format
from samebits.parity.reference import Answer, Question


@functools.lru_cache(maxsize=None)
def _stock_kernel(op: Op, form: Format) -> evaluate.Kernel | None:
    """None if this TensorFlow lacks the type."""
    tf = installed.tensorflow()
    raw_op = getattr(tf.raw_ops, op.name)
    try:
        kernel = evaluate.on_bits(lambda *inputs: raw_op(**dict(zip(op.inputs, inputs))), form)
        kernel(*np.zeros((2, 1), form.bits))
    except (TypeError, tf.errors.NotFoundError, tf.errors.InvalidArgumentError):
        return None
    return kernel


def _answer(question: Question) -> Answer:
    op, form, semantics, case, cross_check = question
    version = installed.tensorflow().__version__
    rule = functools.partial(rules.apply, op.name, case.x, case.y, form, semantics)
    stock = _stock_kernel(op, form) if semantics == "tensorflow" else None
    if stock is None:
        return Answer(rule(), False, 0, version)
    # Expanded, because TensorFlow broadcasts over fewer axes than we do, and Relu6Grad over none.
    y = case.y if op.broadcasts or case.y.size != 1 else case.y.reshape(())
    bits = stock(*(operand.copy() for operand in np.broadcast_arrays(case.x, y)))
    if not cross_check:
        return Answer(bits, True, 0, version)
    by_rule = rule()
    departures = differing(bits, by_rule, form).size
    return Answer(by_rule if departures else bits, True, departures, version)


def serve() -> None:
    installed.tensorflow()
    if GLUE_LIBRARY.encode() in Path("/proc/self/maps").read_bytes():
        raise SystemExit(
            "Something loads samebits into every Python here, so no reference is clean."
        )
    connection = Connection(0)
    with contextlib.suppress(EOFError):
        while True:
            connection.send(_answer(connection.recv()))
