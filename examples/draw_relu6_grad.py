"""Draws the README's picture from real results: python examples/draw_relu6_grad.py FILE.png"""

from __future__ import annotations

import sys

import grids
import numpy as np

import samebits

INPUTS = {
    "gradients": [2, -2, 0.0, -0.0, 1e-40, -1e-40, np.inf, np.nan],
    "features": [-1, 0.0, 1e-40, 3, 6, np.inf, np.nan],
}


def main(path: str) -> None:
    every_pair = np.meshgrid(*(np.array(v, np.float32) for v in INPUTS.values()), indexing="ij")
    report = samebits.check_arrays("Relu6Grad", *every_pair, expect="xla")
    if not report.ok:
        raise SystemExit(report.text())
    results = {
        "Relu6Grad on TensorFlow's CPU": report.expected["tensorflow"],
        "samebits": report.ours["tensorflow"],
        "XLA": report.expected["xla"],
        "CANN's rules": report.ours["cann"],
    }
    # The numbers go into the file too, so that a test can tell if the stored one is current.
    numbers = str({title: grid.tolist() for title, grid in results.items()})
    grids.draw(results, INPUTS).savefig(path, dpi=90, metadata={"Description": numbers})


if __name__ == "__main__":
    main(sys.argv[1])
