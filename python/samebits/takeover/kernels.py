"""Puts our kernels behind TensorFlow's own ops, in this process."""

from __future__ import annotations

import gc
from typing import Any

from samebits.errors import SamebitsError
from samebits.runtime import glue, installed, native
from samebits.runtime.semantics import RULE_SETS
from samebits.takeover import xla
from samebits.takeover.graphs import has_a_node_for_us

_done = _watches_others = False


def take_over(semantics: str) -> None:
    """Later calls change only the rules. Raises SamebitsError if it comes too late."""
    global _done
    loaded, context = glue.load(), started_eager_context()
    if not _done:
        _refuse_if_too_late(loaded.tf)
    loaded.library.samebits_tf_take_over(
        RULE_SETS.index(semantics), not installed.is_tensorflow_1()
    )
    if not _done:
        xla.watch_calls()
        if context is not None:
            _drop_cached_kernels(context)
    _done = True


def is_taken_over() -> bool:
    return _done


def watch_other_kernels() -> None:
    """From here on, an audit hears of the nodes of our ops that have a type we lack."""
    global _watches_others
    context = started_eager_context()
    if not _watches_others:
        glue.load().library.samebits_tf_watch_other_kernels()
        if context is not None:
            _drop_cached_kernels(context)
    _watches_others = True


def started_eager_context() -> Any:
    """Never starts one: the program may still want to configure its threads and devices."""
    from tensorflow.python.eager import context

    found = context.context_safe()
    return found if found is not None and found._context_handle is not None else None


def _drop_cached_kernels(context: Any) -> None:
    if installed.is_tensorflow_1():
        from tensorflow.python import pywrap_tensorflow as bindings
    else:
        from tensorflow.python import pywrap_tfe as bindings
    bindings.TFE_ContextClearCaches(context._context_handle)


def _refuse_if_too_late(tf: Any) -> None:
    from tensorflow.python.client.session import BaseSession
    from tensorflow.python.data.ops import iterator_ops

    iterator = getattr(iterator_ops, "OwnedIterator", None) or iterator_ops.IteratorV2
    # type(), because isinstance would wake lazy modules and proxies.
    kinds = (BaseSession, iterator, tf.Graph)
    alive = [thing for thing in gc.get_objects() if issubclass(type(thing), kinds)]
    graphs = [thing for thing in alive if isinstance(thing, tf.Graph)]
    # An iterator does not tell its functions, so any function of a dataset counts.
    of_datasets = [graph for graph in graphs if getattr(graph, "name", "").startswith("Dataset_")]
    for thing in alive:
        if isinstance(thing, BaseSession):
            holds_one = not thing._closed and has_a_node_for_us(thing.graph)
        else:
            holds_one = isinstance(thing, iterator) and any(map(has_a_node_for_us, of_datasets))
        if holds_one:
            raise SamebitsError(
                f"enable() came too late: an open {type(thing).__name__} may keep TensorFlow's "
                f"kernels for {' and '.join(native.ops())}. Close or delete it first, call "
                "enable() earlier, or start the program with `samebits run`."
            )
