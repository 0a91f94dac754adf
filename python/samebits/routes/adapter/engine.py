"""Decides what samebits sends to the graph engine (GE), and sees what the program sends itself.

GE keeps the options of its first start, stops for all its users when one of them ends, and joins
a distributed job under whatever rank the environment names. So samebits starts it only for a
program that has made no choice of its own, in only one way, and in only one process of a rank.

An adapter is imported only at the first work. Under `samebits run` we start inside an `import
tensorflow`, which may be the adapter's own or that of Keras, which the adapter needs. And opening
npu_device fixes its options and TensorFlow's, which the program may still want to set.
"""

from __future__ import annotations

import copy
import dis
import gc
import importlib
import os
import sys
import traceback
import types
import weakref
from typing import Any, Callable

from samebits.base import messages
from samebits.base.errors import SamebitsError
from samebits.base.settings import Settings, current, pass_on
from samebits.base.terms import TENSORFLOW
from samebits.routes.adapter import package, project
from samebits.routes.adapter.node_log import NodeLog
from samebits.routes.adapter.unported import in_eager_mode, in_sessions, rule
from samebits.routes.adapter.unported.homes import IF_PORTED
from samebits.routes.adapter.xla_requests import XlaRequests
from samebits.tf import adapters, eager, glue, installed, lines, sessions

# The two ways in which an adapter sends work to GE, CANN's graph engine. npu_bridge has only
# Sessions.
SESSIONS, DEVICE = "Sessions", "npu_device.open()"
_SECOND_WAY = {
    SESSIONS: ("The Session", "begin with tf.compat.v1.disable_eager_execution()"),
    DEVICE: ("The tf.function", "call one before you open the first Session"),
}
_OPTIMIZER = "NpuOptimizer"
_CACHE_OPTION = "graph_compiler_cache_dir"


def device_id(way: str) -> str:
    """The device that an adapter takes from the environment. Only Sessions read DEVICE_ID."""
    physical = os.environ.get("DEVICE_ID") if way == SESSIONS else None
    return os.environ.get("ASCEND_DEVICE_ID") or (f"{physical} (DEVICE_ID)" if physical else "0")


