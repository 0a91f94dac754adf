"""Keeps the variables of a Session that samebits sent to the NPU the same on both sides.

The host and the NPU each have their own copy of a variable, and the adapter decides for each run
which copy it uses. A run that saves, restores or initializes an iterator often uses the host's,
and the training step the NPU's. So before a run uses a copy that is out of date, we bring it up to
date from the other side. Where we cannot, the run stops before it has begun.
"""

from __future__ import annotations

import ctypes
import functools
import threading
from typing import Any, Callable, Hashable, NamedTuple, NoReturn

from samebits.base import messages
from samebits.base.errors import SamebitsError
from samebits.routes.adapter.split_graph import ADAPTER_OPS, SplitGraph
from samebits.tf import glue, installed, sessions
from samebits.tf.sessions import VARIABLE_OPS

# Ends every error that comes from our guess that a program does not drive the adapter itself.
IF_PORTED = (
    "If the program drives the adapter itself, say so with `samebits run --ported`, or with "
    "SAMEBITS_PORTED=1."
)
HOST, NPU = "the host", "the NPU"
# Any other op that is given a variable's handle may change the variable.
_READERS = ["ReadVariableOp", "ResourceGather", "ResourceGatherNd", "VariableShape"]
_READERS += ["VarIsInitializedOp", "IsVariableInitialized"]
# How the adapter refuses a graph in which it has put a variable on one side and an op that changes
# it on the other.
_REFUSED_SPLIT = "Ref Tensors (e.g., Variables)"
# What a graph must keep on the host, as in tf_ops/unported.cc, and the warning that says why.
_NOTHING, _ALL_VARIABLES, _EVERYTHING = range(3)
_WHY_KEPT = {
    _ALL_VARIABLES: "an op that stays on the host, such as a py_func, lies between the uses of a "
    "variable. So the variables of that run stay on the host too, which is slower.",
    _EVERYTHING: "a run changes a variable inside TensorFlow 1's while_loop, and the NPU would "
    "lose that change. So the run stays on the host. To avoid that, call "
    "tf.compat.v1.enable_control_flow_v2() and enable_resource_variables() first.",
}
_Judge = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_char_p)


class Use(NamedTuple):
    """What one run does with one variable."""

    variable: str
    side: str
    writes: bool
    op: str  # one that uses the variable there, for messages


class _Built(NamedTuple):
    """A function of the Session that runs a graph, and what that graph does with variables."""

    run: Callable[..., Any]
    uses: list[Use]


