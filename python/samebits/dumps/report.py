"""What a check of CANN's dumps found. It has a row for each node, however many dumps."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any, Mapping

from samebits import ops as op_modules
from samebits import reports
from samebits.bits.compare import Difference
from samebits.bits.formats import element_count
from samebits.dumps.finding import Dump
from samebits.parity.operands import WIDENED_HINT, Operands
from samebits.reports import counted
from samebits.runtime import choices
from samebits.runtime.semantics import OWNERS, RULE_SETS

_NODES_SHOWN, _REASONS_SHOWN, _REASONS_KEPT, _EXAMPLES_SHOWN = 6, 2, 1000, 1


@dataclass
class DumpedNode:
    name: str
    op: str
    dtype: str
    reference: str  # for TensorFlow's rules; that for CANN's is always the NumPy statement
    dumps: int = 0
    elements: int = 0
    mismatches: dict[str, int] = field(default_factory=lambda: dict.fromkeys(RULE_SETS, 0))
    # Where it first departs from the expected rules: the file, and the elements.
    file: str | None = None
    message: str | None = None

    @property
    def follows(self) -> list[str]:
        """The rule sets whose bits all of its dumps have."""
        return [rules for rules in RULE_SETS if not self.mismatches[rules]]


@dataclass(repr=False)
class DumpsReport(reports.Report):
    """True, as is `ok`, if every dump of our ops was judged, and follows the expected rules."""

    expect: str
    ops: list[str]
    files_of_other_ops: int = 0
    other_files: int = 0
    unexamined: int = 0
    not_examined: list[str] = field(default_factory=list)  # the reasons for the first of those
    could_be_widened: bool = False
    _nodes: dict[tuple[str, str, str], DumpedNode] = field(default_factory=dict)

    def add(
        self,
        dump: Dump,
        name: str,
        operands: Operands,
        differences: Mapping[str, Difference | None],
        reference: str,
    ) -> None:
        kind = (dump.op.name, operands.form.name)
        node = self._nodes.setdefault((dump.node, *kind), DumpedNode(name, *kind, reference))
        node.dumps += 1
        node.elements += element_count(operands.shape)
        for rules, difference in differences.items():
            node.mismatches[rules] += difference.elements if difference else 0
        unexpected = differences[self.expect]
        if unexpected and node.message is None:
            node.file, node.message = str(dump.path), unexpected.message

    def add_unexamined(self, reason: str) -> None:
        self.unexamined += 1
        if len(self.not_examined) < _REASONS_KEPT:
            self.not_examined.append(reason)

    @property
    def nodes(self) -> list[DumpedNode]:
        """Gravest first: those that follow neither rule set, and then the unexpected one."""
        return sorted(self._nodes.values(), key=lambda n: (n.message is None, len(n.follows)))

    @property
    def elements(self) -> int:
        return sum(node.elements for node in self._nodes.values())

    @property
    def mismatches(self) -> int:
        return sum(node.mismatches[self.expect] for node in self._nodes.values())

    @property
    def is_complete(self) -> bool:
        return self.elements > 0 and not self.unexamined

    @property
    def ok(self) -> bool:
        return self.is_complete and not self.mismatches

    @property
    def _judged_ops(self) -> list[str]:
        return [op for op in self.ops if any(node.op == op for node in self._nodes.values())]

    @property
    def caveats(self) -> list[str]:
        return op_modules.caveats(self._judged_ops)

    def __bool__(self) -> bool:
        return self.ok

    @property
    def verdict(self) -> str:
        rules = f"{OWNERS[self.expect]} rules"
        if self.mismatches:
            nodes = sum(node.message is not None for node in self._nodes.values())
            return f"Verdict: DIFFERENT from {rules}, in {counted(nodes, 'node')}."
        if not self.elements:
            return f"Verdict: cannot tell. No dump of {reports.listed(self.ops, 'or')} was judged."
        if self.unexamined:
            return f"Verdict: cannot tell. The check is INCOMPLETE; the rest follows {rules}."
        return f"Verdict: every dumped node of {reports.listed(self._judged_ops)} follows {rules}."

    def as_dict(self) -> dict[str, Any]:
        """What `samebits check --json DUMPS` prints."""
        keys = ["ok", "verdict", "expect", "ops", "elements", "mismatches", "unexamined"]
        keys += ["not_examined", "files_of_other_ops", "other_files", "could_be_widened", "caveats"]
        nodes = [{**asdict(node), "follows": node.follows} for node in self.nodes]
        return {**{k: getattr(self, k) for k in keys}, "complete": self.is_complete, "nodes": nodes}

    def _details(self, full: bool) -> list[str]:
        lines = []
        wrong = [node for node in self.nodes if node.message]
        for node in wrong if full else wrong[:1]:
            title, *examples = str(node.message).split("\n")
            file = str(node.file) if full else reports.shortened(str(node.file), reports.WIDTH - 4)
            lines += [f"In {file}:", f"  {title}", *examples[: None if full else _EXAMPLES_SHOWN]]
        other = next(rules for rules in RULE_SETS if rules != self.expect)
        if wrong and all(other in node.follows for node in self.nodes):
            lines.append(
                f"All follow {OWNERS[other]} rules. If so they should, add --expect {other}."
            )
        elif self.could_be_widened:
            lines.append(WIDENED_HINT)
        default = choices.default_ops()
        if wrong and all(node.op not in default and other in node.follows for node in wrong):
            lines.append(f"If the run had the default ops, add --ops {','.join(default)}.")
        if self.unexamined:
            shown, more = reports.first(self.not_examined, _REASONS_SHOWN, full)
            reasons = [reason if full else reports.shortened(reason, 170) for reason in shown]
            lines += [f"Not examined: {counted(self.unexamined, 'dump')}."]
            lines += [*(f"  {reason}" for reason in reasons), *more]
        return lines

    def _blocks(self, full: bool) -> list[reports.Block]:
        nodes = self.nodes
        dumps = counted(sum(node.dumps for node in nodes), "dump")
        others = counted(self.files_of_other_ops, "file")
        blocks: list[reports.Block] = [
            f"{dumps} of {counted(len(nodes), 'node')}, {counted(self.elements, 'element')}. "
            f"Skipped: {others} of other ops, and {self.other_files:,} more."
        ]
        if nodes:
            shown, more = reports.first(nodes, _NODES_SHOWN, full)
            rows = [(n.name, n.op, n.dtype, n.dumps, _followed(n)) for n in shown]
            blocks += [reports.Table(("node", "op", "type", "dumps", "follows"), rows), *more]
        return [*blocks, *self._details(full), *self.caveats, self.verdict]


def _followed(node: DumpedNode) -> str:
    return ("neither", *node.follows[:1], "both")[len(node.follows)]
