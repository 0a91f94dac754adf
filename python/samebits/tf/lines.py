"""Finds the user's own line behind a node or an eager call, and the node behind a kernel's name."""

from __future__ import annotations

import contextlib
import functools
import inspect
import linecache
import os
import re
import sys
import threading
import weakref
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, Callable, Iterator, NamedTuple

from samebits.base.settings import PACKAGE
from samebits.tf import forward_places, glue, installed, patches, xla

# The base class of all layers, in each kind of Keras.
LAYER_CLASSES = {
    "keras.src.ops.operation": "Operation",
    "keras.src.engine.base_layer": "Layer",
    "keras.engine.base_layer": "Layer",
    "keras.engine.base_layer_v1": "Layer",
    "tf_keras.src.engine.base_layer": "Layer",
    "tensorflow.python.keras.engine.base_layer": "Layer",
}
_FIND = "find the lines of the program's nodes"
_INSTALLED = re.compile(
    rf"{re.escape(os.path.dirname(os.__file__))}/|{re.escape(str(PACKAGE))}/|.*/(site|dist)-packages/|<frozen"
)
_FRAMEWORKS = ("tensorflow", "tensorflow_core", "tensorflow_estimator", "keras", "tf_keras")
_CONVERTED = re.compile(r".*/(__autograph_generated_file|tmp)\w{8}\.py$")
_BRANCH = re.compile(r"(then|else|body|cond)/_\d+/")
_FUNCTION_ATTRIBUTES = {
    "then": "then_branch",
    "else": "else_branch",
    "body": "body",
    "cond": "cond",
}
# What a frame can be.
_USER, _AUTOGRAPH, _GRADIENT, _LAYER, _LOADING, _TRACING, _LIBRARY = range(7)


class Place(NamedTuple):
    file: str | None = None
    line: int = 0
    layer: str | None = None
    # For a node of a gradient: the type of the forward op. The other fields then describe that op.
    gradient_of: str | None = None
    # Whether the line only called a library's tf.function, which other lines may call later.
    is_a_first_call: bool = False

    def code(self) -> str | None:
        return linecache.getline(self.file or "", self.line).strip()[:200] or None


class EagerCall(NamedTuple):
    op: str
    place: Place


_places: weakref.WeakKeyDictionary[Any, dict[str, Place]] = weakref.WeakKeyDictionary()
_layers: weakref.WeakKeyDictionary[Any, Place] = weakref.WeakKeyDictionary()
# By the file of the copy. An inner function, such as a custom gradient, may run after its call.
_source_maps: dict[str, Any] = {}
_layer_classes: list[type] = []
_running: list[Any] = []  # the graphs that Python is waiting for
_callers: dict[Any, int] = {}  # the thread that runs each of those
threads_in_an_eager_op: set[int] = set()


@functools.lru_cache(maxsize=None)
@patches.watching(_FIND)
def watch_graphs(catch_up: Callable[[], None]) -> None:
    """From here on, each new node gets its place. Calls that round a function or a Session."""
    from tensorflow.python.client.session import BaseSession
    from tensorflow.python.eager.function import ConcreteFunction
    from tensorflow.python.framework.ops import Graph

    def create(original: Any, graph: Any, *arguments: Any, **options: Any) -> Any:
        op = original(graph, *arguments, **options)
        # Failing to find a line must never break the user's program.
        with contextlib.suppress(Exception):
            _places.setdefault(graph, {})[op.name] = _place_of(sys._getframe(), in_a_graph=True)
        return op

    def running(graph_of: Callable[[Any], Any]) -> Callable[..., Any]:
        def run(original: Any, self: Any, *arguments: Any, **options: Any) -> Any:
            if not _running:
                catch_up()
            graph = graph_of(self)
            _running.append(graph)
            _callers[graph] = threading.get_ident()
            try:
                return original(self, *arguments, **options)
            finally:
                try:
                    catch_up()
                finally:
                    _running.remove(graph)
                    _callers.pop(graph, None)

        return run

    patches.wrap(Graph, "_create_op_internal", create)
    patches.wrap(ConcreteFunction, "_call_flat", running(lambda function: function.graph))
    for name in ("_call_tf_sessionrun", "_call_tf_sessionprun"):
        patches.wrap(BaseSession, name, running(lambda session: session.graph))
    patches.wrap(BaseSession._Callable, "__call__", running(lambda call: call._session.graph))