class Engine:
    """`prepare(way, device)` is called before any work goes to GE, whoever sends it."""

    def __init__(
        self,
        settings: Settings,
        adapter: adapters.Adapter,
        log: NodeLog,
        prepare: Callable[[str, int | None], None],
    ) -> None:
        self._settings, self._adapter, self._log, self._prepare = settings, adapter, log, prepare
        self.our_way: str | None = None  # once samebits has imported the adapter, and used it so
        self.has_cache = False  # a folder of compiled graphs, for the rules of that moment
        self._has_told_of_eager_mode, self._xla = False, XlaRequests()
        self._our_device: str | None = None  # the name of npu_device, if samebits opened it
        # The Sessions that samebits sent to the NPU. Each keeps GE running until it is deleted.
        self._our_sessions: weakref.WeakSet[Any] = weakref.WeakSet()
        self._was_seen_ported, self._owner = settings.ported, settings.npu_owner
        if os.environ.get("RANK_ID") or self._is_ported():
            self._claim()  # already, because it may start its helpers before its own first work
        if adapter.name == adapters.DEVICE:
            self._watch_device()
        if not self._is_ported():
            eager.watch_gradients(self._note_eager_training)
        if sessions.any_is_open() and not self._is_ported():
            messages.say(
                "warning: a Session that is already open stays on the host. Call samebits.enable() "
                f"before you open it. {IF_PORTED}"
            )
        sessions.watch(self._config_for)

    def before_work(self, way: str, device: int | None) -> None:
        """`device` is None if the environment decides."""
        self._xla.before_work()
        self._prepare(way, device)
        self._claim()

    # Whether the program or samebits chooses what goes to the NPU

    def _is_ported(self) -> bool:
        """Whether the program is said to drive the adapter, or imports it now or further down."""
        self._was_seen_ported = (
            self._was_seen_ported
            or (self.our_way is None and self._adapter.name in sys.modules)
            or _running_code_imports(self._adapter.name)
        )
        return self._was_seen_ported

    def _is_ours_to_start(self, way: str) -> bool:
        """If not, the exit report gives the reason beside any node that stayed on the host."""
        if self.our_way not in (None, way):
            reason = f"the NPU went to {self.our_way}, which came first and cannot share it"
            what, change = _SECOND_WAY[way]
            messages.warn_once(
                f"{what} at {lines.named(None, '')} stays on the host, and so will the next, "
                f"because {reason}. To send these to the NPU instead, {change}."
            )
        elif self._settings.ported:
            reason = "with --ported, the program chooses what goes to the NPU"
        elif self._is_ported():
            reason = f"the program imports {self._adapter.name}, so it chooses what goes to the NPU"
        elif self._is_claimed_by_an_ancestor():
            reason = "a child process leaves its parent's NPU and rank alone"
        else:
            return True
        self._log.note(reason)
        return False

    def _claim(self) -> None:
        if not self._is_claimed_by_an_ancestor():
            self._owner = [os.getpid(), *_rank_and_device()]
            pass_on(npu_owner=self._owner)

    def _is_claimed_by_an_ancestor(self) -> bool:
        """A child that was given a rank or a device of its own is free."""
        if not self._owner:
            return False
        (owner, owners_rank, owners_device), (rank, device) = self._owner, _rank_and_device()
        same_place = rank == owners_rank if rank else device == owners_device
        return same_place and owner != os.getpid() and _exists(owner)

    def _refuse_if_ours_hold_it(self) -> None:
        """For a program that turns out to have options of its own, which GE would ignore."""
        if self._our_sessions:
            gc.collect()
        for closed in list(filter(sessions.is_closed, self._our_sessions)):
            # close() is not enough: only the destructor frees a Session's kernels, and so stops GE.
            closed.__del__()
            self._our_sessions.discard(closed)
        if self._our_sessions:
            raise SamebitsError(
                "These options for the NPU would be ignored: samebits sent an earlier Session "
                f"there, and the graph engine keeps its first options. Import {self._adapter.name} "
                f"before that Session, or close that Session first. {IF_PORTED}"
            )

    # Sessions

    def _config_for(self, session: Any, target: str, graph: Any, config: Any) -> Any:
        """An unported program's Sessions go to the adapter. A ported one's stay as they are."""
        options = _npu_options(config)
        if options:
            self._refuse_if_ours_hold_it()
        if target and options is None:
            self._log.note(
                "a Session with a target runs on a server, which samebits leaves as it is"
            )
            return config
        is_ours = self._is_ours_to_start(SESSIONS)
        if is_ours or options is not None:
            self._xla.add_from_config(sessions.default_config() if config is None else config)
            has_device = options is not None and "session_device_id" in options
            self.before_work(SESSIONS, options["session_device_id"].i if has_device else None)
        if is_ours and options is None:
            self._our_sessions.add(session)
            sessions.supervise(session, in_sessions.Supervisor(_supported_ops(), self._log))
            config = self.config_for_npu(config)
            # As on the CPU. In an If that stays whole, a seeded op starts anew for other fetches.
            _npu_options(config)["lower_functional_ops"].b = True
            return config
        if options is None and self.our_way == DEVICE:
            operations = graph.get_operations()
            if any(rule.is_training(operation.node_def) for operation in operations):
                self._log.note_training(on_npu=False)
        if options and _CACHE_OPTION in options:
            config = copy.deepcopy(config)
            cache = _npu_options(config)[_CACHE_OPTION]
            cache.s = os.fsencode(self._own_cache(os.fsdecode(cache.s)))
        return self.config_for_npu(config) if is_ours else config

    def _own_cache(self, folder: str) -> str:
        """GE knows a cached graph by its name alone, so each build and rule set gets a folder."""
        if not os.path.isdir(folder):
            return folder  # GE has an error for that.
        self.has_cache = True
        build = project.generate(self._settings).build_id
        own = os.path.join(folder, f"samebits-{build}-{current().semantics or TENSORFLOW}")
        os.makedirs(own, exist_ok=True)
        return own

    def config_for_npu(self, config: Any = None, **options: bytes) -> Any:
        """Loads the adapter, and returns a copy of the config with what its porting tool adds."""
        if not self._is_ported():
            self.our_way = SESSIONS
        # The config is made by hand, because the adapter's npu_init would patch every later Session
        # too.
        is_bridge = self._adapter.name == adapters.BRIDGE
        importlib.import_module(self._adapter.name + ("" if is_bridge else ".compat.v1"))
        v1 = installed.tensorflow().compat.v1
        ours = copy.deepcopy(sessions.default_config() if config is None else config)
        rewrites = ours.graph_options.rewrite_options
        if _npu_options(ours) is None:
            rewrites.custom_optimizers.add(name=_OPTIMIZER)
            rewrites.memory_optimization = rewrites.NO_MEM_OPT
        for name, value in options.items():
            _npu_options(ours)[name].s = value
        rewrites.remapping = rewrites.OFF
        ours.graph_options.optimizer_options.global_jit_level = v1.OptimizerOptions.OFF
        ours.allow_soft_placement = True
        return ours

    # Eager mode

    def _note_eager_training(self) -> None:
        is_bridge = self._adapter.name == adapters.BRIDGE
        if self._has_told_of_eager_mode or self._is_ported():
            return
        if is_bridge or installed.tensorflow().executing_eagerly():
            self._has_told_of_eager_mode = True
            self._log.note_training(on_npu=False)
            why = (
                "npu_bridge takes only Sessions. Remove enable_eager_execution()"
                if is_bridge
                else "it is eager. Put the step in a tf.function"
            )
            messages.warn_once(
                f"The gradient at {lines.named(None, '')} stays on the host, because {why}."
            )

    # npu_device

    def _watch_device(self) -> None:
        if glue.started_eager_context() is not None and not self._is_ported():
            raise SamebitsError(
                "enable() came too late, or the first call of a samebits op did: TensorFlow has "
                "started, and npu_device must be opened first. Restart, and call samebits.enable() "
                f"before any other TensorFlow work. {IF_PORTED}"
            )
        self._device = adapters.NpuDevice(self._before_opening, self._note_xla)
        for device in self._device.opened_so_far():
            self.before_work(DEVICE, device)
        self._device.watch(self._watch_eager_work)

    def _note_xla(self, request: str) -> None:
        # An unported program's compiled function stays on the host, and there XLA compiles it.
        if request != adapters.JIT_COMPILE or self._is_ported():
            self._xla.add(request)

    def _before_opening(self, device: int, options: dict[str, Any]) -> dict[str, Any]:
        self._refuse_if_ours_hold_it()
        self.before_work(DEVICE, device)
        if options.get(_CACHE_OPTION):
            return {**options, _CACHE_OPTION: self._own_cache(options[_CACHE_OPTION])}
        return options

    def _watch_eager_work(self) -> None:
        if not self._is_ported():
            eager.watch(
                in_eager_mode.Supervisor(_supported_ops(), self._log, self.open_device).execute
            )

    def open_device(self) -> str | None:
        """The name of npu_device, or None if it is not ours to open."""
        if self.our_way != DEVICE and self._is_ours_to_start(DEVICE):
            self.before_work(DEVICE, None)  # first, so that a broken adapter fails in the witnesses
            self.our_way = DEVICE
            self._our_device = self._device.open(
                "These options for npu_device would be ignored: samebits opened it at the "
                f"program's first tf.function. Import npu_device before that. {IF_PORTED}",
            )
        return self._our_device


