"""Which nodes and variables are known to be right on the NPU. For any other, it says why."""

from __future__ import annotations

import re
from typing import Any, Container, NamedTuple

from samebits import native
from samebits.routes.adapter.unported import branches
from samebits.tf import installed, xla
from samebits.tf.graph_defs import Graph

FLOATS = ("float32", "float16", "bfloat16", "float64")
ASSIGNS = ("Assign", "AssignVariableOp")
READERS = ("ReadVariableOp", "ResourceGather", "ResourceGatherNd")
# The host can answer these itself, because a variable has its value before it moves to the NPU.
IS_INITIALIZED = ("IsVariableInitialized", "VarIsInitializedOp")
QUESTIONS = (*IS_INITIALIZED, "VariableShape")
_WRITERS = re.compile(
    r"Assign(Add|Sub)?(VariableOp)?|(Resource)?((Sparse)?Apply\w+|"
    r"Scatter(Nd)?(Add|Sub|Mul|Div|Min|Max|Update))"
)
_OF_VARIABLES = (*FLOATS, "int32", "int64")
_NUMBERS = (*_OF_VARIABLES, "bool", "uint8", "int8", "int16")
_BLOCKS = ("If", "StatelessIf", "While", "StatelessWhile")
_DRAWS = ("RandomUniform", "RandomUniformInt", "RandomStandardNormal", "TruncatedNormal")
# The graph engine drops an Assert, and turns any other error into an InternalError.
CHECKS = ("Assert", "CheckNumerics", "CheckNumericsV2", "EnsureShape", "Placeholder")

# Of the obstacles in one function, these say the most. Texts and lists come along with them.
_FIRST = (*CHECKS, "IteratorGetNext")

# Each continues a sentence that begins with the op. What follows the bar says what to change.
_OLD_COND = (
    "is of a cond in a Session, which the NPU may skip|"
    "feed its flag through a placeholder, use tf.where, or fix the loss scale if it is a scaler's"
)
_OLD_LOOP = (
    "is of a while_loop in a Session, which the NPU may get wrong|"
    "unroll the loop, as static_rnn and Keras's unroll=True do"
)
_HOLDS = "holds a variable, which the NPU may copy|{}"
_RAISES = "must raise TensorFlow's own error, and the NPU cannot|remove the check if it is yours"
_SEEDED = "is seeded, and the NPU may draw other numbers|give it no seed, and set no global one"
_LACKING = "is not among CANN's ops|{}"
_IN_ITS_PLACE = {
    "Apply": "use another optimizer, such as Adam",
    "PyFunc": "compute that with TensorFlow's ops, or before the step",
    "Iterator": "take the batch before the call, and pass it in",
    "Dataset": "loop over the dataset in Python, and keep variables out of it",
}
_HAS_STATE = "has a state or an effect that the NPU is not known to keep|move it out of the step"
_SLICES = "writes a slice, which the NPU is not known to keep|assign all of it, or use a scatter"
_TYPED = "works on tensors of type {}, which stay on the host|move it out of the step"
_RESHAPES = "may change the shape of a variable, and the NPU cannot|set validate_shape=True"
_MARKED = "is marked _without_npu_compile|remove the mark"
_COMPILED = "is compiled by XLA, which the NPU lacks|run with --ops all --semantics xla"
_INSIDE = "{}. It is inside a {}, which stays on one side as a whole|{}"
_WITHOUT = {
    "cond": "use tf.where in place of the cond, or a fixed loss scale if it is a loss scaler's",
    "loop": "unroll the loop, as Keras's unroll=True does, or run it in Python",
    "loop of steps": "run each step from a Python loop, as with steps_per_execution=1",
    "function": "move it out of that function",
}
UNFIT = "has no fixed shape, and the NPU needs one|give it a shape"
SHARED = "has a variable on each side|initialize all the variables of an optimizer before it runs"


class Obstacle(NamedTuple):
    node: str
    op: str  # of that node, or of one in its functions
    cause: str


def is_ours(node: Any) -> bool:
    return any(node.op in (op, native.own_name(op)) for op in native.ops())


def is_writer(node: Any) -> bool:
    return bool(_WRITERS.fullmatch(node.op))


def uses_variables(node: Any) -> bool:
    return node.op in READERS or is_writer(node)


def is_update(node: Any) -> bool:
    """Whether it is an optimizer's, or may be a step by hand. This decides only a message."""
    return is_writer(node) and ("Apply" in node.op or "Sub" in node.op)


def is_gradient(node: Any) -> bool:
    return not is_writer(node) and (node.op.endswith("Grad") or "gradient" in node.name)


def is_training(node: Any) -> bool:
    return is_update(node) or is_gradient(node)


def is_seeded(node: Any) -> bool:
    seeds = [node.attr[name].i for name in ("seed", "seed2") if name in node.attr]
    return any(seeds) or (node.op.startswith("Stateless") and not node.op.endswith(("If", "While")))


