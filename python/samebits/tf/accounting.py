"""Inside an audited program: accounts for the work that tf_ops/accounting.cc does not see.

That pass sees each graph as TensorFlow sets it up. It misses a graph that was set up before the
audit began, and in some TensorFlows an eager call.
"""

from __future__ import annotations

import functools
import gc
import os
import weakref
from typing import Any, Callable, Iterable

from samebits import native
from samebits.tf import glue, graphs, installed, lines, patches, xla

_ACCOUNT = "account for the graphs and the eager calls that run"
_is_accounted: weakref.WeakSet[Any] = weakref.WeakSet()  # since the latest audit began
_earlier: weakref.WeakSet[Any] = weakref.WeakSet()  # the graphs that were there by then
# The graphs of the functions that the pass has found in order, and the ops that it looked for.
_in_order: weakref.WeakKeyDictionary[Any, set[str]] = weakref.WeakKeyDictionary()
_ops: set[str] = set()  # that audits look for now
_iterators_in_order: weakref.WeakSet[Any] = weakref.WeakSet()  # made under an audit
_UNSEEN = b"it may have run elsewhere: samebits did not see its graph set up"


def start(other_ops: Iterable[str]) -> None:
    """Call it once the kernels' audit has started. `other_ops` are those that one can watch."""
    _ops.clear()
    _ops.update(glue.taken_over())
    _ops.update(filter(_is_watched, other_ops))
    _is_accounted.clear()
    _watch()
    with patches.watching(_ACCOUNT):
        _earlier.update(lines.graphs() if glue.has_tensorflow_worked() else ())
        _account_for_iterators()


def _account_for_iterators() -> None:
    """One may run its functions at any time, and does not say which they are."""
    of_datasets = (one for one in list(_earlier) if getattr(one, "name", "").startswith("Dataset_"))
    compiled = list(filter(graphs.mentions_xla, of_datasets))
    if compiled:
        gc.collect()
        if any(one not in _iterators_in_order for one in glue.instances_of(glue.iterator_class())):
            for graph in compiled:
                _expect(graph, is_safe=False)


def _is_watched(op: str) -> bool:
    return bool(native.library().samebits_audit_watches(op.encode()))


def _expect(graph: Any, is_safe: bool) -> None:
    """`is_safe` if its nodes can run on no other kernel than ours."""
    library = native.library()
    for node in (node for node in graphs.stock_nodes_in(graph) if node.op in _ops):
        if is_safe:
            library.samebits_audit_expect(native.op_index(node.op), node.name.encode())
        else:
            library.samebits_audit_escape(native.op_index(node.op), node.name.encode(), _UNSEEN)
    if not is_safe and any(map(_is_watched, _ops)):
        library.samebits_audit_gap(b"other ops may have run unseen, in an earlier graph")


def _is_plain(graph: Any, devices: Iterable[str], config: Any) -> bool:
    """Whether it runs on the CPU's kernels alone, which we reach however early they were made."""
    kinds = {name.split(":")[-2] for name in devices}
    options = getattr(getattr(config, "graph_options", None), "optimizer_options", None)
    may_cluster = os.environ.get("TF_XLA_FLAGS") or getattr(options, "cpu_global_jit", False)
    return kinds <= {"CPU", "XLA_CPU"} and not may_cluster and not graphs.mentions_xla(graph)


@functools.lru_cache(maxsize=None)
@patches.watching(_ACCOUNT)
def _watch() -> None:
    from tensorflow.python.client.session import BaseSession
    from tensorflow.python.eager import context
    from tensorflow.python.eager.function import ConcreteFunction

    library, is_on = glue.load().library, native.library().samebits_audit_is_on

    def call(original: Any, function: Any, *arguments: Any, **options: Any) -> Any:
        graph = function.graph
        if not is_on() or graph in _is_accounted or not context.executing_eagerly():
            return original(function, *arguments, **options)
        seen, escapes = library.samebits_tf_graphs_seen(), library.samebits_tf_escapes()
        result = original(function, *arguments, **options)
        _is_accounted.add(graph)
        with patches.watching(_ACCOUNT):
            if library.samebits_tf_graphs_seen() != seen:
                _in_order[graph] = set(_ops if library.samebits_tf_escapes() == escapes else ())
            elif _in_order.get(graph, set()) >= _ops:
                _expect(graph, is_safe=True)
            else:
                plain = _is_plain(graph, context.context().devices(), context.context().config)
                _expect(graph, is_safe=plain and not xla.is_marked(function.function_def))
        return result

    def running(session_of: Callable[[Any], Any]) -> Callable[..., Any]:
        def run(original: Any, self: Any, *arguments: Any, **options: Any) -> Any:
            session = session_of(self)
            if is_on() and session.graph in _earlier and session.graph not in _is_accounted:
                _is_accounted.add(session.graph)
                with patches.watching(_ACCOUNT):
                    devices = [device.name for device in session.list_devices()]
                    _expect(session.graph, _is_plain(session.graph, devices, session._config))
            return original(self, *arguments, **options)

        return run

    def iterate(original: Any, iterator: Any, *arguments: Any, **options: Any) -> None:
        original(iterator, *arguments, **options)
        if is_on():
            _iterators_in_order.add(iterator)

    patches.wrap(glue.iterator_class(), "__init__", iterate)
    patches.wrap(ConcreteFunction, "_call_flat", call)
    patches.wrap(BaseSession, "_call_tf_sessionrun", running(lambda session: session))
    patches.wrap(BaseSession._Callable, "__call__", running(lambda call: call._session))
    _watch_eager_calls(library)


def _watch_eager_calls(library: Any) -> None:
    def run(original: Any, place: int, *arguments: Any) -> Any:
        op = arguments[place]
        if op not in _ops:
            return original(*arguments)
        before, result = library.samebits_tf_eager_calls(), original(*arguments)
        tensor = result[0] if isinstance(result, list) else result
        device = tensor.device.split(":")[-2]
        if device == "CPU":  # Each kernel there is ours, or reports to us.
            return result
        reason = f"the {device}'s own kernel ran"
        if op not in native.ops():
            if _is_watched(op) and tensor.dtype.name in ("float32", "float16", "bfloat16"):
                text = f"{reason} other ops that were to be watched"
                native.library().samebits_audit_gap(text.encode())
        elif library.samebits_tf_eager_calls() == before:
            text = f"{reason} it"
            native.library().samebits_audit_escape(native.op_index(op), op.encode(), text.encode())
        return result

    bindings = installed.eager_bindings()
    for name, place in installed.facts().op_places.items():
        setattr(bindings, name, functools.partial(run, getattr(bindings, name), place))