@functools.lru_cache(maxsize=None)
@patches.watching(_FIND)
def watch_eager_ops(catch_up: Callable[[str | None], None], is_on: Callable[[], int]) -> None:
    """Calls that with None before each, and with the op after it."""
    bindings = installed.eager_bindings()

    def run(original: Any, place: int, *arguments: Any) -> Any:
        catch_up(None)
        threads_in_an_eager_op.add(threading.get_ident())
        op = arguments[place]
        op = op.decode() if isinstance(op, bytes) else op
        is_an_op = not op.startswith("__")  # The name of a function starts so.
        try:
            results = original(*arguments)
        finally:
            threads_in_an_eager_op.discard(threading.get_ident())
            catch_up(op if is_an_op else None)
        if is_an_op and not bindings.TFE_Py_TapeSetIsEmpty() and is_on():
            with contextlib.suppress(Exception):
                forward_places.note(op, arguments, results, of_eager_call(op).place)
        return results

    for name, place in installed.facts().op_places.items():
        setattr(bindings, name, functools.partial(run, getattr(bindings, name), place))


@patches.watching(_FIND)
def watch_layers() -> None:
    """Of each Keras imported so far. A layer makes its nodes long after the user's line made it."""

    def construct(original: Any, layer: Any, *arguments: Any, **options: Any) -> None:
        original(layer, *arguments, **options)
        with contextlib.suppress(Exception):
            _layers[layer] = _place_of(sys._getframe(), in_a_graph=False, making=type(layer))

    for module, name in LAYER_CLASSES.items():
        kind = getattr(sys.modules.get(module), name, None)
        if kind is not None and kind not in _layer_classes:
            _layer_classes.append(kind)
            # The wrapper must keep this signature, because Keras reads it to save a layer.
            signature = inspect.signature(kind.__init__)
            patches.wrap(kind, "__init__", construct).__signature__ = signature


def graphs() -> list[Any]:
    """All that are alive, once `watch_graphs` has been called."""
    _add_earlier_graphs()
    return list(_places)


@functools.lru_cache(maxsize=None)
def _add_earlier_graphs() -> None:
    for graph in glue.instances_of(installed.tensorflow().Graph):
        _places.setdefault(graph, {})


def of_eager_call(op: str) -> EagerCall:
    """Of the op that this thread has just run."""
    return EagerCall(op, _place_of(sys._getframe(), in_a_graph=False))


def of_the_call(graph: Any) -> Place:
    """The line that has called this function, or the only one that is running."""
    callers = dict(_callers)
    threads = {callers[graph]} if graph in callers else set(callers.values())
    frame = sys._current_frames().get(threads.pop()) if len(threads) == 1 else None
    return _place_of(frame, in_a_graph=False) if frame else Place()


def is_captured(op: Any) -> bool:
    """Whether it stands in a function for a tensor from outside."""
    return any(tensor.op is op for tensor in getattr(op.graph, "internal_captures", ()))


def of_node(op: Any) -> Place:
    return _places.get(op.graph, {}).get(op.name, Place())


def of_source(op: Any) -> Place:
    """For a node that has just run."""
    place = of_node(op)
    if not place.is_a_first_call or "Dataset_" in getattr(op.graph, "name", ""):
        return place
    nodes = (one for graph in running_graphs() for one in graph.get_operations())
    calls = [
        one
        for one in (() if is_running(op.graph) else nodes)
        if one.type.endswith("PartitionedCall")
        and any(called_graph(one, "f", root) is op.graph for root in _running)
    ]
    if len(calls) == 1:  # Another function has called it, and from only one line.
        call = of_source(calls[0])
        return place._replace(file=call.file, line=call.line)
    call, frames = of_the_call(op.graph), _stack(sys._getframe())
    # A tape does not say which forward call a function's gradient belongs to.
    if not call.gradient_of and any(one.f_code.co_name == "imperative_grad" for one in frames):
        call = Place()
    return place._replace(file=call.file, line=call.line)


