"""What a benchmark found. Measured and modelled figures keep their own columns."""

from __future__ import annotations

import html
from dataclasses import dataclass
from typing import Any, NamedTuple

from samebits import tables
from samebits.bench.suite import Case, geometric_mean
from samebits.bench.workload import Workload
from samebits.routes.route import RouteInfo
from samebits.runtime.semantics import RULE_SETS

LARGE_BYTES = 1 << 20


class Result(NamedTuple):
    """Times are seconds for one call, or None where there is nothing to time."""

    case: Case
    ours: float
    theirs: float | None  # TensorFlow's CPU kernel on the host, CANN's on the NPU
    limit: float  # a measured copy of the output on the host, the modelled limit on the NPU
    modelled: float  # ours, on a 950
    modelled_vendor: float | None  # the vendor's design, likewise

    @property
    def ratio(self) -> float | None:
        return None if self.theirs is None else self.ours / self.theirs


@dataclass(repr=False)
class BenchReport:
    route: RouteInfo
    setting: str  # what was measured, and how
    model: str  # the chip that was modelled, and its state
    names: dict[str, str]  # the heading for each of a result's times
    results: list[Result]
    workload: Workload | None = None  # if the cases are those of a user's run

    def _calls(self, result: Result) -> int | None:
        case = result.case._replace(semantics=RULE_SETS[0])
        return self.workload.calls[case] if self.workload else None

    def total(self) -> dict[str, float | None]:
        """The run's seconds in each column, or None in one that has a gap."""
        if self.workload is None:
            return {}
        totals: dict[str, float | None] = {}
        for field in self.names:
            times = [(getattr(result, field), self._calls(result)) for result in self.results]
            is_whole = all(time is not None for time, _ in times)
            totals[field] = sum(time * calls for time, calls in times) if is_whole else None
        return totals

    def summary(self) -> dict[str, Any]:
        ratios = {
            str(r.case): r.ratio
            for r in self.results
            if r.ratio is not None and r.case.output_bytes >= LARGE_BYTES
        }
        if not ratios:
            return {}
        worst = max(ratios, key=ratios.__getitem__)
        return {
            "geometric_mean": geometric_mean(ratios.values()),
            "worst": ratios[worst],
            "worst_case": worst,
        }

    def as_dict(self) -> dict[str, Any]:
        def row(result: Result) -> dict[str, Any]:
            seconds = {f"{field}_seconds": getattr(result, field) for field in self.names}
            return {
                **result.case._asdict(),
                "moved_bytes": result.case.moved_bytes,
                **seconds,
                "ratio": result.ratio,
                "calls": self._calls(result),
            }

        return {
            "route": self.route.name,
            "backend": self.route.backend,
            "measured": self.setting,
            "modelled": self.model,
            "columns": self.names,
            "ratio_from_1_mib": self.summary(),
            "total_seconds": self.total(),
            "remarks": self.workload.remarks if self.workload else [],
            "results": [row(result) for result in self.results],
        }

    def _table(self) -> tuple[list[str], tables.Rows]:
        def row(result: Result) -> list[object]:
            times = (getattr(result, field) for field in self.names)
            cells = [*("-" if time is None else time * 1e6 for time in times), result.ratio or "-"]
            calls = [self._calls(result)] if self.workload else []
            return [result.case.op, result.case.dtype, result.case.shapes, *cells, *calls]

        header = ["op", "type", "shapes", *self.names.values(), f"ours/{self.names['theirs']}"]
        rows = [row(result) for result in self.results]
        if self.workload is None:
            return header, rows
        total = self.total()
        times = ("-" if time is None else time * 1e6 for time in total.values())
        ratio = (total["ours"] or 0) / total["theirs"] if total["theirs"] else "-"
        calls = sum(self._calls(result) or 0 for result in self.results)
        return [*header, "calls"], [*rows, ["total", "", "for the run", *times, ratio, calls]]

    def _notes(self) -> list[str]:
        notes = [
            f"Microseconds; {self.route}.",
            f"Measured: {self.setting}.",
            f"Modelled: {self.model}.",
        ]
        summary = self.summary()
        if summary:
            mean, worst, case = summary.values()
            notes.append(
                f"Our time over {self.names['theirs']}'s from 1 MiB up: geometric mean {mean:.2f}, "
                f"worst {worst:.2f} ({case})."
            )
        return notes + (self.workload.remarks if self.workload else [])

    def __repr__(self) -> str:
        return "\n".join([tables.as_text(*self._table()), "", *self._notes()])

    def _repr_html_(self) -> str:
        notes = "<br>".join(map(html.escape, self._notes()))
        return f"{tables.as_html(*self._table())}<p>{notes}</p>"
