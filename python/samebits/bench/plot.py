"""Speed against size, with the limit drawn in."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from samebits.bench.report import BenchReport
from samebits.errors import SamebitsError

_STYLES = {
    "ours": "C0o",
    "theirs": "C1x",
    "limit": "k--",
    "modelled": "C2^",
    "modelled_vendor": "C3+",
}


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
