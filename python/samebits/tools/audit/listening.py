"""Inside an audited program: notes where each node and each NaN comes from, and watches other ops.

The kernels call us back when something is new. Each note goes to the launcher, and to each
`auditing()` block that is open.
"""

from __future__ import annotations

import atexit
import collections
import contextlib
import ctypes
import functools
from typing import Any, Callable, Iterator

from samebits import native
from samebits.base import messages
from samebits.base.terms import CAUSES, CREATED, DTYPES, HIDDEN
from samebits.native import structs
from samebits.ops import neighbours
from samebits.tf import glue, installed, lines
from samebits.tools.audit import advice, table

_OnNode = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_int32, ctypes.c_int32)
_OnOtherOp = ctypes.CFUNCTYPE(
    None,
    ctypes.c_char_p,
    ctypes.c_char_p,
    ctypes.c_int32,
    ctypes.POINTER(structs.Input),
    ctypes.c_int32,
)
_MAX_HITS = 1000  # nodes of other ops that get a note


class Listener:
    """One audit's part in this process."""

    def __init__(self, shared: table.Table, other_ops: bool) -> None:
        self.table, self.other_ops = shared, other_ops
        self.notes: list[dict[str, Any]] = []
        self.hits: set[object] = set()


_listeners: list[Listener] = []
# The nodes that have made a NaN or an infinity out of numbers: in this step, by name, and the last
# eager one.
_makers: dict[str, str] = {}
_eager_maker: list[tuple[str, lines.Place]] = []


def start(
    shared: table.Table, other_ops: bool, samples: str = "", limit_bytes: int = 0
) -> Listener:
    """From here on, this process's calls are audited, and sampled unless `samples` is empty."""
    glue.watch_other_kernels()
    glue.watch_ops(advice.NAN_MAKERS, can_make_nan=True)
    if other_ops:
        glue.watch_ops(_conditions(), can_make_nan=False)
    lines.watch_graphs(_forget_the_step)
    lines.watch_layers()
    _listeners.append(Listener(shared, other_ops))
    _listen()
    table.attach(shared, installed.version(), samples, limit_bytes)
    return _listeners[-1]


def stop(listener: Listener) -> None:
    _listeners.remove(listener)
    _listen()
    table.detach(listener.table)


def _forget_the_step() -> None:
    _makers.clear()


def _listen() -> None:
    on_node, on_other_op = _callbacks() if _listeners else (None, None)
    native.library().samebits_audit_listen(on_node)
    glue.load().library.samebits_tf_listen(on_other_op, any(one.other_ops for one in _listeners))


@functools.lru_cache(maxsize=None)
def _callbacks() -> tuple[Any, Any]:
    def stop_listening() -> None:  # A kernel must not call into a Python that is shutting down.
        _listeners.clear()
        _listen()

    atexit.register(stop_listening)
    return _OnNode(_on_node), _OnOtherOp(_on_other_op)


def _tell(note: dict[str, Any], listeners: list[Listener]) -> None:
    messages.note(note)
    for listener in listeners:
        listener.notes.append(note)


def _described(place: lines.Place) -> dict[str, Any]:
    source = {"file": place.file, "line": place.line} if place.file else None
    return {"source": source, "code": place.code(), "layer": place.layer}


def _find(name: str) -> tuple[lines.Place, Any]:
    """The place of the kernel that is running, and its op unless it is eager or unknown."""
    eager = lines.of_eager_call()
    op = None if eager is not None else lines.running_node(name)
    return eager or (lines.Place() if op is None else lines.of_node(op)), op


def _on_node(row: bytes, node: bytes, op_index: int, cause_index: int) -> None:
    # If the line cannot be found, the finding is still reported without it.
    with contextlib.suppress(Exception):
        cause = CAUSES[cause_index] if cause_index >= 0 else None
        place, op = _find(node.decode(errors="replace"))
        names = {"node": row.decode(errors="replace"), "op": list(native.ops())[op_index]}
        fed_by = _fed_by(place, op, cause in (HIDDEN, CREATED)) if cause else None
        _tell({**names, "cause": cause, **_described(place), "fed_by": fed_by}, _listeners)


