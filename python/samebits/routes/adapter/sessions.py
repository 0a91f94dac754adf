"""Gives an unported program's Sessions to the adapter. A ported program's stay as they are."""

from __future__ import annotations

import functools
import gc
import importlib
from typing import Any

from samebits import notices
from samebits.errors import SamebitsError
from samebits.routes.adapter import installation, node_log, variables
from samebits.routes.adapter.engine import IF_PORTED, SESSIONS, Engine
from samebits.runtime import installed
from samebits.takeover.kernels import instances_of

_OPTIMIZER = "NpuOptimizer"


def watch(engine: Engine) -> None:
    """The adapter is imported only for the first Session: under `samebits run` we may be inside
    its own `import tensorflow` now."""
    from tensorflow.python.client import session

    is_late = any(not earlier._closed for earlier in instances_of(session.BaseSession))
    if is_late and not engine.is_ported():
        notices.say(
            "warning: a Session that is already open stays on the host. Call samebits.enable() "
            f"before you open it. {IF_PORTED}"
        )
    construct = session.BaseSession.__init__

    @functools.wraps(construct)
    def construct_and_place(
        self: Any, target: str = "", graph: Any = None, config: Any = None
    ) -> None:
        self._session = None  # Its destructor reads this, even if we raise.
        # TensorFlow refuses any other config, in its own words.
        if config is None or isinstance(config, installed.tensorflow().compat.v1.ConfigProto):
            config = _placed(engine, self, target, config)
        construct(self, target, graph, config)

    session.BaseSession.__init__ = construct_and_place
    variables.watch()


def _placed(engine: Engine, session: Any, target: str, config: Any) -> Any:
    options = _npu_options(config)
    if options:
        refuse_if_ours_hold_the_engine(engine)
    if target and options is None:
        node_log.note("a Session with a target runs on a server, which samebits leaves as it is")
        return config
    is_ours = engine.is_ours_to_start(SESSIONS)
    if is_ours or options is not None:
        has_device = options is not None and "session_device_id" in options
        engine.before_work(SESSIONS, options["session_device_id"].i if has_device else None)
        if not engine.sessions:  # The graph engine keeps the options of its first start.
            texts = {name: options[name].s.decode(errors="replace") for name in options or ()}
            node_log.note_precision(texts)
        engine.sessions.add(session)
    if is_ours and options is None:
        engine.our_sessions.add(session)
        variables.keep_up_to_date(session)
    return for_npu(engine, config) if is_ours else config


def _npu_options(config: Any) -> Any:
    """None if the config does not ask for the NPU."""
    optimizers = config.graph_options.rewrite_options.custom_optimizers if config else ()
    return next((one.parameter_map for one in optimizers if one.name == _OPTIMIZER), None)


def refuse_if_ours_hold_the_engine(engine: Engine) -> None:
    """For a program that turns out to have options of its own, which GE would drop in silence."""
    if engine.our_sessions:
        gc.collect()
    for closed in [session for session in engine.our_sessions if session._closed]:
        closed.__del__()  # Only this frees its kernels, and with them the graph engine.
        engine.our_sessions.discard(closed)
        engine.sessions.discard(closed)
    if engine.our_sessions:
        raise SamebitsError(
            "These options for the NPU would be ignored: samebits sent an earlier Session there, "
            f"and the graph engine keeps its first options. Import {engine.adapter.name} before "
            f"that Session, or close that Session first. {IF_PORTED}"
        )


def for_npu(engine: Engine, config: Any = None, **options: bytes) -> Any:
    """Loads the adapter, and returns a copy of the config with what its porting tool would add."""
    from tensorflow.core.protobuf.rewriter_config_pb2 import RewriterConfig
    from tensorflow.python.eager import context

    _load(engine)
    v1 = installed.tensorflow().compat.v1
    copy = v1.ConfigProto()
    copy.CopyFrom(context.context().config if config is None else config)
    rewrites = copy.graph_options.rewrite_options
    if _npu_options(copy) is None:
        rewrites.custom_optimizers.add(name=_OPTIMIZER)
        rewrites.memory_optimization = RewriterConfig.OFF
    for name, value in options.items():
        _npu_options(copy)[name].s = value
    rewrites.remapping = RewriterConfig.OFF
    copy.graph_options.optimizer_options.global_jit_level = v1.OptimizerOptions.OFF
    copy.allow_soft_placement = True
    return copy


def _load(engine: Engine) -> None:
    """Not through npu_init, which would patch every later Session too."""
    if not engine.is_ported():
        engine.our_way = SESSIONS
    is_bridge = engine.adapter.name == installation.BRIDGE
    importlib.import_module(engine.adapter.name + ("" if is_bridge else ".compat.v1"))
