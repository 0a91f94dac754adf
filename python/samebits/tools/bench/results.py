"""What a benchmark found, as a table and as a plot. Measured and modelled figures stay apart."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from samebits.base import screen
from samebits.base.errors import SamebitsError
from samebits.base.report import Description
from samebits.base.terms import RULE_SETS
from samebits.routes.route import RouteInfo
from samebits.tools.bench.suite import BenchCase, Workload, geometric_mean

LARGE_BYTES = 1 << 20
_STYLES = {
    "ours": "C0o",
    "theirs": "C1x",
    "xla": "C6d",
    "limit": "k--",
    "modelled": "C2^",
    "modelled_vendor": "C3+",
    "hinted": "C4v",
    "unhinted": "C5.",
}


class Result(NamedTuple):
    """Times are seconds for one call, or None where there is nothing to time."""

    case: BenchCase
    ours: float
    theirs: float | None  # TensorFlow's CPU kernel on the host, CANN's on the NPU
    limit: float  # a measured copy of the output on the host, the modelled limit on the NPU
    modelled: float | None  # ours, on a 950
    modelled_vendor: float | None  # the vendor's design, likewise
    # Ours on the NPU, with cache hints whatever the size, and with none.
    hinted: float | None = None
    unhinted: float | None = None
    xla: float | None = None  # on the host, with jit_compile=True

    @property
    def ratio(self) -> float | None:
        return None if self.theirs is None else self.ours / self.theirs


@dataclass(repr=False)
class BenchReport(Description):
    unit, _what_it_lacks, _wraps_lines = "cases", "a benchmark compares no bits", False

    route: RouteInfo
    setting: str  # what was measured, and how
    model: str | None  # the chip that was modelled and its state, if one was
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

    def summary(self, peer: str = "theirs") -> dict[str, Any]:
        ratios = {
            str(r.case): r.ours / getattr(r, peer)
            for r in self.results
            if getattr(r, peer) and r.case.output_bytes >= LARGE_BYTES
        }
        if not ratios:
            return {}
        worst = max(ratios, key=ratios.__getitem__)
        return {
            "geometric_mean": geometric_mean(ratios.values()),
            "worst": ratios[worst],
            "worst_case": worst,
        }

    @property
    def examined(self) -> int:
        return len(self.results)

    def _own_keys(self) -> dict[str, Any]:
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

    def _table(self) -> tuple[list[str], screen.Rows]:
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
            "Times are in microseconds, and a ratio below 1 means that ours is faster.",
            f"It ran on: {self.route}.",
            f"Measured: {self.setting}.",
            f"Modelled: {self.model}." if self.model else "--modelled adds the times for a 950.",
        ]
        for peer in filter(self.summary, ("theirs", "xla")):
            mean, worst, case = self.summary(peer).values()
            notes.append(
                f"Our time over {self.names[peer]}'s from 1 MiB up: geometric mean {mean:.2f}, "
                f"worst {worst:.2f} ({case})."
            )
        return notes + (self.workload.remarks if self.workload else [])

    def _blocks(self, full: bool) -> list[screen.Block]:
        return [screen.Table(*self._table()), "", *self._notes()]


def new_figure(path: Path) -> Any:
    """Called before the measuring, so that a mistake does not waste it."""
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise SamebitsError(
            'A plot needs matplotlib. In a clone, run: pip install ".[plot]"'
        ) from error
    if path.suffix.lower() not in (".png", ".svg", ".pdf") or not path.parent.is_dir():
        raise SamebitsError(
            f"Cannot plot to {path}: name a .png, .svg or .pdf file in a folder that exists."
        )
    return Figure(constrained_layout=True)


def draw(figure: Any, report: BenchReport) -> None:
    panels = list(dict.fromkeys((result.case.op, result.case.dtype) for result in report.results))
    columns = min(len(panels), 4)
    rows = -(-len(panels) // columns)
    figure.set_size_inches(max(7, 4 * columns), 3.4 * rows + 0.6)
    figure.suptitle(f"samebits bench: {report.route}")
    for number, panel in enumerate(panels, 1):
        axes = figure.add_subplot(
            rows, columns, number, title=" ".join(panel), xscale="log", yscale="log"
        )
        results = [r for r in report.results if (r.case.op, r.case.dtype) == panel]
        results.sort(key=lambda result: result.case.moved_bytes)
        for field, name in report.names.items():
            timed = [(r.case.moved_bytes, getattr(r, field)) for r in results if getattr(r, field)]
            label = name if "modelled" in name else f"{name} (measured)"
            style = _STYLES[field] + ("_" if field == "limit" and len(timed) == 1 else "")
            sizes, speeds = [size for size, _ in timed], [size / time / 1e9 for size, time in timed]
            axes.plot(sizes, speeds, style, label=label, markersize=5)
        axes.set(xlabel="bytes read and written", ylabel="GB/s")
        axes.grid(alpha=0.3)
    figure.axes[0].legend()
