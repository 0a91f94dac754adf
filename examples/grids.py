"""Draws the pictures of rules.ipynb and of the README."""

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
# How a result differs from TensorFlow's, gravest first.
FRAMES: dict[str, dict[str, Any]] = {
    "NaN or infinity hidden or created": {"ec": "#c00000", "lw": 3.5},
    "another value": {"ec": "black", "lw": 1.3},
    "only the sign of zero": {"ec": "#999999", "lw": 0.9, "ls": ":"},
}


def _kind(value: float) -> str:
    if not np.isfinite(value):
        return "NaN" if np.isnan(value) else "infinite"
    if value == 0:
        return "-0" if np.signbit(value) else "+0"
    return "subnormal" if abs(float(value)) < 2.0**-126 else "normal"


def _label(value: float) -> str:
    return _kind(value) if _kind(value) in ("+0", "-0", "NaN") else f"{value:.2g}"


def _frame(value: float, expected: float) -> dict[str, Any]:
    grave, other, slight = FRAMES.values()
    if np.isfinite(value) != np.isfinite(expected):
        return grave
    if _kind(value) == _kind(expected) and (value == expected or np.isnan(value)):
        return {"ec": "none"}
    return slight if value == expected else other


def draw(grids: dict[str, Any], inputs: dict[str, list[float]]) -> Any:
    """Four grids. The first input goes down, and what differs from the first grid is framed."""
    (down, rows), (across, columns) = inputs.items()
    first = next(iter(grids.values()))
    figure, square = plt.subplots(2, 2, figsize=(9, 8), sharey=True)
    panels = square.flatten()
    for panel, (title, grid) in zip(panels, grids.items()):
        for (i, j), value in np.ndenumerate(grid):
            style = {"fc": COLOURS[_kind(value)], **_frame(value, first[i, j])}
            panel.add_patch(Rectangle((j - 0.44, i - 0.41), 0.88, 0.82, **style))
            panel.text(j, i, _label(value), ha="center", va="center", size=8.5)
        panel.set(title=title, xlabel=across, frame_on=False)
        panel.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(rows) - 0.5, -0.5))
        panel.set_xticks(range(len(columns)), [_label(value) for value in columns])
        panel.set_yticks(range(len(rows)), [_label(value) for value in rows])
        panel.tick_params(length=0)
    for panel in square[:, 0]:
        panel.set_ylabel(down)
    legend = [Patch(fc=colour, label=name) for name, colour in COLOURS.items()]
    frames = [Patch(fc="white", label=name, **frame) for name, frame in FRAMES.items()]
    for handles, height in ((legend, 0.035), (frames, 0.0)):
        place = {"loc": "lower center", "bbox_to_anchor": (0.5, height)}
        figure.legend(handles=handles, ncol=len(handles), frameon=False, **place)
    figure.tight_layout(rect=(0, 0.075, 1, 1))
    return figure