def is_compiled(function: Any) -> bool:
    """Takes a FunctionDef or None. XLA's results are not those of the function's nodes."""
    return bool(function and xla.is_marked(function))


def may_move(variable: Any) -> bool:
    """The NPU sets a variable's memory aside once. A counter costs less where the program is."""
    dtype = installed.tensorflow().as_dtype(variable.attr["dtype"].type)
    smallest = 1 if is_float(variable) else 2
    fits = dtype.name in _OF_VARIABLES and size(variable) >= smallest * dtype.size
    return fits and not variable.input


def is_float(variable: Any) -> bool:
    return installed.tensorflow().as_dtype(variable.attr["dtype"].type).name in FLOATS


def has_shape(variable: Any) -> bool:
    return bool(installed.tensorflow().TensorShape(variable.attr["shape"].shape).is_fully_defined())


def size(variable: Any) -> int:
    """In bytes, or 0 if its shape is unknown."""
    tf = installed.tensorflow()
    elements = tf.TensorShape(variable.attr["shape"].shape).num_elements() or 0
    return int(elements * tf.as_dtype(variable.attr["dtype"].type).size)


def obstacles(graph: Graph, supported: Container[str]) -> dict[str, Obstacle]:
    """By the name of each node that must stay on the host, wherever its variables are."""
    found = {
        name: Obstacle(by.name, by.op, _of_old_control_flow(by))
        for name, by in branches.enclosed(graph).items()
    }
    for node in (node for node in graph if node.name not in found):
        op, cause = node.op, _cause(graph, node, supported)
        if cause != _HOLDS.format(_WITHOUT["cond"]):
            op, cause = _cause_inside(graph, node, supported) or (op, cause)
        if is_compiled(graph.function(node.attr["f"].func.name if "f" in node.attr else node.op)):
            op, cause = "A tf.function", _COMPILED
        elif xla.is_marked(node) and not xla.is_off():
            cause = _COMPILED
        if cause:
            found[node.name] = Obstacle(node.name, op, cause)
    return found


def _cause_inside(graph: Graph, node: Any, supported: Container[str]) -> tuple[str, str] | None:
    """An op in the node's functions, and its cause. That tells the user more than the node does."""
    inner = [] if "Dataset" in node.op else graph.within(node)[1:]
    kind = "cond" if node.op.endswith(("If", "Case")) else "function"
    if any(one.op.endswith("While") for one in (node, *inner)):
        kind = "loop of steps" if any("Iterator" in one.op for one in inner) else "loop"
    for one in sorted(inner, key=lambda one: (one.op not in _FIRST, one.op in ("Const", *_BLOCKS))):
        cause = _cause(graph, one, supported)
        if cause:
            what, _, change = cause.partition("|")
            keeps_advice = one.op in CHECKS or is_seeded(one)
            return one.op, _INSIDE.format(what, kind, change if keeps_advice else _WITHOUT[kind])
    return None


def _of_old_control_flow(node: Any) -> str:
    return _OLD_COND if node.op.endswith(("Switch", "Merge")) else _OLD_LOOP


def _cause(graph: Graph, node: Any, supported: Container[str]) -> str | None:
    if node.op in branches.OPS:
        return _of_old_control_flow(node)
    if "_without_npu_compile" in node.attr:
        return _MARKED
    if node.op in CHECKS:
        return _RAISES
    if is_seeded(node):
        return _SEEDED
    # Grappler joins a chain of unary ops into one, which the adapter splits again.
    ops = [op.decode() for op in node.attr["op_names"].list.s] if "op_names" in node.attr else []
    if graph.function(node.op) or not all(op in supported for op in ops or [node.op]):
        changes = (change for kind, change in _IN_ITS_PLACE.items() if kind in node.op)
        return _LACKING.format(next(changes, "use another op"))
    slots = graph.inputs(node) + graph.outputs(node)
    if node.op in _BLOCKS:
        if any(slot.is_reference for slot in slots):
            return _HOLDS.format(_WITHOUT["cond" if node.op.endswith("If") else "loop"])
    elif uses_variables(node):
        slots = [slot for slot in slots if not slot.is_reference]
    elif (
        (graph.definition(node).is_stateful and node.op not in _DRAWS)
        or node.op.startswith("Inplace")
        or len(graph.within(node)) > 1
        or any(slot.is_reference for slot in slots)
    ):
        return _SLICES if node.op.endswith("StridedSliceAssign") else _HAS_STATE
    for slot in slots:
        if slot.dtype.name not in _NUMBERS:
            return _TYPED.format(slot.dtype.name)
    if "validate_shape" in node.attr and node.op == "Assign" and not node.attr["validate_shape"].b:
        return _RESHAPES
    return None
