"""What a check of kernels found, with a row for each op, type and rule set."""

from __future__ import annotations

from dataclasses import asdict, astuple, dataclass, field
from typing import Any

from samebits import ops
from samebits.base import screen
from samebits.base.report import Omission, Report
from samebits.base.terms import CANN
from samebits.routes.route import RouteInfo
from samebits.tools.check.judge import Call, Judgement

MESSAGES_PER_ROW = 3
_FAILURES_SHOWN, _OMISSIONS_SHOWN = 1, 8
_HEADER = ("op", "type", "rules", "reference", "elements", "mismatches")


@dataclass
class Row:
    op: str
    dtype: str
    semantics: str
    reference: str = ""
    elements: int = 0
    mismatches: int = 0
    # Compared with the NumPy statement, because this TensorFlow is known to depart from it there.
    departures: int = 0
    failures: list[str] = field(default_factory=list)


@dataclass(repr=False)
class CheckReport(Report):
    """True, as is `ok`, if something was compared and all of it had the same bits."""

    unit, _wraps_lines = "elements", False

    route: RouteInfo
    rows: list[Row]
    missed: list[Omission] = field(
        default_factory=list, init=False
    )  # named by op, op and type, or file

    def add(self, call: Call, judgement: Judgement) -> None:
        key = (call.op.name, call.form.name, judgement.rules, judgement.reference)
        row = next((r for r in self.rows if (r.op, r.dtype, r.semantics, r.reference) == key), None)
        if row is None:
            row = Row(*key)
            self.rows.append(row)
        row.elements += judgement.elements
        row.departures += judgement.departures
        if judgement.difference is not None:
            row.mismatches += judgement.difference.elements
            if len(row.failures) < MESSAGES_PER_ROW:
                title = f"{row.op}, {row.semantics} rules, {screen.printable(call.case.name)}"
                row.failures.append(f"{title}: {judgement.difference.message}")

    @property
    def backend(self) -> str:
        return self.route.backend

    @property
    def judged_rows(self) -> list[Row]:
        """Those that the totals count."""
        return self.rows

    @property
    def elements(self) -> int:
        return sum(row.elements for row in self.judged_rows)

    @property
    def mismatches(self) -> int:
        return sum(row.mismatches for row in self.judged_rows)

    @property
    def departures(self) -> int:
        return sum(row.departures for row in self.rows)

    @property
    def caveats(self) -> list[str]:
        """What the cann rules cannot know of these ops."""
        return ops.caveats(dict.fromkeys(row.op for row in self.rows if row.semantics == CANN))

    @property
    def examined(self) -> int:
        return self.elements

    @property
    def omissions(self) -> list[Omission]:
        return self.missed

    @property
    def findings(self) -> list[str]:
        differing = [row for row in self.judged_rows if row.mismatches]
        return [text for row in differing for text in row.failures or [f"{row.op} differs."]]

    def _own_keys(self) -> dict[str, Any]:
        names = ("backend", "elements", "mismatches", "departures", "caveats")
        return {
            **{name: getattr(self, name) for name in names},
            "route": self.route.name,
            "chip": self.route.chip or None,
            "rows": [asdict(row) for row in self.rows],
            "not_examined": {omission.name: omission.reason for omission in self.missed},
        }

    def _verdicts(self) -> tuple[str, str, str]:
        unknown = "Could not tell for all of it" if self.missed else "Nothing compared"
        same, different, unknown = self._with_counts("Same bits", "DIFFERENT", unknown)
        return same, f"{different} Our kernels should never differ: please report this.", unknown

    def _with_counts(self, *titles: str) -> tuple[str, str, str]:
        counts = f"{self.mismatches:,} mismatches in {self.elements:,} elements; {self.route}."
        same, different, unknown = (f"{title}: {counts}" for title in titles)
        return same, different, unknown

    def _table(self, full: bool) -> screen.Table:
        """To fit the screen, the types of an op share a row if nothing is wrong with them."""
        groups: dict[object, list[Row]] = {}
        for number, row in enumerate(self.rows):
            key = number if full or row.mismatches else (row.op, row.semantics, row.reference)
            groups.setdefault(key, []).append(row)
        rows = [list(astuple(group[0])[: len(_HEADER)]) for group in groups.values()]
        for cells, group in zip(rows, groups.values()):
            if len(group) > 1:
                cells[1], cells[4] = f"{len(group)} types", sum(row.elements for row in group)
        return screen.Table(_HEADER, rows)

    def _paragraphs(self, full: bool) -> list[str]:
        """Those between the table and the verdict."""
        failures = [failure for row in self.judged_rows for failure in row.failures]
        shown, more = screen.first(failures, _FAILURES_SHOWN, full)
        missed, rest = screen.first(self.missed, _OMISSIONS_SHOWN, full)
        lines = [screen.printable(f"{one.name} was not examined: {one.reason}") for one in missed]
        paragraphs = [*shown, *more, "\n".join(lines + rest)]
        if self.departures:
            paragraphs.append(
                f"The installed TensorFlow departs from the rule in {self.departures:,} elements, "
                "in a way that the manual lists. Those were compared with the NumPy statement."
            )
        return [*paragraphs, "\n".join(self.caveats)]

    def _blocks(self, full: bool) -> list[screen.Block]:
        blocks: list[screen.Block] = [self._table(full)]
        for paragraph in filter(None, [*self._paragraphs(full), self.verdict]):
            blocks += ["", *paragraph.split("\n")]
        return blocks

    def _repr_html_(self) -> str:
        return self._as_html(self._blocks(full=True))
