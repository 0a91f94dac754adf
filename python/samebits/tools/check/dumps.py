"""`samebits check DUMPS`: which rules the nodes in CANN's dumps follow. No kernel of ours runs."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Iterable, Iterator, NamedTuple, Sequence

from tqdm import tqdm

from samebits import native
from samebits import ops as op_modules
from samebits.base import screen
from samebits.base.bits import Array
from samebits.base.errors import SamebitsError
from samebits.base.files import errors_naming
from samebits.base.report import Omission, Report
from samebits.base.screen import counted
from samebits.base.settings import Settings
from samebits.base.terms import OWNERS, beside, validated
from samebits.tools.check import dump_files, folders, operands
from samebits.tools.check.folders import Dump
from samebits.tools.check.judge import Answer, Call, Judgement, judge
from samebits.tools.check.reference import Reference

_NODES_SHOWN, _REASONS_SHOWN, _REASONS_KEPT, _EXAMPLES_SHOWN = 6, 2, 1000, 1
_BATCH_DUMPS, _BATCH_ELEMENTS = 32, 1 << 16
_AMONG_DUMPS = "It may be a recording. Check it by itself, and keep it apart from the dumps."


@dataclass
class DumpedNode:
    name: str
    op: str
    dtype: str
    reference: str  # for TensorFlow's rules; that for CANN's is always the NumPy statement
    mismatches: dict[str, int]  # by rule set
    dumps: int = 0
    elements: int = 0
    # Where it first departs from the expected rules: the file, and the elements.
    file: str | None = None
    message: str | None = None

    @property
    def follows(self) -> list[str]:
        """The rule sets whose bits all of its dumps have."""
        return [rules for rules, count in self.mismatches.items() if not count]


@dataclass(repr=False)
class DumpsReport(Report):
    """True, as is `ok`, if every dump of our ops was judged, and follows the expected rules."""

    unit = "elements"

    expect: str
    ops: list[str]
    files_of_other_ops: int = 0
    other_files: int = 0
    unexamined: int = 0
    not_examined: list[str] = field(default_factory=list)  # the reasons for the first of those
    could_be_widened: bool = False
    _nodes: dict[tuple[str, str, str], DumpedNode] = field(default_factory=dict)

    def add(self, dump: Dump, name: str, call: Call, judgements: Sequence[Judgement]) -> None:
        """Takes one judgement for each rule set. All dumps of a node share one row."""
        kind, first = (call.op.name, call.form.name), judgements[0]
        new = DumpedNode(name, *kind, first.reference, dict.fromkeys(beside(self.expect), 0))
        node = self._nodes.setdefault((dump.node, *kind), new)
        node.dumps += 1
        node.elements += first.elements
        for judgement in judgements:
            if judgement.difference is not None:
                node.mismatches[judgement.rules] += judgement.difference.elements
                if judgement.rules == self.expect and node.message is None:
                    node.file, node.message = str(dump.path), judgement.difference.message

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
    def _judged_ops(self) -> list[str]:
        return [op for op in self.ops if any(node.op == op for node in self._nodes.values())]

    @property
    def caveats(self) -> list[str]:
        return op_modules.caveats(self._judged_ops)

    @property
    def examined(self) -> int:
        return self.elements

    @property
    def omissions(self) -> list[Omission]:
        return [Omission.because(reason) for reason in self.not_examined]

    @property
    def findings(self) -> list[str]:
        return [f"{node.file}: {node.message}" for node in self.nodes if node.message]

    def _verdicts(self) -> tuple[str, str, str]:
        rules, judged = f"{OWNERS[self.expect]} rules", screen.listed(self._judged_ops or [""])
        return (
            f"Verdict: every dumped node of {judged} follows {rules}.",
            f"Verdict: DIFFERENT from {rules}, in {counted(len(self.findings), 'node')}.",
            f"Verdict: cannot tell. The check is INCOMPLETE; the rest follows {rules}. Fix or move "
            "the files above."
            if self.elements
            else f"Verdict: cannot tell. No dump of {screen.listed(self.ops, 'or')} was judged.",
        )

    def _own_keys(self) -> dict[str, Any]:
        keys = ["expect", "ops", "elements", "mismatches", "unexamined", "not_examined"]
        keys += ["files_of_other_ops", "other_files", "could_be_widened", "caveats"]
        nodes = [{**asdict(node), "follows": node.follows} for node in self.nodes]
        return {**{key: getattr(self, key) for key in keys}, "nodes": nodes}

    def _details(self, full: bool) -> list[str]:
        lines = []
        wrong = [node for node in self.nodes if node.message]
        for node in wrong if full else wrong[:1]:
            title, *examples = str(node.message).split("\n")
            file = str(node.file) if full else screen.shortened(str(node.file), screen.WIDTH - 4)
            lines += [f"In {file}:", f"  {title}", *examples[: None if full else _EXAMPLES_SHOWN]]
        other = next(rules for rules in beside(self.expect) if rules != self.expect)
        if wrong and all(other in node.follows for node in self.nodes):
            lines.append(
                f"All follow {OWNERS[other]} rules. If you expect that, add --expect {other}."
            )
        elif self.could_be_widened:
            lines.append(operands.WIDENED_HINT)
        default = native.default_ops()
        if wrong and all(node.op not in default and other in node.follows for node in wrong):
            lines.append(f"If the run had the default ops, add --ops {','.join(default)}.")
        if self.unexamined:
            shown, more = screen.first(self.not_examined, _REASONS_SHOWN, full)
            reasons = [reason if full else screen.shortened(reason, 170) for reason in shown]
            lines += [f"Not examined: {counted(self.unexamined, 'file')}."]
            lines += [*(f"  {reason}" for reason in reasons), *more]
        return lines

    def _blocks(self, full: bool) -> list[screen.Block]:
        nodes = self.nodes
        dumps = counted(sum(node.dumps for node in nodes), "dump")
        others = counted(self.files_of_other_ops, "file")
        blocks: list[screen.Block] = [
            f"{dumps} of {counted(len(nodes), 'node')}, {counted(self.elements, 'element')}. "
            f"Skipped: {others} of other ops, and {self.other_files:,} more."
        ]
        if nodes:
            shown, more = screen.first(nodes, _NODES_SHOWN, full)
            rows = [(n.name, n.op, n.dtype, n.dumps, _followed(n)) for n in shown]
            blocks += [screen.Table(("node", "op", "type", "dumps", "follows"), rows), *more]
        return [*blocks, *self._details(full), *self.caveats, self.verdict]


def _followed(node: DumpedNode) -> str:
    is_both = len(node.follows) == len(node.mismatches) == 2
    return "both" if is_both else ", ".join(node.follows) or "neither"


def check(
    settings: Settings, path: Path, expect: str, dtype: str | None, ops: native.OpNames | None
) -> DumpsReport:
    """As `samebits.check_dumps`."""
    wanted = native.ops_named(native.ALL if ops is None else ops)
    report = DumpsReport(validated(expect), wanted)
    if not folders.has_dumps(path):
        raise SamebitsError(
            f"{screen.printable(str(path))} has none of CANN's dumps, which are named "
            "TYPE.NODE.TASK.STREAM.TIME."
        )
    with Reference(settings) as reference:
        for batch in _batches(_read_all(path, dtype, report)):
            for dumped in _with_references(reference, batch, expect):
                _judge(reference, dumped, report)
    return report


class _Dumped(NamedTuple):
    dump: Dump
    node: str
    call: Call
    result: Array
    could_be_widened: bool  # and was read as float32 all the same

    @property
    def size(self) -> int:
        return int(max(self.call.case.x.size, self.call.case.y.size, self.result.size))


def _read_all(path: Path, dtype: str | None, report: DumpsReport) -> Iterator[_Dumped]:
    """Every other file goes into the report as it is met."""
    for found in tqdm(folders.find(path), unit=" dumps", disable=None, leave=False):
        if isinstance(found, Dump) and found.op.name not in report.ops:
            report.files_of_other_ops += len(found.converted) or 1
        elif isinstance(found, Dump):
            try:
                yield _read(found, dtype)
            except SamebitsError as error:
                report.add_unexamined(str(error))
        elif isinstance(found, folders.Unreadable):
            report.add_unexamined(str(found))
        elif isinstance(found, folders.Recorded):
            report.add_unexamined(f"{found.path}: {_AMONG_DUMPS}")
        elif found.op_type is None:
            report.other_files += 1
        else:
            report.files_of_other_ops += 1


def _read(dump: Dump, dtype: str | None) -> _Dumped:
    name, given = dump_files.read(dump)
    # A folder may hold nodes of several types, and only the converter's .npy files hide theirs.
    is_untyped = any(tensor.kind == "npy" for tensor in dump.converted.values())
    could_be_widened = is_untyped and operands.could_be_widened(given)
    if could_be_widened:
        takes_dtype = dtype == "bfloat16"
    else:
        takes_dtype = is_untyped and given[0].array.dtype.kind != "f"
    with errors_naming(dump.path):
        call, (result,) = operands.as_call(dump.op, given, dtype if takes_dtype else None)
    return _Dumped(dump, name, call, result, could_be_widened and not takes_dtype)


def _batches(all_dumped: Iterable[_Dumped]) -> Iterator[list[_Dumped]]:
    """In order. Asking the reference takes longer than judging a small dump, so they go in lots."""
    batch: list[_Dumped] = []
    elements = 0
    for dumped in all_dumped:
        batch.append(dumped)
        elements += dumped.size
        if len(batch) == _BATCH_DUMPS or elements >= _BATCH_ELEMENTS:
            yield batch
            batch, elements = [], 0
    yield batch


def _with_references(reference: Reference, batch: list[_Dumped], expect: str) -> list[_Dumped]:
    """A large dump is left as it is, for the judge to take in pieces."""
    small = [i for i, dumped in enumerate(batch) if dumped.size < _BATCH_ELEMENTS]
    calls = [batch[i].call for i in small]
    reference.request_many(
        [(call.op, call.form, call.case.x, call.case.y) for call in calls], beside(expect)
    )
    for i, call, known in zip(small, calls, reference.result()):
        batch[i] = batch[i]._replace(call=call._replace(known=known))
    return batch


def _judge(reference: Reference, dumped: _Dumped, report: DumpsReport) -> None:
    dump, name, call, result, could_be_widened = dumped
    answers = [
        Answer(rules, result, may_be_canns=not dump.is_ours, with_examples=rules == report.expect)
        for rules in beside(report.expect)
    ]
    judgements = judge(reference, call, answers)
    report.add(dump, name, call, judgements)
    if could_be_widened:
        report.could_be_widened |= any(j.difference for j in judgements if j.rules == report.expect)
