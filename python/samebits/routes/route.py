"""The interface of a route, and the simulator, which needs nothing beyond its defaults."""

from __future__ import annotations

import contextlib
import functools
import os
from typing import Any, Iterable, Iterator, NamedTuple

from samebits import native
from samebits.base import screen
from samebits.base.errors import SamebitsError
from samebits.base.screen import listed
from samebits.base.settings import Settings
from samebits.base.terms import BACKENDS, RULE_SETS
from samebits.native import counters
from samebits.routes.runners import Runner
from samebits.tf import glue


class RouteInfo(NamedTuple):
    """Where the kernels ran, as a report states it."""

    name: str  # "simulator", "direct" or "adapter"
    backend: str
    chip: str = ""  # as ACL names it, once it has been asked

    def __str__(self) -> str:
        place = " (on the host, not an NPU)" if self.backend != "npu" else ""
        if self.chip:
            place = f" on {self.chip}"
        return f"route {self.name}, backend {self.backend}{place}"


class Route:
    """How a call gets to our kernels. By default, the glue launches them from this process.

    Any method may raise SamebitsError, with the cause and the fix.
    """

    name: str
    needs: tuple[str, ...] = ()  # the topics of `samebits doctor` that not every route needs
    uses_npu = False
    sees_tensors = True  # in this process, as an audit must
    has_built_in_ops = False  # whether CANN's own kernels can be reached too
    emitters: dict[str, glue.Emitter]  # of our own ops, once it has started

    def __init__(self, settings: Settings, backend: str) -> None:
        self.settings = settings
        self.info = RouteInfo(self.name, backend)

    def device_id(self) -> str:
        """The NPU that the environment names for this route."""
        return os.environ.get("ASCEND_DEVICE_ID") or "0"

    def prepare(self) -> RouteInfo:
        """Builds and tries what it can before a program starts, and leaves no device open."""
        return self.info

    def diagnose(self) -> str:
        """The route's own line in `samebits doctor`."""
        return str(self.info)

    def start(self) -> None:
        """Makes our own ops work in this process. `routes.started()` calls it, once."""
        self._load_glue(self.info.backend)

    def start_built_in(self) -> Runner:
        """In place of start(): makes TensorFlow's own ops go to CANN's kernels, in this runner."""
        raise SamebitsError(
            "CANN's own kernels can be reached only through npu_bridge or npu_device, and this is "
            f"the {self.name} route. `samebits doctor` shows why. To see what they would give by "
            "their source, use `samebits run --semantics cann`."
        )

    def missing_ops(self) -> dict[str, str]:
        """Those of our ops that cannot run on this route, each with the reason."""
        return {}

    def runner(self) -> Runner:
        """What gets the functions of a check to the kernels."""
        return Runner()

    def run_chained(self, runner: Runner, op: str, x: Any, y: Any) -> Any:
        """op(op(x, y), y) on float32 arrays of one shape. The first result stays where it is."""
        emit = functools.partial(self.emitters[op], semantics=RULE_SETS[0])
        chain = runner.prepare(lambda x, y: [emit(emit(x, y), y)], "float32", (x.shape, y.shape))
        with self.proving(op):
            return chain(x, y)[0]

    def describe(self) -> RouteInfo:
        """For the report of a check. Unlike `info` it names the chip, which it may open to ask."""
        return self.info

    def take_over(self, semantics: str, ops: Iterable[str]) -> None:
        """From here on, these ops of TensorFlow's run on our kernels, under these rules."""
        glue.take_over(semantics, ops)

    @contextlib.contextmanager
    def proving(self, op: str) -> Iterator[None]:
        """Raises unless the op runs in the block, on the kernel that the route was started for."""
        before = counters.of_this_process().launches()[op]
        yield
        if counters.of_this_process().launches()[op] == before:
            raise SamebitsError(
                f"{op} gave a result, but our kernel was not launched. Run `samebits doctor`."
            )

    def rules_that_ran(self, counts: counters.Counters) -> list[str]:
        """In the `samebits run` that made these counts."""
        return counts.rules_that_ran()

    def exit_report(self, counts: counters.Counters) -> list[str]:
        """The lines that say what reached our kernels in that run, and what did not."""
        launches = counts.launches()
        shown = {op: launches[op] for op in counts.worth_showing(launches, self.settings)}
        lines = [f"launches: {screen.counts(shown)}"]
        if not any(launches.values()):
            ops = listed(counts.taken_over(native.chosen_ops(self.settings)), "or")
            lines.append(f"no kernel was launched: no {ops} reached samebits.")
        return lines

    def last_words(self) -> list[str]:
        """What ends that run's report, because it must not be overlooked."""
        return []

    def _load_glue(self, backend: str) -> None:
        glue.load().library.samebits_tf_set_backend(BACKENDS.index(backend))
        glue.load().library.samebits_tf_choose(native.op_mask(native.chosen_ops(self.settings)))
        self.emitters = glue.load().emitters


class SimulatorRoute(Route):
    name = "simulator"
