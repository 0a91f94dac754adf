"""Notices functions with jit_compile=True that hold one of our ops: XLA calls no registered kernel.

Automatic clustering is noticed by tf_ops/xla_watch.cc.
"""

from __future__ import annotations

import functools
import warnings
from typing import Any, Container

from samebits.runtime import counters, installed, native, run_folder
from samebits.takeover.graphs import StockNode, stock_nodes_in


def warning(op: str) -> str:
    return (
        f"XLA compiled {op} away, so those nodes did not run on our kernel and may have other "
        "bits. Set jit_compile=False, and leave automatic clustering off."
    )


def _must_compile(definition: Any) -> bool:
    return "_XlaMustCompile" in definition.attr and definition.attr["_XlaMustCompile"].b


def _compiled_nodes(function: Any) -> list[StockNode]:
    """Of the function, or of those that it calls."""
    if _must_compile(function.function_def):
        return stock_nodes_in(function.graph)
    called = [one for one in function.graph._functions.values() if _must_compile(one.definition)]
    return [node for one in called if one.graph for node in stock_nodes_in(one.graph)]


def watch_calls(ops: Container[str]) -> None:
    """A call, and not the trace, because a function may have been traced before an audit began.
    `ops` are those taken over, and may grow."""
    if installed.is_tensorflow_1():
        return
    from tensorflow.python.eager.function import ConcreteFunction

    call = ConcreteFunction._call_flat

    @functools.wraps(call)
    def look_and_call(function: Any, *arguments: Any, **options: Any) -> Any:
        if not hasattr(function, "_samebits_compiled"):
            function._samebits_compiled = _compiled_nodes(function)
            function._samebits_warned = set()
        for op, node, _ in (one for one in function._samebits_compiled if one.op in ops):
            native.library().samebits_audit_escape(native.op_index(op), node.encode(), b"XLA")
            if (op, node) not in function._samebits_warned:
                function._samebits_warned.add((op, node))
                counters.add(op, counters.COMPILED_BY_XLA)
                if run_folder.current() is None:  # or else the exit report says it
                    warnings.warn(f"samebits: {warning(op)}", RuntimeWarning, stacklevel=2)
        return call(function, *arguments, **options)

    ConcreteFunction._call_flat = look_and_call
