"""Puts our kernels behind TensorFlow's own ops, in this process."""

from __future__ import annotations

import gc
from typing import Any

from samebits import glue, installed, native, ops
from samebits.errors import SamebitsError
from samebits.launching import adapter, xla
from samebits.launching.graphs import stock_ops_in
from samebits.semantics import RULE_SETS, validated

_enabled = False


def enable(semantics: str = "tensorflow") -> None:
    """From here on, TensorFlow's own MulNoNan and Relu6Grad run on our kernels.

    Graphs, gradients and SavedModels stay as they are, and types that we lack stay with
    TensorFlow's kernel. Call it again to change the rule set. Call it early: a Session or a
    dataset iterator keeps the kernels that it has, so this raises SamebitsError while one is open
    that may hold TensorFlow's. With an adapter, call it before any other TensorFlow work.
    """
    global _enabled
    validated(semantics)
    ops.register_ops()
    loaded = glue.load()
    if loaded.route.name == "adapter":
        adapter.set_semantics(semantics)
        return
    context = _started_eager_context()
    if not _enabled:
        _refuse_if_too_late(loaded.tf)
    loaded.library.samebits_tf_take_over(
        RULE_SETS.index(semantics), not installed.is_tensorflow_1()
    )
    if not _enabled:
        xla.watch_traces()
        if context is not None:
            _drop_cached_kernels(context)
    _enabled = True


def _started_eager_context() -> Any:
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
    alive = [
        thing
        for thing in gc.get_objects()
        if issubclass(type(thing), (BaseSession, iterator, tf.Graph))
    ]
    graphs = [thing for thing in alive if isinstance(thing, tf.Graph)]
    for thing in alive:
        if isinstance(thing, BaseSession):
            holds_one = not thing._closed and bool(stock_ops_in(thing.graph))
        else:
            # An iterator does not tell its functions, so any function of a dataset counts.
            holds_one = isinstance(thing, iterator) and any(
                stock_ops_in(graph)
                for graph in graphs
                if getattr(graph, "name", "").startswith("Dataset_")
            )
        if holds_one:
            raise SamebitsError(
                f"enable() came too late: an open {type(thing).__name__} may keep TensorFlow's "
                f"kernels for {' and '.join(native.ops())}. Close or delete it first, call "
                "enable() earlier, or start the program with `samebits run`."
            )
