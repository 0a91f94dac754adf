"""Loads the glue (tf_ops/) into TensorFlow, and has it put our kernels behind TensorFlow's ops."""

from __future__ import annotations

import ctypes
import functools
import gc
from typing import Any, Callable, Iterable, NamedTuple

from samebits import native
from samebits.base import messages
from samebits.base.errors import SamebitsError
from samebits.base.screen import listed
from samebits.base.terms import CANN, OWN_RULES, RULE_SETS, XLA
from samebits.native import counters, libraries
from samebits.tf import graphs, installed, patches, xla

# f(x, y, semantics, name=None) emits one of our own ops.
Emitter = Callable[..., Any]

_taken: set[str] = set()
_chosen: set[str] = set()  # The others are taken over only for an audit, and keep their own rules.
_semantics = [OWN_RULES]
_other_ops: set[str] = set()
_watched: set[str] | None = None  # once an audit wants to hear of other kernels


class Glue(NamedTuple):
    library: ctypes.CDLL
    emitters: dict[str, Emitter]  # by TensorFlow's name for the op


@functools.lru_cache(maxsize=None)
def load() -> Glue:
    """Builds it if need be. Raises SamebitsError if it cannot be built or loaded."""
    tf, facts = installed.tensorflow(), installed.facts()
    native.library()
    # The real path, because loading one library under two names would register its ops twice.
    path = libraries.glue_library(tf).resolve()
    try:
        module = tf.load_op_library(str(path))
    except tf.errors.OpError as error:
        raise SamebitsError(
            f"TensorFlow {facts.version} cannot load {path}: {error.message}. "
            f"samebits supports TensorFlow {installed.TESTED}."
        ) from error
    library = native.load(path)
    for counter in ("graphs_seen", "escapes", "eager_calls"):
        getattr(library, f"samebits_tf_{counter}").restype = ctypes.c_uint64
    library.samebits_tf_set_counters(counters.of_this_process().cells)
    library.samebits_tf_set_priority_works(facts.honours_kernel_priority)
    names = {op: native.snake_case(native.own_name(op)) for op in native.ops()}
    return Glue(library, {op: getattr(module, name) for op, name in names.items()})


def take_over(semantics: str, ops: Iterable[str]) -> None:
    """Later calls change the rules, and add ops. Raises SamebitsError if it comes too late."""
    library, wanted = load().library, set(ops)
    if wanted - _chosen and semantics in (CANN, XLA):
        # TensorFlow has computed the nodes with constant inputs already, under its own rules.
        _refuse_if_too_late(native.in_order(wanted - _chosen))
        _drop_cached_functions()
    _chosen.update(wanted)
    rules = RULE_SETS.index(semantics) if semantics else -1
    library.samebits_tf_set_semantics(native.op_mask(_chosen), rules)
    _semantics[0] = semantics
    xla.switch(library, "rules were chosen", off=bool(semantics))
    take_over_to_look(wanted)


def take_over_to_look(ops: Iterable[str]) -> None:
    """It changes no op's rules."""
    new = native.in_order(set(ops) - _taken)
    load().library.samebits_tf_choose(native.op_mask([*_taken, *new]))
    if not _taken:
        xla.watch_calls(_taken)
    for op in new:
        if not _replacing().samebits_tf_take_over(native.op_index(op)):
            raise SamebitsError(
                f"Cannot replace the kernels that TensorFlow has made for {op}. Call enable() "
                "before any other TensorFlow work, or start the program with `samebits run`."
            )
        _taken.add(op)
    if _watched is not None:
        watch_other_kernels()


def taken_over() -> list[str]:
    return native.in_order(_taken)


def chosen() -> list[str]:
    return native.in_order(_chosen)


def semantics() -> str:
    """The rule set of the chosen ops."""
    return _semantics[0]


def watch_other_kernels() -> None:
    """From here on, an audit hears of the nodes of the ops taken over that have a type we lack."""
    global _watched
    new, _watched = _taken - (_watched or set()), set(_taken)
    for op in new:
        _replacing().samebits_tf_watch_other_kernels(native.op_index(op))


def watch_ops(ops: Iterable[str]) -> None:
    """Has tf_ops/kernel_watch.cc look on as TensorFlow's own kernels for these ops run."""
    new = [op for op in ops if op not in _other_ops]
    _other_ops.update(new)
    for op in new:
        if not _replacing().samebits_tf_watch_op(op.encode()):
            messages.note_gap(f"samebits could not watch TensorFlow's {op}")


def _replacing() -> ctypes.CDLL:
    """The glue, which now knows whether it must reach kernels that are there already."""
    load().library.samebits_tf_set_may_have_kernels(has_tensorflow_worked())
    return load().library


@patches.needed("replace the kernels that TensorFlow has made")
def has_tensorflow_worked() -> bool:
    from tensorflow.python.client.session import _python_session_create_counter as sessions

    return started_eager_context() is not None or bool(sessions.get_cell().value())


def started_eager_context() -> Any:
    """Never starts one: the program may still want to configure its threads and devices."""
    from tensorflow.python.eager import context

    found = context.context_safe()
    return found if found is not None and found._context_handle is not None else None


def iterator_class() -> type:
    from tensorflow.python.data.ops import iterator_ops

    return getattr(iterator_ops, installed.facts().iterator_class)


def instances_of(*kinds: type) -> list[Any]:
    # This asks type(), because isinstance would make lazy modules and proxies load their targets.
    return [thing for thing in gc.get_objects() if issubclass(type(thing), kinds)]


@patches.watching("drop the functions that TensorFlow has optimized")
def _drop_cached_functions() -> None:
    context = started_eager_context()
    if context is not None:
        installed.eager_bindings().TFE_ContextClearCaches(context._context_handle)


@patches.watching("look for Sessions and iterators that hold TensorFlow's own results")
def _refuse_if_too_late(ops: list[str]) -> None:
    from tensorflow.python.client.session import BaseSession

    tf, iterator = installed.tensorflow(), iterator_class()
    alive = instances_of(BaseSession, iterator, tf.Graph)
    # An iterator does not say which functions it runs, so every function of any dataset counts.
    of_datasets = [
        thing
        for thing in alive
        if isinstance(thing, tf.Graph) and getattr(thing, "name", "").startswith("Dataset_")
    ]
    for thing in alive:
        if isinstance(thing, BaseSession):
            held = [] if thing._closed else [thing.graph]
        else:
            held = of_datasets if isinstance(thing, iterator) else []
        if any(graphs.has_a_node_for_us(graph, ops) for graph in held):
            raise SamebitsError(
                f"enable() came too late: an open {type(thing).__name__} may keep TensorFlow's "
                f"results for {listed(ops)}. Close or delete it first, call "
                "enable() earlier, or start the program with `samebits run`."
            )
