"""Our package goes to the graph engine (GE), and the program's graphs follow."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator

from samebits.errors import SamebitsError
from samebits.reports import listed
from samebits.routes.adapter import device, installation, node_log, package, sessions, witness
from samebits.routes.adapter.engine import DEVICE, SESSIONS, Engine, device_id
from samebits.routes.adapter.runners import FunctionRunner, SessionRunner
from samebits.routes.route import Route, RouteInfo
from samebits.runtime import choices, counters, environment, glue, native
from samebits.runtime.runner import Runner
from samebits.runtime.semantics import RULE_SETS
from samebits.runtime.stopping import stopping_the_program

# Those of our ops that AutoFuse can fuse when CANN runs them.
_AUTOFUSE_OPS = ("DivNoNan", "ReluGrad")


class AdapterRoute(Route):
    name = "adapter"
    needs = ("CANN", "chip", "adapter", "package")
    uses_npu = has_built_in_ops = True
    sees_tensors = False

    def __init__(self, adapter: installation.Adapter) -> None:
        super().__init__("stand-in" if adapter.is_stand_in else "npu")
        self.adapter = adapter
        self._is_built_in = False
        self._mapped: Iterable[str] = ()  # the ops of TensorFlow's that our package claims

    def device_id(self) -> str:
        return device_id(SESSIONS if self.adapter.name == installation.BRIDGE else DEVICE)

    def prepare(self) -> RouteInfo:
        package.find_or_build()
        return self.info

    def start(self) -> None:
        """The witnesses wait for the first work, because only then is the device known."""
        ours = package.find_or_build()
        if self._is_imported() and package.search_path()[:1] != [str(ours)]:
            raise SamebitsError(
                f"enable() came too late: {self.adapter.name} is imported, and CANN looks for "
                "operator packages only once. Restart and call enable() before that import, or "
                "start the program with `samebits run`."
            )
        package.keep_first(ours)
        self._mapped = choices.ops()
        self._switch_on(functools.partial(self._require_witnesses, ours))
        for reason in self.missing_ops().values():
            node_log.note(reason)
        self.emitters = {op: self._in_a_graph(op, emit) for op, emit in self.emitters.items()}

    def start_built_in(self) -> Runner:
        self._is_built_in = True
        package.leave_ours_out()
        self._switch_on(lambda way, device: None)
        super().take_over(RULE_SETS[0], native.ops())  # to count a call that stays on the host
        return SessionRunner(sessions.for_npu(self._engine, precision_mode_v2=b"origin"))

    def missing_ops(self) -> dict[str, str]:
        return package.missing_ops(package.find_or_build())

    def runner(self, way: str | None = None) -> Runner:
        """By default, in the way in which this program reaches the NPU."""
        has_device = self.adapter.name == installation.DEVICE and glue.load().tf.executing_eagerly()
        if has_device and (way or self._engine.our_way) != SESSIONS:
            return FunctionRunner()
        self._engine.before_work(SESSIONS, None)
        return SessionRunner(sessions.for_npu(self._engine))

    def take_over(self, semantics: str, ops: Iterable[str]) -> None:
        """On the host too, for what the adapter leaves there or Grappler folds."""
        if set(ops) != set(self._mapped):
            raise SamebitsError(
                f"Cannot change the ops: our package was set up for {listed(self._mapped)}, and "
                "CANN looks for packages only once. Restart, and choose the ops first: with "
                "`samebits run --ops`, or in the first call of enable()."
            )
        current = os.environ.get(environment.SEMANTICS_VARIABLE) or RULE_SETS[0]
        if semantics != current and any(node_log.read().ours.values()):
            raise SamebitsError(
                f"Cannot change to the {semantics} rules: the graph engine keeps the graphs that "
                f"it compiled under the {current} rules. Restart, and choose the rules first."
            )
        super().take_over(semantics, ops)
        # The parser plugin reads it whenever GE takes a graph.
        os.environ[environment.SEMANTICS_VARIABLE] = semantics

    @contextlib.contextmanager
    def proving(self, op: str) -> Iterator[None]:
        """The host counts its launches, and on the NPU only our package has our own ops."""
        before = counters.launches()[op]
        yield
        if counters.launches()[op] != before:
            raise SamebitsError(
                f"{op} ran on the host: {self.adapter.name} did not take it. See `samebits doctor`."
            )
        is_ours = bool(node_log.read().ours.get(op))
        if is_ours and self._is_built_in:
            raise SamebitsError(
                f"A samebits package took {op} from CANN. Remove $ASCEND_OPP_PATH/vendors/samebits."
            )
        if not is_ours and not self._is_built_in:
            raise SamebitsError(f"{op} gave a result, but our kernel was not launched.")

    def rules_that_ran(self) -> set[str]:
        return super().rules_that_ran() | node_log.rules(node_log.of_this_run())

    def exit_report(self) -> list[str]:
        placement = node_log.report(node_log.of_this_run(), package.supported_ops())
        return placement + self._xla_warnings()

    def _switch_on(self, before_work: Callable[[str, int | None], None]) -> None:
        self._load_glue("sim")
        node_log.start()
        self._engine = Engine(self.adapter, before_work)
        if self.adapter.name == installation.DEVICE:
            device.watch(self._engine)
        sessions.watch(self._engine)

    def _require_witnesses(self, ours: Path, way: str, device: int | None) -> None:
        package.put_first(ours)  # in os.environ too, which the witnesses' child inherits
        start = functools.partial(_runner_for_witnesses, self.adapter, way)
        with stopping_the_program():
            witness.require(self.adapter, ours, start, device, device_id(way))
        self._warn_of_autofuse()

    def _warn_of_autofuse(self) -> None:
        """AutoFuse merges chains of CANN's elementwise ops into one kernel, and never ours."""
        unfused = [op for op in self._mapped if op in _AUTOFUSE_OPS]
        if unfused and "--enable_autofuse=true" in os.environ.get("AUTOFUSE_FLAGS", "").split(";"):
            node_log.warn_once(
                f"AUTOFUSE_FLAGS asks CANN to fuse chains of ops, but each {listed(unfused, 'or')} "
                "that samebits takes over splits its chain, which may be slower. If speed matters "
                "more than the bits of such an op, leave it out of --ops."
            )

    def _is_imported(self) -> bool:
        """An adapter that is still importing TensorFlow has loaded nothing of CANN's yet."""
        module = sys.modules.get(self.adapter.name)
        return module is not None and not getattr(module.__spec__, "_initializing", False)

    def _in_a_graph(self, op: str, emit: glue.Emitter) -> glue.Emitter:
        """An adapter would leave an eager call on the host."""
        tf, adapter = glue.load().tf, self.adapter.name
        as_function = tf.function(
            lambda x, y, semantics: emit(x, y, semantics),
            autograph=False,
            experimental_relax_shapes=True,
        )

        def call(x: Any, y: Any, semantics: str, name: str | None = None) -> Any:
            if not tf.executing_eagerly():
                return emit(x, y, semantics, name)
            if adapter == installation.BRIDGE:
                raise SamebitsError(
                    f"{adapter} cannot run {op} eagerly. Use a Session, or SAMEBITS_BACKEND=sim."
                )
            return as_function(x, y, semantics)

        return call


def _runner_for_witnesses(adapter: installation.Adapter, way: str) -> Runner:
    """In the witnesses' child, which inherits the path to our package."""
    route = AdapterRoute(adapter)
    route._switch_on(lambda way, device: None)
    return route.runner(way)
