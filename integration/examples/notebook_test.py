"""The notebooks run, with their own assertions, and their stored outputs are fit to publish."""

import re
import shutil

import nbformat
import pytest

from tests.support.programs import project_file, python

NOTEBOOKS = {"rules": ["grids.py"], "mobilenet": ["curves.py", "train_mobilenet.py"]}


def code_cells(path):
    notebook = nbformat.reads(path.read_text(encoding="utf-8"), as_version=4)
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def displays(path):
    """For each cell, the kinds of picture and table that it shows."""
    kinds = {"image/png", "text/html"}
    return [
        [kind for output in cell.outputs for kind in output.get("data", {}) if kind in kinds]
        for cell in code_cells(path)
    ]


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_it_runs_and_shows_what_is_stored(tmp_path, name):
    stored = project_file(f"examples/{name}.ipynb")
    for source in (stored, *(project_file(f"examples/{script}") for script in NOTEBOOKS[name])):
        shutil.copyfile(source, tmp_path / source.name)
    folders = ("IPYTHONDIR", "JUPYTER_DATA_DIR", "MPLCONFIGDIR", "KERAS_HOME")
    env = {variable: tmp_path / variable for variable in folders}
    python(project_file("tools/store_notebook.py"), tmp_path / stored.name, env=env, timeout=850)
    assert displays(tmp_path / stored.name) == displays(stored)
    assert displays(stored).count(["image/png"]) == {"rules": 3, "mobilenet": 2}[name]
    assert ["text/html"] in displays(stored)


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_it_is_stored_without_paths_or_logs(name):
    for cell in code_cells(project_file(f"examples/{name}.ipynb")):
        for output in cell.outputs:
            text = output.get("text") or output["data"]["text/plain"]
            assert not re.search(r"(^|\s)/\w+/|WARNING|\.cc:\d", text)
