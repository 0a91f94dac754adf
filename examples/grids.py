"""Draws the pictures of rules.ipynb."""

from __future__ import annotations

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patches import Patch, Rectangle

COLOURS = {
    "+0": "#f4f4f4",
    "-0": "#9ecae9",
    "subnormal": "#f9e07f",
    "normal": "#c7e5c0",
    "infinite": "#cdb4e0",
    "NaN": "#f59b8b",
}


def _kind(value: float) -> str:
    if not np.isfinite(value):
        return "NaN" if np.isnan(value) else "infinite"
    if value == 0:
        return "-0" if np.signbit(value) else "+0"
    return "subnormal" if abs(float(value)) < 2.0**-126 else "normal"


def _label(value: float) -> str:
    return _kind(value) if _kind(value) in ("+0", "-0", "NaN") else f"{value:.2g}"


def draw(grids: dict[str, Any], inputs: dict[str, list[float]]) -> None:
    """The first input goes down and the second across. Frames what differs from the first grid."""
    (down, rows), (across, columns) = inputs.items()
    first = next(iter(grids.values()))
    figure, panels = plt.subplots(1, len(grids), figsize=(12, 4.2), sharey=True)
    for panel, (title, grid) in zip(panels, grids.items()):
        for (i, j), value in np.ndenumerate(grid):
            same = _kind(value) == _kind(first[i, j]) and (value == first[i, j] or np.isnan(value))
            fill, frame = COLOURS[_kind(value)], "none" if same else "black"
            panel.add_patch(Rectangle((j - 0.46, i - 0.44), 0.92, 0.88, fc=fill, ec=frame, lw=1.6))
            panel.text(j, i, _label(value), ha="center", va="center", size=8.5)
        panel.set(title=title, xlabel=across, frame_on=False)
        panel.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(rows) - 0.5, -0.5))
        panel.set_xticks(range(len(columns)), [_label(value) for value in columns])
        panel.set_yticks(range(len(rows)), [_label(value) for value in rows])
        panel.tick_params(length=0)
    panels[0].set_ylabel(down)
    legend = [Patch(fc=colour, label=name) for name, colour in COLOURS.items()]
    figure.legend(handles=legend, loc="lower center", ncol=len(legend), frameon=False)
    figure.tight_layout(rect=(0, 0.07, 1, 1))
    plt.show()
