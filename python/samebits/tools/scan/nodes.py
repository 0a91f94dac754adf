"""Walks a model's graphs and functions, sorts their nodes, and reports them."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Iterable, Iterator

from samebits import native
from samebits.base import screen
from samebits.base.files import errors_naming
from samebits.base.report import Description, Omission
from samebits.base.screen import counted
from samebits.base.settings import Settings
from samebits.ops import caveats, neighbours
from samebits.tf import installed, xla
from samebits.tools.scan import model_files

_NODES_SHOWN, _FUNCTIONS_SHOWN, _OTHER_OPS_SHOWN = 3, 2, 7
_ROW_KEYS = ("op", "kind", "how", "read_in")
_TOP = ""  # stands for the graph itself, among its functions
_FLOATS = ("float32", "float16", "bfloat16")
_WIDE = ("float64", "complex64", "complex128")
_NOT_TRACED = "the loss, metrics and optimizer that are given to compile()"
_XLA_ADVICE = (
    "XLA's gradients of ReLU and ReLU6 hide NaN. To keep that on the 950, start the program there "
    "with `samebits run --ops all --semantics xla`."
)


@dataclass
class ScannedNode:
    name: str
    function: str | None
    op: str
    dtype: str | None  # None if its function leaves that open
    reason: str | None  # why samebits cannot serve it

    def line(self, full: bool) -> str:
        about = (
            f" ({self.op}, {self.dtype or 'any type'}){f': {self.reason}' if self.reason else ''}"
        )
        if full:
            return f"  {self.name}{f' in {self.function}' if self.function else ''}{about}"
        return f"  {screen.shortened(self.name, max(screen.WIDTH - 2 - len(about), 20))}{about}"


@dataclass(repr=False)
class ScanReport(Description):
    """What in a model could differ on the 950. It never says that nothing does."""

    unit, _what_it_lacks = "nodes", "a scan computes no value"

    file: str
    kind: str
    ops: list[str]
    nodes: int  # in its graphs and all their functions
    served: list[ScannedNode]
    not_served: list[ScannedNode]
    added_by_training: dict[str, int]
    not_chosen: dict[str, int]  # the nodes that --ops would bring in, there or added by training
    caveats: list[str]  # what the cann rules cannot know of `ops`
    other_ops: dict[str, int]  # that CANN computes differently, gravest first
    unknown_ops: list[str]
    # Of the ops above, the float64 and complex nodes, of which nothing is known either.
    unknown_types: dict[str, list[str]] = field(default_factory=dict)
    missing_functions: list[str] = field(default_factory=list)  # called, but not in the file
    missing_ops: list[str] = field(default_factory=list)  # that the installed TensorFlow lacks
    tensorflow: str = ""  # the installed version
    has_float32_convolutions: bool = False
    has_float32_matmuls: bool = False
    xla_compiles_relu6: bool = False
    xla_compiles_a_relu: bool = False  # of either kind

    @property
    def omissions(self) -> list[Omission]:
        missing = [
            Omission(name, None, "the file lacks this function") for name in self.missing_functions
        ]
        untraced = [Omission.because(_NOT_TRACED)] * (self.kind == model_files.TRACED)
        return [*super().omissions, *missing, *untraced]

    @property
    def examined(self) -> int:
        return self.nodes

    def _own_keys(self) -> dict[str, Any]:
        others = [
            {**{key: getattr(row, key) for key in _ROW_KEYS}, "nodes": self.other_ops[row.op]}
            for row in neighbours.among(self.other_ops)
        ]
        return {**asdict(self), "other_ops": others}

    def _section(self, title: str, nodes: list[ScannedNode], full: bool) -> list[str]:
        counts = Counter(node.op for node in nodes)
        shown, more = screen.first(nodes, _NODES_SHOWN, full)
        by_op = screen.counts({op: counts[op] for op in self.ops})
        return [f"{title}: {by_op}", *(node.line(full) for node in shown), *more]

    def _blocks(self, full: bool) -> list[screen.Block]:
        file = self.file if full else screen.shortened(self.file, 55)
        lines = [f"{file}: a {self.kind} of {counted(self.nodes, 'node')}."]
        if self.missing_functions:
            shown, more = screen.first(self.missing_functions, _FUNCTIONS_SHOWN, full)
            lacking = counted(len(self.missing_functions), "function")
            lines.append(
                f"It calls {lacking} that the file lacks, so the counts below may be too low:"
            )
            lines += [f"  {name if full else screen.shortened(name, 80)}" for name in shown] + more
        if self.missing_ops:
            line = f"The installed TensorFlow {self.tensorflow} cannot load it, for lack of "
            line += f"{screen.listed(self.missing_ops)}."
            lines.append(line if full else screen.shortened(line, screen.WIDTH))
        lines += self._section("Nodes that samebits takes over", self.served, full)
        if self.not_served:
            lines += self._section("Nodes that it cannot take over", self.not_served, full)
        for op, count in self.added_by_training.items():
            lines.append(f"It has no {op}, but training all of it would add {count:,}.")
        remarks = [f"Not scanned: {_NOT_TRACED}."] * (self.kind == model_files.TRACED)
        remarks += [*neighbours.not_chosen_lines(self.not_chosen), *self.caveats]
        remarks += [_XLA_ADVICE] if self.xla_compiles_a_relu else []
        remarks += neighbours.hf32_lines(
            self.has_float32_convolutions, self.has_float32_matmuls, full
        )
        taken = (
            sum(len(screen.wrapped(line)) for line in remarks)
            + len(self.added_by_training)
            + 4 * bool(self.missing_functions)
            + bool(self.missing_ops)
        )
        room = max(_OTHER_OPS_SHOWN - taken - bool(self.unknown_types), 1)
        lines += [*remarks, *neighbours.lines(self.other_ops, None if full else room)]
        if self.unknown_types:
            types = screen.listed(
                sorted({t for each in self.unknown_types.values() for t in each}), "or"
            )
            ops = screen.listed(self.unknown_types)
            line = f"Nothing is known of these in {types}: {ops}."
            lines.append(line if full else screen.shortened(line, screen.WIDTH))
        names = f": {', '.join(self.unknown_ops)}" if full and self.unknown_ops else ""
        unknown = counted(len(self.unknown_ops), "other op type")
        return [*lines, f"Nothing is known of {unknown}, which may differ too{names}."]


def _dtype(node: Any) -> str | None:
    """None if it has no type, or a function leaves that open."""
    number = node.attr["T"].type if "T" in node.attr else 0
    try:
        return installed.tensorflow().as_dtype(number).name if number else None
    except (TypeError, KeyError):  # from a newer TensorFlow
        return f"number {number}"


def _is_named_as_a_function(op: str) -> bool:
    """A node may call a function by its name. An op's name is in CamelCase, perhaps after one "_",
    and a function's has a number or a hash after an underscore."""
    return "_" in op[1:] and not installed.knows_op(op)


