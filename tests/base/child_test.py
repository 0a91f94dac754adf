"""Asking a child process."""

import os
import shutil
import signal
import time

import pytest

from samebits import SamebitsError, native
from samebits.base import child
from samebits.native import toolchain
from tests.support.programs import python, script


def test_a_child_answers_and_its_crash_is_an_error():
    assert child.ask("Asking", os.getppid) == os.getpid()
    with pytest.raises(SamebitsError, match=r"Asking ended with SIGABRT\.\nTry again\.$"):
        child.ask("Asking", os.abort, fix="Try again.")
    with pytest.raises(SamebitsError, match=r"(?s)ended with status 1.*invalid literal"):
        child.ask("Asking", int, "x")


def test_a_child_outlives_an_error_of_ours_and_stays_dead_after_a_crash():
    with child.Child("Working") as worker:
        worker.submit(native.output_shape, next(iter(native.ops())), (2,), (3,))
        with pytest.raises(SamebitsError, match=r"^Incompatible shapes"):
            worker.result()
        worker.submit(os.getpid)
        os.kill(worker.result(), signal.SIGKILL)
        for _ in range(2):
            worker.submit(os.getpid)
            with pytest.raises(SamebitsError, match="Working ended with SIGKILL"):
                worker.result()


def test_a_child_that_hangs_is_an_error(monkeypatch):
    monkeypatch.setattr(child, "TIMEOUT_SECONDS", 0.2)
    with pytest.raises(SamebitsError, match="Waiting did not end"):
        child.ask("Waiting", time.sleep, 600)


def test_a_backport_beside_samebits_does_not_shadow_the_childs_standard_library(tmp_path):
    site = tmp_path / "site-packages"
    shutil.copytree(toolchain.PACKAGE, site / "samebits", ignore=shutil.ignore_patterns("_native"))
    for folder in (site, tmp_path):  # As enum34 does, and as a user's file might.
        script(folder, "raise SystemExit('shadowed')", "pickle.py")
    code = f"""if True:
        import sys
        sys.path[:] = [*filter(None, sys.path), {str(site)!r}]
        from samebits.native import toolchain
        from samebits.base import child
        theirs = child.ask("Asking", toolchain.source_root)
        print(theirs == toolchain.source_root(), toolchain.PACKAGE)
    """
    result = python("-S", "-c", code, env={"PYTHONPATH": None}, cwd=tmp_path)
    assert result.stdout == f"True {site / 'samebits'}\n"
