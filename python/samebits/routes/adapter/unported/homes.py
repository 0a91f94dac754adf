"""Knows the home of each variable: the one side that has its value.

A variable is made, initialized and restored on the host. It moves to the NPU before the first run
that computes with it there. If a run needs it on the host, it is pinned there for good.
"""

from __future__ import annotations

import contextlib
import itertools
import threading
from typing import Any, Callable, Container, Hashable, Iterator, NamedTuple, NoReturn

from samebits.base import messages
from samebits.base.errors import SamebitsError
from samebits.routes.adapter.node_log import NodeLog
from samebits.routes.adapter.unported import plan, telling
from samebits.routes.adapter.unported.parts import Part
from samebits.routes.adapter.unported.plan import Plan
from samebits.tf import installed
from samebits.tf.graph_defs import Graph

# Ends every error that comes from our guess that a program does not drive the adapter itself.
IF_PORTED = (
    "If the program drives the adapter itself, say so with `samebits run --ported`, or with "
    "SAMEBITS_PORTED=1."
)
_SECONDS_TO_WAIT = 60
Planner = Callable[[Graph, "dict[str, bool]"], Plan]


class Built(NamedTuple):
    plan: Plan
    call: Any
    # Gives the user's file and line for the name of a node.
    line_of: Callable[[str], str]


class Homes:
    """Those of one Session, or those of eager mode."""

    def __init__(self, supported: Container[str], log: NodeLog) -> None:
        self._supported, self._log = supported, log
        self.lock = threading.Condition()
        self.on_npu: dict[str, Any] = {}  # their nodes there, by their keys
        self.pinned: set[str] = set()
        self._built: dict[Hashable, tuple[Built, Iterator[int]]] = {}
        self._running: dict[object, set[str]] = {}  # what each run that is under way may write

    @contextlib.contextmanager
    def running(
        self,
        key: Hashable,
        build: Callable[[Planner], Built],
        run_once: Callable[[Graph, list[Part]], object],
    ) -> Iterator[Any]:
        """Gives what `build` has made for that key, with each variable where its plan has it."""
        token = object()
        with self.lock:
            built, runs = self._built.get(key) or (None, itertools.count(1))
            while built is None or not self._fits(built.plan):
                built = self._settled(build, run_once, may_move=True)
                if built:
                    self._built[key] = built, runs
                else:  # A variable has no value yet. The run may give it one, or raise the error.
                    built = self._settled(build, run_once, may_move=False)
            telling.of_traffic(built.plan, next(runs), built.line_of)
            self._running[token] = built.plan.written
        try:
            yield built.call
        finally:
            with self.lock:
                del self._running[token]
                self.lock.notify_all()

    def _fits(self, made: Plan) -> bool:
        there = made.variables.keys() & self.on_npu.keys()
        return there == made.on_npu.keys() and self.pinned.isdisjoint(there)

    def _settled(
        self,
        build: Callable[[Planner], Built],
        run_once: Callable[[Graph, list[Part]], object],
        may_move: bool,
    ) -> Built | None:
        def planner(graph: Graph, flags: dict[str, bool]) -> Plan:
            return plan.make(graph, flags, self._supported, self.on_npu, self.pinned, may_move)

        built = build(planner)
        made, errors = built.plan, installed.tensorflow().errors
        self.pinned.update(made.pinned)
        telling.of_pins(made, built.line_of)

        def moving() -> set[str]:
            return {key for key in made.variables if (key in self.on_npu) != (key in made.on_npu)}

        def is_quiet() -> bool:
            return all(map(moving().isdisjoint, self._running.values()))

        if not self.lock.wait_for(is_quiet, _SECONDS_TO_WAIT):
            stop(
                f"The run at {built.line_of('')} must move the variable "
                f"{made.variables[min(moving())].name} between the host and the NPU, but another "
                "run that changes it has not ended. Do this run once before that one starts."
            )
        down = {key: self.on_npu[key] for key in moving() & self.pinned & set(self.on_npu)}
        up = {key: made.on_npu[key] for key in moving() - self.pinned - set(self.on_npu)}
        if down:
            run_once(*plan.moving([], [(made.variables[key], down[key]) for key in sorted(down)]))
            self.on_npu = {key: node for key, node in self.on_npu.items() if key not in down}
        try:
            if up:
                run_once(*plan.moving([(made.variables[key], up[key]) for key in sorted(up)], []))
        except (errors.FailedPreconditionError, errors.NotFoundError):
            return None
        self.on_npu.update(up)
        telling.of_run(made, built.line_of, self._log)
        return built


def stop(cause: str) -> NoReturn:
    with messages.stopping_the_program():
        raise SamebitsError(f"{cause} {IF_PORTED}")
