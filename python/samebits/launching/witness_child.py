"""The process behind witness.py. It asks the way a program would."""

from __future__ import annotations

import contextlib
import ctypes
import os
from typing import Any

import numpy as np

from samebits import installed, native
from samebits.building import cann
from samebits.errors import SamebitsError
from samebits.launching import adapter, environment
from samebits.semantics import RULE_SETS

_MARK = "_samebits_witness"  # as in kernels/cann/parsing.h
# No op makes anything like a signature out of zeros.
_OPERAND = np.zeros(8, np.float32)


def _marked(op: native.Op, x: Any, y: Any) -> Any:
    v1 = installed.tensorflow().compat.v1
    with v1.get_default_graph()._attr_scope({_MARK: v1.AttrValue(b=True)}):
        return getattr(v1.raw_ops, op.name)(**dict(zip(op.inputs, (x, y))))


def _ask(op: native.Op, session: Any) -> list[int]:
    tf = installed.tensorflow()
    if session is None:
        function = tf.function(lambda x, y: _marked(op, x, y), autograph=False)
        answer = function(tf.constant(_OPERAND), tf.constant(_OPERAND)).numpy()
    else:
        x, y = (tf.compat.v1.placeholder(tf.float32, _OPERAND.shape) for _ in op.inputs)
        answer = session.run(_marked(op, x, y), {x: _OPERAND, y: _OPERAND})
    return [int(word) for word in answer.view(np.uint32)]


def _ask_all() -> list[tuple[str, str, list[int]]]:
    adapter.start()
    tf = installed.tensorflow()
    found = []
    # One Session for all, because the graph engine stops when the last one closes.
    with contextlib.nullcontext() if tf.executing_eagerly() else tf.compat.v1.Session() as session:
        for semantics in RULE_SETS:
            os.environ[environment.SEMANTICS_VARIABLE] = semantics
            found += [(op.name, semantics, _ask(op, session)) for op in native.ops().values()]
    return found


def _refuse_other_chips() -> None:
    """On any other chip the graph engine says only that it found no kernel."""
    with contextlib.suppress(OSError, AttributeError):
        ask_name = ctypes.CDLL(str(cann.home() / "lib64/libacl_rt.so")).aclrtGetSocName
        ask_name.restype = ctypes.c_char_p
        name = ask_name().decode(errors="replace")
        if not name.startswith("Ascend950"):
            raise SamebitsError(
                f"This chip is an {name}, and samebits has kernels only for the Ascend 950PR and "
                "950DT."
            )


def answers() -> list[tuple[str, str, list[int]]]:
    """The op, the rule set and the words that came back, for each witness."""
    try:
        return _ask_all()
    except Exception:
        _refuse_other_chips()
        raise