class _Graph:
    """A graph and its functions, each a body of nodes."""

    def __init__(self, graph: Any) -> None:
        functions = {function.signature.name: function for function in graph.library.function}
        self.bodies = {_TOP: graph.node, **{n: f.node_def for n, f in functions.items() if n}}
        self.missing: set[str] = set()
        self._calls = {
            name: [(callee, node) for node in body for callee in self._callees(node)]
            for name, body in self.bodies.items()
        }
        self._callers_first = self._in_order()
        self.compiled = {name for name, f in functions.items() if xla.is_marked(f)}
        for name in self._callers_first:
            calls = self._calls[name]
            self.compiled.update(c for c, n in calls if name in self.compiled or xla.is_marked(n))

    def _callees(self, node: Any) -> Iterator[str]:
        if node.op in self.bodies:
            yield node.op
        elif _is_named_as_a_function(node.op):
            self.missing.add(node.op)
        for value in node.attr.values():
            for function in filter(lambda f: f.name, (value.func, *value.list.func)):
                if function.name in self.bodies:
                    yield function.name
                elif not installed.knows_op(function.name):  # A gradient may name an op instead.
                    self.missing.add(function.name)

    def _in_order(self) -> list[str]:
        """Each before those that it calls, but for recursion."""
        done, seen = [], set()
        stack = [(name, False) for name in self.bodies]
        while stack:
            name, is_finished = stack.pop()
            if is_finished:
                done.append(name)
            elif name not in seen:
                seen.add(name)
                stack += [(name, True), *((callee, False) for callee, _ in self._calls[name])]
        return done[::-1]

    def float_nodes(self, ops: Iterable[str], with_top: bool) -> Counter[str]:
        """Of each op, the most that one call into the model holds. Exporters trace a layer several
        times over, so a sum over all functions would count its nodes again and again."""
        wanted, counts = set(ops), {}
        most: Counter[str] = Counter()
        for name in reversed(self._callers_first):
            nodes = (node for node in self.bodies[name] if node.op in wanted)
            counts[name] = Counter(node.op for node in nodes if _dtype(node) in (None, *_FLOATS))
            if name != _TOP or with_top:
                for callee, _ in self._calls[name]:
                    counts[name] += counts.get(callee, Counter())
            most |= counts[name]
        return most

    def our_nodes(self, chosen: Iterable[str]) -> Iterator[ScannedNode]:
        ops = {native.own_name(name): op for name, op in native.ops().items()}
        ops.update((name, native.ops()[name]) for name in chosen)
        for name, body in self.bodies.items():
            for node in (node for node in body if node.op in ops):
                dtype, why = _dtype(node), None
                if dtype not in (None, *ops[node.op].dtypes):
                    why = f"samebits has no {dtype} kernel"
                elif name in self.compiled or xla.is_marked(node):
                    why = "XLA compiles it"
                yield ScannedNode(node.name, name or None, ops[node.op].name, dtype, why)