def named(graph: Any, name: str) -> str:
    """The user's "file:line" that made the node of that name, or else the one that is running."""
    graphs = [graph, *map(_graph_of, graph._functions.values())] if graph is not None else []
    parts = name.split("/")
    # Inlining puts a prefix before a name, and samebits puts a suffix after it.
    names = ["/".join(parts[start:]) for start in range(len(parts))] + ["/".join(parts[:-1])]
    known = [one._nodes_by_name for one in graphs if one is not None]
    op = next((nodes[one] for one in names for nodes in known if one in nodes), None)
    frames = [(frame[0], frame[1]) for frame in op.traceback] if op is not None else []
    for file, line in reversed(frames):
        if _is_the_users(file) and not _CONVERTED.match(file):
            return f"{os.path.abspath(file)}:{line}"
    place = _place_of(sys._getframe(), in_a_graph=False)
    return f"{place.file}:{place.line}" if place.file else "a line that samebits cannot tell"


def is_running(graph: Any) -> bool:
    """Whether Python itself has called it."""
    return graph in _running


def is_passed_by_python(name: str) -> bool:
    return any(one.op.name == name for graph in _running for one in getattr(graph, "inputs", ()))


def called_graph(op: Any, attribute: str, outermost: Any) -> Any:
    """That of the function which the op names there, or None."""
    return _graph_of(outermost._functions.get(op.node_def.attr[attribute].func.name))


def running_graphs() -> list[Any]:
    """With those of the functions that they call."""
    called = (_graph_of(function) for graph in _running for function in graph._functions.values())
    return [graph for graph in dict.fromkeys([*_running, *called]) if graph is not None]


def running_node(name: str) -> Any:
    """The op that a kernel of this name runs, or None if it is unknown or could be one of several.

    TensorFlow puts a prefix before the names in a function that it inlines.
    """
    for own in dict.fromkeys([name, re.sub(f"^{xla.CALL}/", "", name)]):
        exact = {_inlined_node(graph, own, graph) for graph in _running} - {None}
        if len(exact) == 1:
            return exact.pop()
    called = set(running_graphs()).difference(_running)
    # A dataset's functions are not in the graph that reads from it.
    graphs = [
        graph
        for graph in list(_places)
        if graph in called or "Dataset_" in getattr(graph, "name", "")
    ]
    parts = name.split("/")
    for ending in ("/".join(parts[start:]) for start in range(len(parts))):
        for group in (_running if ending == name else [], graphs, _running):
            ops = [
                one.get_operation_by_name(ending) for one in group if ending in _places.get(one, ())
            ]
            if ops:
                return ops[0] if len(set(map(of_node, ops))) == 1 else None
    return None


def _inlined_node(graph: Any, name: str, outermost: Any) -> Any:
    """Follows the prefixes of a name, each of which is a node that calls a function."""
    known = _places.get(graph, {}) if graph is not None else {}
    if name in known:
        return graph.get_operation_by_name(name)
    for slash in (one for one in re.finditer("/", name) if name[: one.start()] in known):
        attributes = graph.get_operation_by_name(name[: slash.start()]).node_def.attr
        branch = _BRANCH.match(name, slash.end())
        attribute = _FUNCTION_ATTRIBUTES[branch.group(1)] if branch else "f"
        if attribute in attributes:
            function = outermost._functions.get(attributes[attribute].func.name)
            return _inlined_node(_graph_of(function), name[(branch or slash).end() :], outermost)
    return None


def _graph_of(function: Any) -> Any:
    return getattr(function, installed.facts().function_graph, None)


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


@functools.lru_cache(maxsize=None)
def _is_the_users(file: str) -> bool:
    """A framework is imported by the time that its code runs, wherever it is installed."""
    starts = (
        vars(sys.modules[name]).get("__file__") for name in _FRAMEWORKS if name in sys.modules
    )
    folders = [f"{Path(str(one)).parent}/" for one in starts if str(one).endswith("/__init__.py")]
    return not (_INSTALLED.match(file) or file.startswith(tuple(folders)))