class Variables(sessions.Supervisor):
    """Those of one Session. Each is known by the name of its node."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._newest: dict[str, Use] = {}  # the last write, while the other side lacks it
        self._uses: dict[Hashable, list[Use]] = {}  # by the feeds and fetches of a run
        # The variables that datasets use. An iterator reads them, though its own graph does not
        # show them.
        self._in_datasets: dict[str, Use] = {}
        self._copiers: dict[bytes, _Built] = {}

    def run(self, session: Any, key: Hashable, run: Callable[[], Any]) -> Any:
        """TensorFlow builds a graph in the first run with this key, and keeps it for the rest."""
        if key in self._uses:
            return self._call(session, _Built(run, self._uses[key]))

        def is_up_to_date(uses: list[Use]) -> bool:
            if self._stale(uses):
                return False
            self._uses[key] = uses
            return True

        try:
            return self._building(session, run, is_up_to_date)[0]
        finally:
            self._note_writes(self._uses.get(key, []))

    def make_callable(self, session: Any, options: Any) -> Callable[..., Any]:
        return functools.partial(self._call, session, self._callable(session, options))

    def before_partial_run(self) -> None:
        _stop("The adapter runs a graph in one piece. Use Session.run and not partial_run.")

    def _callable(self, session: Any, options: Any, keep: int = _NOTHING) -> _Built:
        build = functools.partial(sessions.new_callable, session, options)
        return _Built(*self._building(session, build, keep=keep))

    def _call(self, session: Any, built: _Built, *arguments: Any, **keywords: Any) -> Any:
        self._update(session, built.uses)
        try:
            return built.run(*arguments, **keywords)
        finally:  # A run that fails may have written too.
            self._note_writes(built.uses)

    def _building(
        self,
        session: Any,
        build: Callable[[], Any],
        may_run: Callable[[list[Use]], bool] = lambda uses: True,
        keep: int = _NOTHING,
    ) -> tuple[Any, list[Use]]:
        """Calls `build` until it has built a graph that is sound and that `may_run` accepts."""
        errors = installed.tensorflow().errors
        watch_next_graph = glue.load().library.samebits_tf_watch_next_graph
        uses: list[Use] = []
        must_keep, is_stale = _NOTHING, False

        def judge(listing: bytes) -> bool:
            nonlocal uses, must_keep, is_stale
            graph = SplitGraph(listing.decode())
            uses = self._uses_in(session, graph)
            must_keep = _must_keep(session, graph, uses)
            is_stale = must_keep == _NOTHING and not may_run(uses)
            return must_keep == _NOTHING and not is_stale

        callback = _Judge(judge)
        while True:
            uses, must_keep, is_stale = [], _NOTHING, False
            watch_next_graph(callback, keep)
            try:
                return build(), uses
            except errors.OpError as error:
                if _REFUSED_SPLIT in error.message:
                    must_keep = _ALL_VARIABLES
                if must_keep == _NOTHING and not is_stale:
                    raise
                if must_keep <= keep and not is_stale:
                    _stop(f"The adapter cannot split this run: {error.message}")
            finally:
                watch_next_graph(None, _NOTHING)
            if is_stale:
                self._update(session, uses)
            else:
                keep = must_keep
                messages.warn_once(_WHY_KEPT[keep])

    def _uses_in(self, session: Any, graph: SplitGraph) -> list[Use]:
        uses = []
        for node in graph.nodes:
            if node.op not in VARIABLE_OPS:
                continue
            ops = [taker.op for taker in graph.takers(node)]
            writers = [op for op in ops if _may_write(session, node.op, op)]
            side = NPU if graph.is_on_npu(node) else HOST
            uses.append(Use(node.name, side, bool(writers), [*writers, *ops, node.op][0]))
            if any("Dataset" in op for op in writers):
                self._in_datasets[node.name] = uses[-1]
        if any(node.op.startswith("IteratorGetNext") for node in graph.nodes):
            uses += self._in_datasets.values()
        return uses

    def _stale(self, uses: list[Use]) -> list[Use]:
        return [use for use in uses if self._newest.get(use.variable, use).side != use.side]

    def _note_writes(self, uses: list[Use]) -> None:
        with self._lock:
            self._newest.update((use.variable, use) for use in uses if use.writes)

    def _update(self, session: Any, uses: list[Use]) -> None:
        """Copies each variable that the other side has changed to the side that will use it."""
        if not self._newest or not self._stale(uses):
            return
        with self._lock:
            for source, target in ((HOST, NPU), (NPU, HOST)):
                pending = {use.variable: use for use in self._stale(uses) if use.side == target}
                while pending:
                    for name in self._copy(session, list(pending.values()), source, target):
                        del pending[name], self._newest[name]

    def _copy(self, session: Any, uses: list[Use], source: str, target: str) -> list[str]:
        """Copies as many as one graph can, because the NPU compiles each graph. Returns those."""
        errors = installed.tensorflow().errors
        reads, assignments = {}, {}
        for use in uses:
            read, assignment = self._nodes_for_copying(session, use)
            value = assignment.inputs[1].name
            # Two variables may share the tensor of their initial value, and one run can feed that
            # only once.
            if value not in assignments:
                reads[use.variable], assignments[value] = read.name, assignment.name
        try:
            values = self._copier(session, source, fetch=reads.values())()
        except (errors.FailedPreconditionError, errors.NotFoundError):
            # One of the variables has no value to copy, as after a restore that failed. Halving the
            # list finds it.
            half = uses[: len(uses) // 2]
            return self._copy(session, half, source, target) if half else list(reads)
        self._copier(session, target, feed=assignments, target=assignments.values())(*values)
        return list(reads)

    def _nodes_for_copying(self, session: Any, use: Use) -> tuple[Any, Any]:
        """A tensor with the variable's value, and an op that assigns to it."""
        try:
            variable = session.graph.get_operation_by_name(use.variable)
        except KeyError:
            self._cannot_copy(use, "it is made inside a function")
        read, assignment = sessions.read_of(variable), sessions.assignment_to(variable)
        if read is None or assignment is None:
            self._cannot_copy(use, "the graph has no plain op to read or to assign it")
        return read, assignment

    def _copier(self, session: Any, side: str, **nodes: Any) -> Any:
        from tensorflow.core.protobuf.config_pb2 import CallableOptions

        options = CallableOptions(**{kind: list(group) for kind, group in nodes.items()})
        key = side.encode() + options.SerializeToString()
        if key not in self._copiers:
            self._copiers[key] = self._callable(
                session, options, _EVERYTHING if side == HOST else _NOTHING
            )
        for use in self._copiers[key].uses:
            if use.side != side:
                self._cannot_copy(use, f"the adapter will not read or assign it on {side} alone")
        return self._copiers[key].run

    def _cannot_copy(self, use: Use, cause: str) -> NoReturn:
        write = self._newest[use.variable]
        _stop(
            f"The variable {use.variable} was last changed by {write.op} on {write.side}, and this "
            f"run would give {use.op} the other side's copy, which is out of date. samebits cannot "
            f"copy it, because {cause}. Make it with tf.get_variable or tf.Variable, outside any "
            "function or control dependency."
        )


def _may_write(session: Any, variable_op: str, op: str) -> bool:
    if op in _READERS:
        return False
    if variable_op == "VarHandleOp":
        return True
    # The name may be a function's, and a function cannot take a variable by reference.
    is_op = hasattr(installed.tensorflow().raw_ops, op)
    return is_op and any(one.is_ref for one in installed.op_definition(op, session.graph).input_arg)


def _must_keep(session: Any, graph: SplitGraph, uses: list[Use]) -> int:
    """What to keep on the host when building the graph again, or _NOTHING if it is sound."""
    for node in graph.nodes:
        is_npus = node.op in VARIABLE_OPS and graph.is_on_npu(node)
        takers = graph.takers_in_loops(node) if is_npus else []
        if any(_may_write(session, node.op, taker.op) for taker in takers):
            return _EVERYTHING
    # The variables stay on the host if a handle would cross to the NPU, where it means nothing, or
    # if the run would use both copies of one.
    passes_handle = any(node.passes_handle for node in graph.nodes if node.op in ADAPTER_OPS)
    copies = {(use.variable, use.side) for use in uses}
    uses_both = len(copies) > len({use.variable for use in uses})
    return _ALL_VARIABLES if passes_handle or uses_both else _NOTHING


def _stop(cause: str) -> NoReturn:
    with messages.stopping_the_program():
        raise SamebitsError(f"{cause} {IF_PORTED}")
