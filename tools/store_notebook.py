"""Runs the notebooks that are named, and stores their outputs in them."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import nbclient
import nbformat


def executed(path: Path) -> Any:
    """Without TensorFlow's logs and anything else that belongs to one machine or one run."""
    notebook = nbformat.reads(path.read_text(encoding="utf-8"), as_version=4)
    resources = {"metadata": {"path": str(path.parent)}}
    nbclient.NotebookClient(
        notebook, timeout=900, resources=resources, record_timing=False, coalesce_streams=True
    ).execute()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    return notebook


if __name__ == "__main__":
    for name in sys.argv[1:]:
        nbformat.write(executed(Path(name)), name)
