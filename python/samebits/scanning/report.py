"""What a scan found."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from samebits import neighbours, reports, tables
from samebits.reports import counted

_NODES_SHOWN, _OTHER_OPS_SHOWN = 3, 7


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
        return f"  {reports.shortened(self.name, max(reports.WIDTH - 2 - len(about), 20))}{about}"


@dataclass(repr=False)
class ScanReport(reports.Report):
    """What in a model could differ on the 950. It never says that nothing does."""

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

    def as_dict(self) -> dict[str, Any]:
        """What `samebits scan --json` prints."""
        others = [
            {**neighbour._asdict(), "nodes": self.other_ops[neighbour.op]}
            for neighbour in neighbours.among(self.other_ops)
        ]
        return {**asdict(self), "other_ops": others}

    def _section(self, title: str, nodes: list[ScannedNode], full: bool) -> list[str]:
        counts = Counter(node.op for node in nodes)
        shown, more = reports.first(nodes, _NODES_SHOWN, full)
        by_op = tables.counts({op: counts[op] for op in self.ops})
        return [f"{title}: {by_op}", *(node.line(full) for node in shown), *more]

    def _blocks(self, full: bool) -> list[reports.Block]:
        file = self.file if full else reports.shortened(self.file, 55)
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