def _fed_by(place: lines.Place, op: Any, is_about_a_nan: bool) -> dict[str, Any] | None:
    """Where the NaN or the infinity began, if we saw that, or else what gave the first input."""

    def feeder(name: str, op_type: str, there: lines.Place, made_it: bool) -> dict[str, Any]:
        more = {"gradient_of": there.gradient_of, "made_it": made_it}
        return {"name": name, "op": op_type, **_described(there), **more}

    is_eager = lines.of_eager_call() is not None
    for op_type, there in _eager_maker if is_eager and is_about_a_nan else ():
        # Eager ops have no graph to follow. So the op that made the NaN is blamed only if it ran
        # for the same line of the program, as within one tape.gradient().
        if there[:2] == place[:2]:
            return feeder(op_type, op_type, there, True)
    if op is None:
        return None
    makers = [lines.running_node(name) for name in list(_makers)] if is_about_a_nan else []
    makers = [maker for maker in makers if maker is not None]
    nearest = (one for one in _upstream(op) if one in makers) if makers else iter(())
    # A value cannot be followed into another function. There, an op that made a NaN in the same
    # step is taken as the origin.
    maker = next(nearest, None) or next((one for one in makers if one.graph is not op.graph), None)
    found = maker or op.inputs[0].op
    return feeder(found.name, found.type, lines.of_node(found), maker is not None)


def _upstream(op: Any) -> Iterator[Any]:
    """The nodes that it depends on, the nearest first."""
    seen, waiting = {op}, collections.deque([op])
    while waiting:
        for before in (tensor.op for tensor in waiting.popleft().inputs):
            if before not in seen:
                seen.add(before)
                waiting.append(before)
                yield before


@functools.lru_cache(maxsize=None)
def _conditions() -> dict[str, Callable[..., Any]]:
    rows = neighbours.among([row.op for row in neighbours.NEIGHBOURS], [installed.version()])
    return {row.op: row.condition.test for row in rows if row.condition}


def _on_other_op(op_type: bytes, node: bytes, dtype: int, inputs: Any, count: int) -> None:
    op, name = op_type.decode(), node.decode(errors="replace")
    try:
        if count and op in _conditions():
            _test_inputs(op, name, DTYPES[dtype], inputs[:count])
        elif not count:
            eager = lines.of_eager_call()
            if eager is None:
                _makers[name] = op
            else:
                _eager_maker[:] = [(op, eager)]
    except Exception as error:
        messages.note_gap(f"a call of {op} could not be examined ({type(error).__name__})")


def _test_inputs(op: str, name: str, dtype: str, inputs: list[structs.Input]) -> None:
    import numpy as np  # Here, because the hook is imported before the program's own NumPy.

    from samebits.base.bits import FORMATS, element_count

    form, arrays = FORMATS[dtype], []
    for given in inputs:
        shape = given.dims[: given.rank] if given.rank else []
        data = ctypes.string_at(given.data, element_count(shape) * form.size) if given.data else b""
        arrays.append(np.frombuffer(data, form.bits).reshape(shape))
    with np.errstate(all="ignore"):
        met = _conditions()[op](*(neighbours.Operand(bits, form) for bits in arrays))
    met, *arrays = np.broadcast_arrays(met, *arrays)
    elements, listeners = int(met.sum()), [one for one in _listeners if one.other_ops]
    for listener in listeners:
        table.count_other_op(listener.table, op, elements)
    if not elements:
        return
    place = _find(name)[0]
    listeners = [
        one for one in listeners if (name, place) not in one.hits and len(one.hits) < _MAX_HITS
    ]
    for listener in listeners:
        listener.hits.add((name, place))
    if listeners:
        index = np.unravel_index(np.argmax(met), met.shape) if met.shape else ()
        names = [argument.name for argument in installed.op_definition(op).input_arg]
        # The inputs are kept as bits, because TensorFlow's threads would read a subnormal number as
        # zero.
        bits = {key: int(array[index]) for key, array in zip(names, arrays)}
        example = {"dtype": dtype, "index": str(list(map(int, index))), "inputs": bits}
        where = {**_described(place), "gradient_of": place.gradient_of}
        _tell({"hit": name, "op": op, **where, **example}, listeners)
