"""Our package goes to the graph engine (GE), and the program's graphs follow."""

from __future__ import annotations

import contextlib
import functools
import os
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator

from samebits import native
from samebits.base import messages
from samebits.base.errors import SamebitsError
from samebits.base.screen import listed
from samebits.base.settings import Settings, pass_on
from samebits.base.terms import OWN_RULES, RULE_SETS, TENSORFLOW
from samebits.native import counters
from samebits.routes.adapter import package, witness
from samebits.routes.adapter.engine import DEVICE, SESSIONS, Engine, device_id
from samebits.routes.adapter.node_log import NodeLog
from samebits.routes.route import Route, RouteInfo
from samebits.routes.runners import FunctionRunner, Runner, SessionRunner
from samebits.tf import adapters, glue, installed

# Those of our ops that AutoFuse can fuse when CANN runs them.
_AUTOFUSE_OPS = ("DivNoNan", "ReluGrad")


class AdapterRoute(Route):
    name = "adapter"
    needs = ("CANN", "chip", "adapter", "package")
    uses_npu = has_built_in_ops = True
    sees_tensors = False

    def __init__(self, settings: Settings, adapter: adapters.Adapter) -> None:
        super().__init__(settings, "stand-in" if adapter.is_stand_in else "npu")
        self.adapter = adapter
        self._is_built_in = False
        self._mapped: Iterable[str] = ()  # the ops of TensorFlow's that our package claims

    def device_id(self) -> str:
        return device_id(SESSIONS if self.adapter.name == adapters.BRIDGE else DEVICE)

    def prepare(self) -> RouteInfo:
        package.find_or_build(self.settings)
        return self.info

    def start(self) -> None:
        """The witnesses wait for the first work, because only then is the device known."""
        ours = package.find_or_build(self.settings)
        if self.adapter.is_imported() and package.search_path()[:1] != [str(ours)]:
            raise SamebitsError(
                f"enable() came too late: {self.adapter.name} is imported, and CANN looks for "
                "operator packages only once. Restart and call enable() before that import, or "
                "start the program with `samebits run`."
            )
        package.keep_first(ours)
        self._mapped = native.chosen_ops(self.settings)
        self._switch_on(functools.partial(self._require_witnesses, ours))
        for reason in self.missing_ops().values():
            self._log.note(reason)
        self.emitters = {op: self._in_a_graph(op, emit) for op, emit in self.emitters.items()}

    def start_built_in(self) -> Runner:
        self._is_built_in = True
        package.leave_ours_out()
        self._switch_on(lambda way, device: None)
        super().take_over(OWN_RULES, native.ops())  # to count a call that stays on the host
        return SessionRunner(self._engine.config_for_npu(precision_mode_v2=b"origin"))

    def missing_ops(self) -> dict[str, str]:
        return package.missing_ops(package.find_or_build(self.settings))

    def runner(self, way: str | None = None) -> Runner:
        """By default, in the way in which this program reaches the NPU."""
        has_device = (
            self.adapter.name == adapters.DEVICE and installed.tensorflow().executing_eagerly()
        )
        if has_device and (way or self._engine.our_way) != SESSIONS:
            return FunctionRunner(self._engine.open_device)
        self._engine.before_work(SESSIONS, None)
        return SessionRunner(self._engine.config_for_npu())

    def take_over(self, semantics: str, ops: Iterable[str]) -> None:
        """On the host too, for what the adapter leaves there or Grappler folds."""
        if set(ops) != set(self._mapped):
            raise SamebitsError(
                f"Cannot change the ops: our package was set up for {listed(self._mapped)}, and "
                "CANN looks for packages only once. Restart, and choose the ops first: with "
                "`samebits run --ops`, or in the first call of enable()."
            )
        current, new = self.settings.semantics or TENSORFLOW, semantics or TENSORFLOW
        is_fixed = self._engine.has_cache or any(self._log.placement().ours.values())
        if new != current and is_fixed:
            raise SamebitsError(
                f"Cannot change to the {new} rules: the graph engine keeps the graphs that "
                f"it compiled under the {current} rules. Restart, and choose the rules first."
            )
        super().take_over(semantics, ops)
        self._change(semantics=semantics)  # Our plugin reads it whenever GE takes a graph.

    @contextlib.contextmanager
    def proving(self, op: str) -> Iterator[None]:
        """The host counts its launches, and on the NPU only our package has our own ops."""
        before = counters.of_this_process().launches()[op]
        yield
        if counters.of_this_process().launches()[op] != before:
            raise SamebitsError(
                f"{op} ran on the host: {self.adapter.name} did not take it. See `samebits doctor`."
            )
        is_ours = bool(self._log.placement().ours.get(op))
        if is_ours and self._is_built_in:
            raise SamebitsError(
                f"A samebits package took {op} from CANN. Remove $ASCEND_OPP_PATH/vendors/samebits."
            )
        if not is_ours and not self._is_built_in:
            raise SamebitsError(
                f"{op} gave a result, but our kernel was not launched. Run `samebits doctor`."
            )

    def rules_that_ran(self, counts: counters.Counters) -> list[str]:
        ran = {
            *super().rules_that_ran(counts),
            *NodeLog(self.settings.run_folder).rules(),
        }
        return [rules for rules in RULE_SETS if rules in ran]

    def exit_report(self, counts: counters.Counters) -> list[str]:
        log = NodeLog(self.settings.run_folder)
        placement = log.placement().worth_showing(counts, self.settings)
        return placement.lines() + log.notes(package.supported_ops())

    def last_words(self) -> list[str]:
        if NodeLog(self.settings.run_folder).training_sides() != ["host"]:
            return []
        return [
            "warning: no training step reached the NPU. A step must run in a Session or a "
            "tf.function, and any warning above says what kept it on the host."
        ]

    def _switch_on(self, before_work: Callable[[str, int | None], None]) -> None:
        self._load_glue("sim")
        self._log = NodeLog.start(self.settings)
        self._engine = Engine(self.settings, self.adapter, self._log, before_work)

    def _require_witnesses(self, ours: Path, way: str, chosen_device: int | None) -> None:
        package.put_first(ours)  # in os.environ too, which the witnesses' child inherits
        device = device_id(way) if chosen_device is None else str(chosen_device)
        passed = f"{ours} {device}"
        if self.settings.witnessed != passed:
            start = functools.partial(self._runner_for_witnesses, self.adapter, way)
            with messages.stopping_the_program():
                witness.require(
                    self.settings, self.adapter, ours, start, device, chosen_device is not None
                )
            self._change(witnessed=passed)  # so that the program's children need not ask again
        self._warn_of_autofuse()

    @classmethod
    def _runner_for_witnesses(
        cls, adapter: adapters.Adapter, way: str, settings: Settings
    ) -> Runner:
        """In the witnesses' child, which inherits the path to our package."""
        route = cls(settings, adapter)
        route._switch_on(lambda way, device: None)
        return route.runner(way)

    def _change(self, **changes: str) -> None:
        self.settings = Settings(**{**self.settings._asdict(), **changes})
        pass_on(**changes)

    def _warn_of_autofuse(self) -> None:
        """AutoFuse merges chains of CANN's elementwise ops into one kernel, and never ours."""
        unfused = [op for op in self._mapped if op in _AUTOFUSE_OPS]
        if unfused and "--enable_autofuse=true" in os.environ.get("AUTOFUSE_FLAGS", "").split(";"):
            messages.warn_once(
                f"AUTOFUSE_FLAGS asks CANN to fuse chains of ops, but each {listed(unfused, 'or')} "
                "that samebits takes over splits its chain, which may be slower. If speed matters "
                "more than the bits of such an op, leave it out of --ops."
            )

    def _in_a_graph(self, op: str, emit: glue.Emitter) -> glue.Emitter:
        """An adapter would leave an eager call on the host."""
        tf, adapter = installed.tensorflow(), self.adapter.name
        as_function = tf.function(
            lambda x, y, semantics: emit(x, y, semantics),
            autograph=False,
            experimental_relax_shapes=True,
        )

        def call(x: Any, y: Any, semantics: str, name: str | None = None) -> Any:
            if not tf.executing_eagerly():
                return emit(x, y, semantics, name)
            if adapter == adapters.BRIDGE:
                raise SamebitsError(
                    f"{adapter} cannot run {op} eagerly. Use a Session, or SAMEBITS_BACKEND=sim."
                )
            return as_function(x, y, semantics)

        return call