def scan(settings: Settings, path: Path, load: bool = False) -> ScanReport:
    """As `samebits.scan`."""
    chosen = native.audited_ops(settings)
    others = [op for op in native.ops() if op not in chosen]
    model = model_files.read(path, load)
    forward = {op: op[: -len("Grad")] for op in native.ops() if op.endswith("Grad")}
    # A model may be run by the TensorFlow that wrote it, or by the one that is installed.
    rows = neighbours.among(
        [row.op for row in neighbours.NEIGHBOURS], [installed.version(), *model.written_by]
    )
    known = [row.op for row in rows]
    ours: list[ScannedNode] = []
    counts: Counter[str] = Counter()
    types: Counter[str] = Counter()
    wide: dict[str, set[str]] = {}
    missing: set[str] = set()
    compiled: set[str] = set()
    in_float32: set[str] = set()
    with errors_naming(model.path):
        for graph in map(_Graph, model.graphs):
            ours += graph.our_nodes(chosen)
            wanted = [*known, *others, *forward.values()]
            counts |= graph.float_nodes(wanted, not model.is_object_based)
            missing |= graph.missing
            compiled.update(
                node.op for name in graph.compiled for node in graph.bodies.get(name, ())
            )
            for node in (node for body in graph.bodies.values() for node in body):
                if node.op not in graph.bodies and node.op not in graph.missing:
                    types[node.op] += 1
                if _dtype(node) == "float32":
                    in_float32.add(node.op)
                if node.op in wanted and _dtype(node) in _WIDE:
                    wide.setdefault(node.op, set()).add(str(_dtype(node)))
    present = {op.name for op in map(native.op_of_type, types) if op}
    added = {op: counts[of] for op, of in forward.items() if counts[of] and op not in present}
    if model.kind == model_files.TRACED:  # It has all the gradients that training makes.
        added = {}
    covered = native.in_order([*chosen, *(node.op for node in ours)])
    return ScanReport(
        str(model.path),
        model.kind,
        covered,
        sum(types.values()),
        [node for node in ours if node.reason is None],
        [node for node in ours if node.reason is not None],
        added,
        {op: counts[op] or added[op] for op in others if counts[op] or op in added},
        caveats(op for op in covered if op in present or op in added),
        {neighbour.op: counts[neighbour.op] for neighbour in rows if counts[neighbour.op]},
        sorted(kind for kind in types if kind not in known and not native.op_of_type(kind)),
        {op: sorted(wide[op]) for op in sorted(wide)},
        sorted(missing),
        sorted(op for op in types if not (native.op_of_type(op) or installed.knows_op(op))),
        installed.version(),
        any(op.startswith(("Conv", "DepthwiseConv")) for op in in_float32),
        any("MatMul" in op or op == "Einsum" for op in in_float32),
        any(op.startswith("Relu6") for op in compiled),
        any(op.startswith("Relu") for op in compiled),
    )
