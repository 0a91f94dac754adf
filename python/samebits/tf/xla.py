"""Switches XLA off, or else says which nodes of our ops it compiles, where no kernel runs.

tf_ops/xla_switch.cc does the switching, as TensorFlow sets a graph up. A function that is itself
compiled has no such graph, and one that has run before has been set up already. So a new function
that only calls it runs in its place. Nothing that the program holds or saves is changed.
"""

from __future__ import annotations

import ctypes
import functools
import warnings
from typing import Any, Container, Hashable

from samebits.base import settings
from samebits.native import counters
from samebits.tf import installed, patches
from samebits.tf.graph_defs import new_node, reach

SWITCHED_OFF = (
    "XLA was switched off round these ops, as on the 950, so other ops may round differently."
)
CALL = "xla"  # The node that calls a function in its place, and so a prefix of its nodes' names.
_SEE = "see which functions XLA compiles"
_reasons: set[Hashable] = set()  # to have it off
_callers: set[str] = set()
_warned: set[tuple[str, str | bytes]] = set()


def warning(op: str) -> str:
    return (
        f"XLA compiled {op} away, so those nodes had XLA's rules and did not run on our kernel. "
        "With --semantics, samebits switches XLA off wherever the program can run without it."
    )


def switch(glue: ctypes.CDLL, reason: Hashable, off: bool) -> None:
    """XLA is off while there is any reason for that."""
    (_reasons.add if off else _reasons.discard)(reason)
    glue.samebits_tf_switch_xla_off(bool(_reasons))


def is_off() -> bool:
    return bool(_reasons)


def is_marked(definition: Any) -> bool:
    """Whether a function or a node asks for XLA."""
    marks = definition.attr
    return any(mark in marks and marks[mark].b for mark in ("_XlaMustCompile", "_XlaCompile"))


@patches.watching(_SEE)
def watch_calls(ops: Container[str]) -> None:
    """`ops` are those taken over, and may grow."""
    if not installed.facts().has_jit_compile:
        return
    from tensorflow.python import pywrap_tfe

    def execute(original: Any, handle: Any, device: str, name: Any, *others: Any) -> Any:
        compiled = _compiled_in(name)
        if compiled is not None and _reasons:
            name = _caller_of(name)
        elif compiled:
            _warn_of([op for op in compiled if op in ops], name)
        return original(handle, device, name, *others)

    def remove(original: Any, handle: Any, name: Any) -> None:
        original(handle, name)
        if _caller_name(name) in _callers:
            _callers.remove(_caller_name(name))
            original(handle, _caller_name(name))

    pywrap_tfe.TFE_Py_Execute = functools.partial(execute, pywrap_tfe.TFE_Py_Execute)
    patches.wrap(pywrap_tfe, "TFE_ContextRemoveFunction", remove)


def in_place_of(name: str) -> str:
    """The op or the function that runs when the program calls that one."""
    return _caller_of(name) if _reasons and _compiled_in(name) is not None else name


def _context() -> Any:
    from tensorflow.python.eager import context

    return context.context()


@functools.lru_cache(maxsize=4096)
def _compiled_in(name: str | bytes) -> set[str] | None:
    """The ops that XLA compiles in that function and in those that it calls, or None if there is
    no use of XLA there."""
    ops: dict[str, set[str]] = {}
    marked: set[str] = set()

    @functools.lru_cache(maxsize=None)
    def callees(function: str) -> set[str]:
        definition = _context().get_function_def(function)
        nodes = definition.node_def
        ops[function] = {node.op for node in nodes}
        marked.update([function] * is_marked(definition))
        values = (value for node in nodes for value in node.attr.values())
        names = {one.name for value in values for one in (value.func, *value.list.func)}
        return set(filter(_context().has_function, (names | ops[function]) - {""}))

    with patches.watching(_SEE):
        reach(filter(_context().has_function, [_text(name)]), callees)
    return {op for one in reach(marked, callees) for op in ops[one]} if marked else None


def _text(name: str | bytes) -> str:
    return name.decode() if isinstance(name, bytes) else name


def _caller_name(name: str | bytes) -> str:
    return f"samebits_calling_{_text(name)}"


def _caller_of(name: str | bytes) -> str:
    context, caller = _context(), _caller_name(name)
    if not context.has_function(caller):
        called = context.get_function_def(_text(name))
        signature, definition = called.signature, type(called)(signature=called.signature)
        definition.signature.name, definition.signature.control_output[:] = caller, [CALL]
        definition.signature.is_stateful = True
        definition.control_ret[CALL] = CALL
        definition.resource_arg_unique_id.update(called.resource_arg_unique_id)
        for index, marks in called.arg_attr.items():
            definition.arg_attr[index].CopyFrom(marks)
        for index, output in enumerate(signature.output_arg):
            definition.ret[output.name] = f"{CALL}:output:{index}"
        call = new_node(
            CALL,
            "StatefulPartitionedCall",
            [one.name for one in signature.input_arg],
            f={"func": {"name": signature.name}},
            Tin={"list": {"type": [one.type for one in signature.input_arg]}},
            Tout={"list": {"type": [one.type for one in signature.output_arg]}},
            _XlaMustCompile={"b": is_marked(called)},
        )
        definition.node_def.extend([call])
        context.add_function_def(definition)
        _callers.add(caller)
    return caller


def _warn_of(ops: list[str], function: str | bytes) -> None:
    for op in (op for op in ops if (op, function) not in _warned):
        _warned.add((op, function))
        counters.of_this_process().add(op, counters.COMPILED_BY_XLA)
        if not settings.current().run_folder:  # or else the exit report says it
            warnings.warn(f"samebits: {warning(op)}", RuntimeWarning, stacklevel=3)
