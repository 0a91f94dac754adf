"""The adapter route: our package goes to the graph engine (GE), and the program's graphs follow."""

from __future__ import annotations

import functools
import os
import sys
import threading
from pathlib import Path
from typing import Any, Callable

from samebits import adapters, glue
from samebits.building import operator_package
from samebits.errors import SamebitsError
from samebits.launching import adapter_device, adapter_sessions, environment, node_log, witness
from samebits.semantics import RULE_SETS

_lock = threading.RLock()
_started = False


def start() -> None:
    """Finds or builds the package, hears the witnesses, and switches the adapter on."""
    global _started
    with _lock:
        adapter = adapters.installed()
        if _started or adapter is None:
            return
        package = operator_package.find_or_build()
        if _is_imported(adapter) and operator_package.search_path()[:1] != [str(package)]:
            raise SamebitsError(
                f"enable() came too late: {adapter.name} is imported, and CANN looks for operator "
                "packages only once. Restart and call enable() before that import, or start the "
                "program with `samebits run`."
            )
        _put_first(package)
        witness.require(adapter, package)
        node_log.start()
        # Again at the last moment, in case the program has set the variable for itself.
        put_first = functools.partial(_put_first, package)
        if adapter.name == adapters.DEVICE:
            adapter_device.open_on_first_use(put_first, lambda: _is_ported(adapter))
        adapter_sessions.take_sessions(adapter, put_first)
        own_ops = glue.load().ops
        own_ops.update({op: _in_a_graph(adapter, op, emit) for op, emit in own_ops.items()})
        _started = True


def set_semantics(semantics: str) -> None:
    """For TensorFlow's own ops. The parser plugin reads it whenever GE takes a graph."""
    current = os.environ.get(environment.SEMANTICS_VARIABLE) or RULE_SETS[0]
    if semantics != current and any(node_log.read().ours.values()):
        raise SamebitsError(
            f"Cannot change to the {semantics} rules: the graph engine keeps the graphs that it "
            f"compiled under the {current} rules. Restart, and choose the rules first."
        )
    os.environ[environment.SEMANTICS_VARIABLE] = semantics


def _put_first(package: Path) -> None:
    """The first package that maps an op wins. The user's others stay."""
    others = [entry for entry in operator_package.search_path() if entry != str(package)]
    os.environ[operator_package.SEARCH_VARIABLE] = ":".join([str(package), *others])


def _is_imported(adapter: adapters.Adapter) -> bool:
    """Not yet while it imports TensorFlow, which it does before it loads anything of CANN's."""
    module = sys.modules.get(adapter.name)
    return module is not None and not getattr(module.__spec__, "_initializing", False)


def _is_ported(adapter: adapters.Adapter) -> bool:
    """A program that imports npu_device opens it too, with options of its own."""
    return adapter.name in sys.modules and not adapter_sessions.imported_the_adapter


def _in_a_graph(adapter: adapters.Adapter, op: str, emit: Callable[..., Any]) -> Callable[..., Any]:
    """An adapter leaves eager calls on the host, where our own op has no kernel on this route."""
    tf = glue.load().tf
    as_function = tf.function(lambda x, y, semantics: emit(x, y, semantics), autograph=False)

    def call(x: Any, y: Any, semantics: str, name: str | None = None) -> Any:
        if not tf.executing_eagerly():
            return emit(x, y, semantics, name)
        if adapter.name == adapters.BRIDGE:
            raise SamebitsError(
                f"{adapter.name} cannot run {op} eagerly. Use a Session, or SAMEBITS_BACKEND=sim."
            )
        return as_function(x, y, semantics)

    return call
