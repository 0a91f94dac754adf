"""Sees each Session open, run and close, and finds the ops that reach a Session's variables."""

from __future__ import annotations

from typing import Any, Callable

from samebits.tf import glue, graph_pass, installed, patches
from samebits.tf.graph_defs import Graph

VARIABLE_OPS = ("Variable", "VariableV2", "VarHandleOp")
_SEND = "send Sessions to the NPU"


class Supervisor:
    """Stands between one Session and TensorFlow, for every way in which it can run a graph."""

    def run(self, session: Any, options: Any, feeds: list[Any], metadata: Any) -> Any:
        """The CallableOptions say what to run. `metadata` is for what `build` returns."""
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
def watch(choose_config: Callable[[Any, str, Any, Any], Any]) -> None:
    """Each new Session gets the config of `choose_config(session, target, graph, config)`."""
    from tensorflow.core.protobuf.config_pb2 import CallableOptions
    from tensorflow.python.client.session import BaseSession, tf_session

    v1 = installed.tensorflow().compat.v1

    def construct(
        original: Any, self: Any, target: str = "", graph: Any = None, config: Any = None
    ) -> None:
        # If choose_config raises, Python still calls the destructor of the half-made Session. That
        # reads this attribute, and would fail without it.
        self._session = None
        # A config of a wrong type is passed on unchanged, so that the user gets TensorFlow's own
        # error.
        if config is None or isinstance(config, v1.ConfigProto):
            config = choose_config(self, target, graph or v1.get_default_graph(), config)
        original(self, target, graph, config)

    def names(tensors: Any) -> list[str]:
        return [f"{tf_session.TF_OperationName(one.oper)}:{one.index}" for one in tensors]

    def run(original: Any, self: Any, *arguments: Any) -> Any:
        if self._samebits_supervisor is None:
            return original(self, *arguments)
        run_options, feeds, fetches, targets, metadata = arguments
        targets = map(tf_session.TF_OperationName, targets)
        options = CallableOptions(feed=names(feeds), fetch=names(fetches), target=targets)
        if run_options is not None:
            options.run_options.MergeFromString(tf_session.TF_GetBuffer(run_options))
        return self._samebits_supervisor.run(self, options, list(feeds.values()), metadata)

    def make_callable(original: Any, self: Any, options: Any) -> Any:
        """Keras runs its graphs this way."""
        if self._samebits_supervisor is None:
            return original(self, options)
        self._extend_graph()

        def call(*feeds: Any, run_metadata: Any = None) -> Any:
            buffer = tf_session.TF_NewBuffer()
            try:
                results = self._samebits_supervisor.run(self, options, list(feeds), buffer)
                if run_metadata is not None:
                    run_metadata.ParseFromString(tf_session.TF_GetBuffer(buffer))
                return results
            finally:
                tf_session.TF_DeleteBuffer(buffer)

        return call

    def set_up_partial_run(original: Any, self: Any, *arguments: Any, **keywords: Any) -> Any:
        if self._samebits_supervisor is not None:
            self._samebits_supervisor.before_partial_run()
        return original(self, *arguments, **keywords)

    BaseSession._samebits_supervisor = None
    patches.wrap(BaseSession, "__init__", construct)
    patches.wrap(BaseSession, "_call_tf_sessionrun", run)
    patches.wrap(BaseSession, "_make_callable_from_options", make_callable)
    patches.wrap(BaseSession, "partial_run_setup", set_up_partial_run)


def supervise(session: Any, supervisor: Supervisor) -> None:
    session._samebits_supervisor = supervisor


def build(
    session: Any, options: Any, replace: Callable[[Graph], list[Any]]
) -> Callable[[Any, list[Any], Any], Any]:
    """A function of the Session, feeds and metadata. It runs the nodes that `replace` makes of
    the graph that TensorFlow has optimized for those CallableOptions. These may be None."""
    from tensorflow.core.protobuf.config_pb2 import CallableOptions
    from tensorflow.python.client.session import tf_session

    # TensorFlow builds no graph without a target.
    options = options or CallableOptions(target=[session.graph.get_operations()[0].name])
    raw, buffer = session._session, tf_session.TF_NewBufferFromString(options.SerializeToString())
    try:
        # It is never released, because the NPU drops its variables with a Session's last graph.
        handle = graph_pass.taking(lambda: tf_session.TF_SessionMakeCallable(raw, buffer), replace)
    finally:
        tf_session.TF_DeleteBuffer(buffer)
    return lambda one, *arguments: tf_session.TF_SessionRunCallable(
        one._session, handle, *arguments
    )


# We use only the ops that a graph has already. It may be final, and a new op would end up in the
# program's saved models.


def read_of(variable: Any) -> Any:
    """A tensor with the value of that variable op, or None if the graph has none."""
    if variable.type != "VarHandleOp":
        return variable.outputs[0]
    reads = (op.outputs[0] for op in _plain_users(variable) if op.type == "ReadVariableOp")
    return next(reads, None)


def _plain_users(variable: Any) -> list[Any]:
    """Those that can run alone, without setting anything else off."""
    users = variable.outputs[0].consumers()
    return [op for op in users if not (op.control_inputs or op._control_flow_context)]
