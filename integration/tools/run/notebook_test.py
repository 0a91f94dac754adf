"""`samebits run` on a notebook."""

import os

import nbformat

from tests.support.comparing import EAGER
from tests.support.programs import command

os.environ["SAMEBITS_BACKEND"] = "sim"


def test_the_command_that_is_advised_for_a_notebook_works(tmp_path):
    cell = nbformat.v4.new_code_cell(EAGER + "slope(-1.0)")
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), str(tmp_path / "book.ipynb"))
    env = {name: tmp_path / name for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR")}
    refusal = command("run", "--fail-on=training", "book.ipynb", cwd=tmp_path, status=2)
    advice = refusal.stderr.splitlines()[-1].split()[1:]
    verdict = command(*advice, cwd=tmp_path, env=env, status=1).stderr
    assert "NaN or infinity hidden, in 1 node: 1 element" in verdict
    assert "INCOMPLETE" not in verdict
