"""Sees each Session open, run and close, and finds the ops that reach a Session's variables."""

from __future__ import annotations

import functools
from typing import Any, Callable, Hashable

from samebits.tf import glue, installed, patches

VARIABLE_OPS = ("Variable", "VariableV2", "VarHandleOp")
_SEND = "send Sessions to the NPU"


class Supervisor:
    """Stands between one Session and TensorFlow, for every way in which it can run a graph."""

    def run(self, session: Any, key: Hashable, run: Callable[[], Any]) -> Any:
        """Two runs have the same key exactly if TensorFlow builds one graph for both."""
        raise NotImplementedError

    def make_callable(self, session: Any, options: Any) -> Callable[..., Any]:
        """Keras runs its graphs this way."""
        raise NotImplementedError

    def before_partial_run(self) -> None:
        raise NotImplementedError


@patches.needed(_SEND)
def any_is_open() -> bool:
    from tensorflow.python.client.session import BaseSession

    return not all(map(is_closed, glue.instances_of(BaseSession)))


def is_closed(session: Any) -> bool:
    return bool(session._closed)


def default_config() -> Any:
    """What a Session takes if it is given none."""
    from tensorflow.python.eager import context

    return context.context().config


@patches.needed(_SEND)
def watch(choose_config: Callable[[Any, str, Any], Any]) -> None:
    """Each new Session gets the config that `choose_config(session, target, config)` returns."""
    from tensorflow.python.client.session import BaseSession

    def construct(
        original: Any, self: Any, target: str = "", graph: Any = None, config: Any = None
    ) -> None:
        # If choose_config raises, Python still calls the destructor of the half-made Session. That
        # reads this attribute, and would fail without it.
        self._session = None
        # A config of a wrong type is passed on unchanged, so that the user gets TensorFlow's own
        # error.
        if config is None or isinstance(config, installed.tensorflow().compat.v1.ConfigProto):
            config = choose_config(self, target, config)
        original(self, target, graph, config)

    def run(original: Any, self: Any, options: Any, feeds: Any, fetches: Any, *others: Any) -> Any:
        call = functools.partial(original, self, options, feeds, fetches, *others)
        if self._samebits_supervisor is None:
            return call()
        return self._samebits_supervisor.run(self, _key(options, feeds, fetches, others[0]), call)

    def make_callable(original: Any, self: Any, options: Any) -> Any:
        if self._samebits_supervisor is None:
            return original(self, options)
        return self._samebits_supervisor.make_callable(self, options)

    def set_up_partial_run(original: Any, self: Any, *arguments: Any, **keywords: Any) -> Any:
        if self._samebits_supervisor is not None:
            self._samebits_supervisor.before_partial_run()
        return original(self, *arguments, **keywords)

    def close(original: Any, self: Any) -> None:
        # A supervisor's graphs refer to the Session, and would keep its memory on the NPU in use.
        self._samebits_supervisor = None
        original(self)

    BaseSession._samebits_supervisor = None
    patches.wrap(BaseSession, "__init__", construct)
    patches.wrap(BaseSession, "_call_tf_sessionrun", run)
    patches.wrap(BaseSession, "_make_callable_from_options", make_callable)
    patches.wrap(BaseSession, "partial_run_setup", set_up_partial_run)
    patches.wrap(BaseSession, "close", close)


def supervise(session: Any, supervisor: Supervisor) -> None:
    session._samebits_supervisor = supervisor


def new_callable(session: Any, options: Any) -> Any:
    """Builds the graph that these CallableOptions describe, unseen by any supervisor."""
    session._extend_graph()
    return session._Callable(session, options)


def _key(options: Any, feeds: Any, fetches: Any, targets: Any) -> Hashable:
    from tensorflow.python.client.session import tf_session

    def names(tensors: Any) -> tuple[Any, ...]:
        return tuple(sorted((tf_session.TF_OperationName(one.oper), one.index) for one in tensors))

    watches = ""
    if options is not None:
        run_options = installed.tensorflow().compat.v1.RunOptions
        debugging = run_options.FromString(tf_session.TF_GetBuffer(options)).debug_options
        watches = "".join(map(str, debugging.debug_tensor_watch_opts))
    target_names = tuple(sorted(map(tf_session.TF_OperationName, targets)))
    return names(feeds), names(fetches), target_names, watches


# We use only the ops that a graph has already. It may be final, and a new op would end up in the
# program's saved models.


def read_of(variable: Any) -> Any:
    """A tensor with the value of that variable op, or None if the graph has none."""
    if variable.type != "VarHandleOp":
        return variable.outputs[0]
    reads = (op.outputs[0] for op in _plain_users(variable) if op.type == "ReadVariableOp")
    return next(reads, None)


def assignment_to(variable: Any) -> Any:
    """An op that assigns a value which can be fed, or None if the graph has none."""
    for op in _plain_users(variable):
        if op.type in ("Assign", "AssignVariableOp") and op.inputs[1].op.type not in VARIABLE_OPS:
            return op
    return None


def _plain_users(variable: Any) -> list[Any]:
    """Those that can run alone, without setting anything else off."""
    users = variable.outputs[0].consumers()
    return [op for op in users if not (op.control_inputs or op._control_flow_context)]