def _supported_ops() -> set[str]:
    with messages.stopping_the_program():
        ops = package.supported_ops()
        if not ops:
            raise SamebitsError(
                "Cannot read CANN's list of ops in $ASCEND_OPP_PATH, so nothing is known to run on "
                "the NPU. Source CANN's set_env.sh, and run `samebits doctor`."
            )
    return ops


def _npu_options(config: Any) -> Any:
    """None if the config does not ask for the NPU."""
    optimizers = config.graph_options.rewrite_options.custom_optimizers if config else ()
    return next((one.parameter_map for one in optimizers if one.name == _OPTIMIZER), None)


def _running_code_imports(package: str) -> bool:
    def imports(code: types.CodeType) -> bool:
        names = [name for name in code.co_names if name.partition(".")[0] == package]
        steps = dis.get_instructions(code) if names else ()
        if any(step.opname == "IMPORT_NAME" and step.argval in names for step in steps):
            return True
        return any(imports(inner) for inner in code.co_consts if isinstance(inner, types.CodeType))

    stacks = map(traceback.walk_stack, sys._current_frames().values())
    return any(imports(frame.f_code) for stack in stacks for frame, _ in stack)


def _rank_and_device() -> list[str]:
    return [os.environ.get("RANK_ID", ""), device_id(SESSIONS)]


def _exists(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
