"""Puts our kernels behind TensorFlow's own ops, in this process."""

from __future__ import annotations

import gc
from typing import Any, Iterable

from samebits.errors import SamebitsError
from samebits.reports import listed
from samebits.runtime import glue, installed, native
from samebits.runtime.semantics import RULE_SETS
from samebits.takeover import xla
from samebits.takeover.graphs import has_a_node_for_us

_taken: set[str] = set()
_watched: set[str] | None = None  # once an audit wants to hear of other kernels


def take_over(semantics: str, ops: Iterable[str]) -> None:
    """Later calls change the rules, and add ops. Raises SamebitsError if it comes too late."""
    loaded, new = glue.load(), native.in_order(set(ops) - _taken)
    if new:
        _refuse_if_too_late(loaded.tf, new)
    loaded.library.samebits_tf_choose(native.op_mask([*_taken, *new]))
    loaded.library.samebits_tf_take_over(
        RULE_SETS.index(semantics), not installed.is_tensorflow_1()
    )
    if not _taken:
        xla.watch_calls(_taken)
    _taken.update(new)
    if _watched is not None:
        watch_other_kernels()
    elif new:
        _drop_cached_kernels()


def taken_over() -> list[str]:
    return native.in_order(_taken)


def watch_other_kernels() -> None:
    """From here on, an audit hears of the nodes of the ops taken over that have a type we lack."""
    global _watched
    new, _watched = _taken - (_watched or set()), set(_taken)
    for op in new:
        glue.load().library.samebits_tf_watch_other_kernels(native.op_index(op))
    if new:
        _drop_cached_kernels()


def started_eager_context() -> Any:
    """Never starts one: the program may still want to configure its threads and devices."""
    from tensorflow.python.eager import context

    found = context.context_safe()
    return found if found is not None and found._context_handle is not None else None


def instances_of(*kinds: type) -> list[Any]:
    # type(), because isinstance would wake lazy modules and proxies.
    return [thing for thing in gc.get_objects() if issubclass(type(thing), kinds)]


def _drop_cached_kernels() -> None:
    context = started_eager_context()
    if context is None:
        return
    if installed.is_tensorflow_1():
        from tensorflow.python import pywrap_tensorflow as bindings
    else:
        from tensorflow.python import pywrap_tfe as bindings
    bindings.TFE_ContextClearCaches(context._context_handle)


def _refuse_if_too_late(tf: Any, ops: list[str]) -> None:
    from tensorflow.python.client.session import BaseSession
    from tensorflow.python.data.ops import iterator_ops

    iterator = getattr(iterator_ops, "OwnedIterator", None) or iterator_ops.IteratorV2
    alive = instances_of(BaseSession, iterator, tf.Graph)
    graphs = [thing for thing in alive if isinstance(thing, tf.Graph)]
    # An iterator does not tell its functions, so any function of a dataset counts.
    of_datasets = [graph for graph in graphs if getattr(graph, "name", "").startswith("Dataset_")]
    for thing in alive:
        if isinstance(thing, BaseSession):
            holds_one = not thing._closed and has_a_node_for_us(thing.graph, ops)
        else:
            holds_one = isinstance(thing, iterator) and any(
                has_a_node_for_us(graph, ops) for graph in of_datasets
            )
        if holds_one:
            raise SamebitsError(
                f"enable() came too late: an open {type(thing).__name__} may keep TensorFlow's "
                f"kernels for {listed(ops)}. Close or delete it first, call "
                "enable() earlier, or start the program with `samebits run`."
            )
