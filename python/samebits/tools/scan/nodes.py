"""Walks a model's graphs and functions, sorts their nodes, and reports them."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Iterable, Iterator

from samebits import native
from samebits.base import screen
from samebits.base.errors import SamebitsError
from samebits.base.files import errors_naming
from samebits.base.report import Description
from samebits.base.screen import counted
from samebits.base.settings import Settings
from samebits.ops import caveats, neighbours
from samebits.tf import installed
from samebits.tools.scan import model_files

_NODES_SHOWN, _OTHER_OPS_SHOWN = 3, 7
_TOP = ""  # stands for the graph itself, among its functions
_FLOATS = ("float32", "float16", "bfloat16")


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

    @property
    def examined(self) -> int:
        return self.nodes

    def _own_keys(self) -> dict[str, Any]:
        others = [
            {**neighbour._asdict(), "nodes": self.other_ops[neighbour.op]}
            for neighbour in neighbours.among(self.other_ops)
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
        lines += self._section("Nodes that samebits serves", self.served, full)
        if self.not_served:
            lines += self._section("Nodes that it cannot serve", self.not_served, full)
        for op, count in self.added_by_training.items():
            lines.append(f"It has no {op}, but training it would add {count:,}.")
        remarks = [*neighbours.not_chosen_lines(self.not_chosen), *self.caveats]
        room = _OTHER_OPS_SHOWN - len(remarks) - len(self.added_by_training)
        lines += [*remarks, *neighbours.lines(self.other_ops, None if full else room)]
        names = f": {', '.join(self.unknown_ops)}" if full and self.unknown_ops else ""
        unknown = counted(len(self.unknown_ops), "other op type")
        return [*lines, f"Nothing is known of {unknown}, which may differ too{names}."]


def _is_for_xla(attributes: Any) -> bool:
    return any(
        key in attributes and attributes[key].b for key in ("_XlaMustCompile", "_XlaCompile")
    )


def _dtype(node: Any) -> str | None:
    """None if it has no type, or a function leaves that open."""
    number = node.attr["T"].type if "T" in node.attr else 0
    try:
        return installed.tensorflow().as_dtype(number).name if number else None
    except (TypeError, KeyError):  # from a newer TensorFlow
        return f"number {number}"


class _Graph:
    """A graph and its functions, each a body of nodes."""

    def __init__(self, graph: Any) -> None:
        functions = {function.signature.name: function for function in graph.library.function}
        self.bodies = {_TOP: graph.node, **{n: f.node_def for n, f in functions.items() if n}}
        self._calls = {
            name: [(callee, node) for node in body for callee in self._callees(node)]
            for name, body in self.bodies.items()
        }
        self._callers_first = self._in_order()
        self.compiled = {name for name, f in functions.items() if _is_for_xla(f.attr)}
        for name in self._callers_first:
            calls = self._calls[name]
            self.compiled.update(
                c for c, n in calls if name in self.compiled or _is_for_xla(n.attr)
            )

    def _callees(self, node: Any) -> Iterator[str]:
        if node.op in self.bodies:
            yield node.op
        for value in node.attr.values():
            for function in filter(lambda f: f.name, (value.func, *value.list.func)):
                if function.name in self.bodies:
                    yield function.name
                elif function.name.startswith("__inference_"):  # Other names may be of ops.
                    raise SamebitsError(f"It is cut short: it lacks its function {function.name}.")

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
                elif name in self.compiled or _is_for_xla(node.attr):
                    why = "XLA compiles it"
                yield ScannedNode(node.name, name or None, ops[node.op].name, dtype, why)


def scan(settings: Settings, path: Path) -> ScanReport:
    """As `samebits.scan`."""
    chosen = native.chosen_ops(settings)
    others = [op for op in native.ops() if op not in chosen]
    model = model_files.read(path)
    forward = {op: op[: -len("Grad")] for op in native.ops() if op.endswith("Grad")}
    known = [neighbour.op for neighbour in neighbours.NEIGHBOURS]
    ours: list[ScannedNode] = []
    counts: Counter[str] = Counter()
    types: Counter[str] = Counter()
    with errors_naming(model.path):
        for graph in map(_Graph, model.graphs):
            ours += graph.our_nodes(chosen)
            wanted = [*known, *others, *forward.values()]
            counts |= graph.float_nodes(wanted, not model.is_object_based)
            for body in graph.bodies.values():
                types.update(node.op for node in body if node.op not in graph.bodies)
    present = {op.name for op in map(native.op_of_type, types) if op}
    added = {op: counts[of] for op, of in forward.items() if counts[of] and op not in present}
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
        caveats(covered),
        {neighbour.op: counts[neighbour.op] for neighbour in neighbours.among(+counts)},
        sorted(kind for kind in types if kind not in known and not native.op_of_type(kind)),
    )
