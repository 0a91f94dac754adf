"""Runs a program under `python` and under `samebits run`, and requires the same outcome."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.programs import environment, script

LAUNCHERS = {
    "python": [],
    "run": ["-m", "samebits", "run"],
    "audited": ["-m", "samebits", "run", "--audit"],
}
WORK = """
import multiprocessing, os, sys, threading, time

def work(size=3):
    import tensorflow as tf
    return float(tf.reduce_sum(tf.math.multiply_no_nan(tf.ones(size), tf.ones(size))))

"""
# TensorFlow's own log has the time in it.
_NOT_THE_PROGRAMS = re.compile(rb"^(samebits: |\d{4}-|[IWE]\d{4} |WARNING: All log).*\n", re.M)


def in_namespaces(*options):
    """The start of a command. Skips the test where the machine allows no such namespaces."""
    prefix = ["unshare", "--map-root-user", *options]
    if not shutil.which("unshare") or subprocess.run([*prefix, "true"]).returncode != 0:
        pytest.skip("This machine allows no user namespaces.")
    return prefix


def _outcome(folder, text, launcher, arguments, prefix):
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "tmp").mkdir(parents=True)
    script(folder, text)
    env = environment(SAMEBITS_BACKEND="sim", TMPDIR=folder / "tmp", PYTHONDONTWRITEBYTECODE=1)
    result = subprocess.run(
        [*prefix, sys.executable, *launcher, *arguments],
        cwd=folder,
        env=env,
        input=b"typed\n",
        capture_output=True,
        timeout=240,
        start_new_session=True,
    )
    files = {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}
    left = [name for name in os.listdir(folder / "tmp") if name.startswith("samebits")]
    own_errors = _NOT_THE_PROGRAMS.sub(b"", result.stderr)
    return (result.returncode, result.stdout, own_errors, files, left), result.stderr.decode()


def assert_same_as_python(folder, text, status=0, arguments=("program.py",), prefix=()):
    """Returns the standard error of the audited run."""
    expected, _ = _outcome(folder / "work", text, [], arguments, prefix)
    assert expected[0] == status, expected
    for name in ("run", "audited"):
        outcome, errors = _outcome(folder / "work", text, LAUNCHERS[name], arguments, prefix)
        assert outcome == expected, f"{name}: {errors}"
    return errors
