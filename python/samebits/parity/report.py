"""What a check found."""

from __future__ import annotations

import html
from dataclasses import asdict, dataclass, field
from typing import Any

from samebits import tables
from samebits.parity.compare import Difference
from samebits.parity.reference import Answer
from samebits.route import Route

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
    # Compared with the NumPy statement, because the installed TensorFlow departs from it there.
    departures: int = 0
    failures: list[str] = field(default_factory=list)

    def add(self, case: str, answer: Answer, difference: Difference | None) -> None:
        source = f"TensorFlow {answer.tensorflow_version} CPU"
        self.reference = source if answer.from_tensorflow else "NumPy statement"
        self.elements += answer.bits.size
        self.departures += answer.departures
        if difference is not None:
            self.mismatches += difference.elements
            if len(self.failures) < MESSAGES_PER_ROW:
                title = f"{self.op}, {self.semantics} rules, {tables.printable(case)}"
                self.failures.append(f"{title}: {difference.message}")


@dataclass(repr=False)
class CheckReport:
    route: Route
    rows: list[Row]

    @property
    def backend(self) -> str:
        return self.route.backend

    @property
    def elements(self) -> int:
        return sum(row.elements for row in self.rows)

    @property
    def mismatches(self) -> int:
        return sum(row.mismatches for row in self.rows)

    @property
    def departures(self) -> int:
        return sum(row.departures for row in self.rows)

    @property
    def ok(self) -> bool:
        return self.elements > 0 and self.mismatches == 0

    def __bool__(self) -> bool:
        return self.ok

    def as_dict(self) -> dict[str, Any]:
        totals = {
            name: getattr(self, name)
            for name in ("ok", "backend", "elements", "mismatches", "departures")
        }
        place = {"route": self.route.name, "chip": self.route.chip or None}
        return {**totals, **place, "rows": [asdict(row) for row in self.rows]}

    def _table(self) -> tuple[list[str], tables.Rows]:
        return (
            ["op", "type", "rules", "reference", "elements", "mismatches"],
            [
                (r.op, r.dtype, r.semantics, r.reference, r.elements, r.mismatches)
                for r in self.rows
            ],
        )

    def _details(self) -> list[str]:
        details = [failure for row in self.rows for failure in row.failures]
        if self.departures:
            details.append(
                f"The installed TensorFlow departs from the rule in {self.departures:,} elements. "
                "Those were compared with the NumPy statement instead."
            )
        return details

    def _verdict(self) -> str:
        verdict = "Same bits" if self.ok else "DIFFERENT" if self.elements else "Nothing compared"
        counts = f"{self.mismatches:,} mismatches in {self.elements:,} elements"
        return f"{verdict}: {counts}; {self.route}."

    def __repr__(self) -> str:
        return "\n\n".join([tables.as_text(*self._table()), *self._details(), self._verdict()])

    def _repr_html_(self) -> str:
        details = "".join(f"<pre>{html.escape(detail)}</pre>" for detail in self._details())
        return (
            f"{tables.as_html(*self._table())}{details}<p><b>{html.escape(self._verdict())}</b></p>"
        )
