"""What a check found."""

from __future__ import annotations

import html
from dataclasses import asdict, astuple, dataclass, field
from typing import Any

from samebits import ops, tables
from samebits.bits.compare import Difference
from samebits.parity.reference import Expected
from samebits.routes.route import RouteInfo

MESSAGES_PER_ROW = 3


@dataclass
class Row:
    """One op, type and rule set."""

    op: str
    dtype: str
    semantics: str
    reference: str = ""
    elements: int = 0
    mismatches: int = 0
    # Compared with the NumPy statement, because this TensorFlow is known to depart from it there.
    departures: int = 0
    failures: list[str] = field(default_factory=list)

    def add(self, case: str, expected: Expected, difference: Difference | None) -> None:
        self.count(expected)
        self.note(case, difference)

    def count(self, expected: Expected) -> None:
        self.reference = expected.source
        self.elements += expected.bits.size
        self.departures += expected.departures

    def note(self, case: str, difference: Difference | None) -> None:
        if difference is not None:
            self.mismatches += difference.elements
            if len(self.failures) < MESSAGES_PER_ROW:
                title = f"{self.op}, {self.semantics} rules, {tables.printable(case)}"
                self.failures.append(f"{title}: {difference.message}")


@dataclass(repr=False)
class CheckReport:
    """True, as is `ok`, if something was compared and all of it had the same bits."""

    route: RouteInfo
    rows: list[Row]
    # The ops that were asked for and that this route lacks, each with the reason.
    missing_ops: dict[str, str] = field(default_factory=dict, init=False)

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
    def is_complete(self) -> bool:
        return self.elements > 0 and not self.missing_ops

    @property
    def ok(self) -> bool:
        return self.is_complete and self.mismatches == 0

    @property
    def caveats(self) -> list[str]:
        """What the cann rules cannot know of these ops."""
        return ops.caveats(dict.fromkeys(row.op for row in self.rows if row.semantics == "cann"))

    def __bool__(self) -> bool:
        return self.ok

    def as_dict(self) -> dict[str, Any]:
        """What `samebits check --json` prints."""
        names = ("ok", "backend", "elements", "mismatches", "departures", "caveats")
        totals = {name: getattr(self, name) for name in names}
        place = {"route": self.route.name, "chip": self.route.chip or None}
        rows = [asdict(row) for row in self.rows]
        return {**totals, **place, "rows": rows, "not_examined": self.missing_ops}

    def _table(self) -> tuple[list[str], tables.Rows]:
        header = ["op", "type", "rules", "reference", "elements", "mismatches"]
        return header, [astuple(row)[: len(header)] for row in self.rows]

    def _details(self) -> list[str]:
        details = [failure for row in self.judged_rows for failure in row.failures]
        details += [f"{op} was not examined. {why}." for op, why in self.missing_ops.items()]
        if self.departures:
            details.append(
                f"The installed TensorFlow departs from the rule in {self.departures:,} elements, "
                "in a way that docs/rules.md lists. Those were compared with the NumPy statement."
            )
        return details + ["\n".join(self.caveats)] * bool(self.caveats)

    def _verdict(self) -> str:
        verdict = "Same bits" if self.ok else "DIFFERENT" if self.elements else "Nothing compared"
        if self.missing_ops and not self.mismatches:
            verdict = "Could not tell for every op"
        counts = f"{self.mismatches:,} mismatches in {self.elements:,} elements"
        return f"{verdict}: {counts}; {self.route}."

    def __repr__(self) -> str:
        return "\n\n".join([tables.as_text(*self._table()), *self._details(), self._verdict()])

    def _repr_html_(self) -> str:
        details = "".join(f"<pre>{html.escape(detail)}</pre>" for detail in self._details())
        return (
            f"{tables.as_html(*self._table())}{details}<p><b>{html.escape(self._verdict())}</b></p>"
        )
