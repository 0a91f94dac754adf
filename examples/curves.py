"""Draws the pictures of mobilenet.ipynb."""

from __future__ import annotations

import re
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

STYLES: dict[str, dict[str, Any]] = {
    "tensorflow": {"label": "TensorFlow's rules", "color": "#2b6cb0", "marker": "o", "ms": 10},
    "cann": {"label": "CANN's rules", "color": "#e8890c", "marker": "o", "ms": 4, "ls": "--"},
}


def draw(report: Any) -> None:
    """The losses that each run of a comparison printed. A NaN has a strip of its own."""
    losses = {
        run.semantics: np.array(re.findall(r"loss (\S+)", run.output), float) for run in report.runs
    }
    has_nan = any(np.isnan(values).any() for values in losses.values())
    heights = {"height_ratios": [1, 5] if has_nan else [1]}
    figure, panels = plt.subplots(
        1 + has_nan, figsize=(7, 3), sharex=True, squeeze=False, gridspec_kw=heights
    )
    strip, curve = panels[0, 0], panels[-1, 0]
    for semantics, values in losses.items():
        curve.plot(values, **STYLES[semantics])
        lost = np.flatnonzero(np.isnan(values))
        if lost.size:
            strip.plot(lost, 0 * lost, "x", ms=9, mew=2, color=STYLES[semantics]["color"])
            strip.set(yticks=[0], yticklabels=["NaN"], frame_on=False)
            strip.tick_params(length=0)
    curve.set(xlabel="step", ylabel="loss", xticks=range(len(losses["tensorflow"])))
    curve.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    figure.tight_layout()
    plt.show()