@functools.lru_cache(maxsize=None)
def _kind_of(code: CodeType) -> int:
    file, name = code.co_filename, code.co_name
    if _CONVERTED.match(file):
        return _AUTOGRAPH
    if _is_the_users(file) and not name.startswith("samebits_"):
        return _USER
    if name.endswith("Grad") and code.co_varnames[:1] == ("op",):
        return _GRADIENT
    if name == "_gradient_function" and "mock_op" in code.co_varnames:  # as a tape calls each
        return _GRADIENT
    if name in ("_create_concrete_function", "_create_graph_function"):
        return _TRACING
    if re.search("/(saving|saved_model)/", file):
        return _LOADING
    return _LAYER if name == "__call__" and "keras" in file else _LIBRARY


def _place_of(start: FrameType, in_a_graph: bool, making: Any = None) -> Place:
    """The innermost line of the user's, or that which made the innermost layer.

    It passes over the constructors of a class of layer that it is `making`. It never reads the
    locals of a user's frame, because Python would then keep their values alive.
    """
    found = Place()
    constructors = [vars(kind).get("__init__") for kind in getattr(making, "__mro__", ())]
    passed_over = [getattr(inspect.unwrap(one), "__code__", None) for one in constructors if one]
    for frame in _stack(start):
        kind = _kind_of(frame.f_code)
        if kind == _LAYER and isinstance(frame.f_locals.get("self"), tuple(_layer_classes)):
            layer = frame.f_locals["self"]
            made = found if found.file else _layers.get(layer, Place())
            return made._replace(layer=layer.name)
        if found.file:
            continue  # The line is known. The outer frames are searched only for a layer's name.
        if kind == _LOADING:
            break
        if kind == _TRACING:
            found = found._replace(is_a_first_call=in_a_graph)
        if kind == _GRADIENT:
            forward = frame.f_locals.get("mock_op") or frame.f_locals["op"]
            place = _of_forward(forward) if in_a_graph else forward_places.of(forward)
            return (place or Place())._replace(gradient_of=forward.type)
        elif frame.f_code in passed_over:
            passed_over.remove(frame.f_code)
        elif kind in (_USER, _AUTOGRAPH):
            file, line = (
                _as_written(frame)
                if kind == _AUTOGRAPH
                else (frame.f_code.co_filename, frame.f_lineno)
            )
            if file and _is_the_users(file):
                file = file if file.startswith("<") else os.path.abspath(file)
                found = found._replace(file=file, line=line)
    return found


def _as_written(frame: FrameType) -> tuple[str | None, int]:
    """AutoGraph runs a converted copy of a function, and keeps a map back to the original."""
    file = frame.f_code.co_filename
    for outer in () if file in _source_maps else _stack(frame):
        if outer.f_code.co_name == "converted_call":
            source_map = getattr(outer.f_locals.get("converted_f"), "ag_source_map", {})
            _source_maps.update({copy: source_map for copy, _ in list(source_map)[:1]})
    origin = _source_maps.get(file, {}).get((file, frame.f_lineno))
    return (None, 0) if origin is None else (origin.loc.filename, origin.loc.lineno)


def _of_forward(op: Any) -> Place:
    """A tape gives a gradient no op, but only those of its inputs and outputs that are needed."""
    if hasattr(op, "graph"):
        if op.name in _places.get(op.graph, ()) or not hasattr(op.graph, "name"):
            return of_node(op)
        # For its gradient, TensorFlow may have built a branch again, under the same names.
        namesakes = (one for one in list(_places) if getattr(one, "name", None) == op.graph.name)
        found = {_places[one][op.name] for one in namesakes if op.name in _places[one]}
        return found.pop() if len(found) == 1 else Place()

    def in_a_graph(tensors: Any) -> list[Any]:
        return [tensor for tensor in tensors or () if hasattr(tensor, "op")]

    outputs, inputs = in_a_graph(op.outputs), in_a_graph(op.inputs)
    if outputs:
        return of_node(outputs[0].op)
    users = [user for user in inputs[0].consumers() if user.type == op.type] if inputs else []
    places = {
        of_node(user) for user in users if all(any(x is y for y in user.inputs) for x in inputs)
    }
    return places.pop() if len(places) == 1 else Place()
