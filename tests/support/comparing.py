"""Programs for `samebits compare`, and running it on them."""

import json
import textwrap

from tests.support.programs import command, script

# slope(-1.0) is NaN by TensorFlow's rules and 0 by CANN's. masked() is -0 and +0.
EAGER = """
import os, sys
import numpy as np
import tensorflow as tf

tf.compat.v1.enable_eager_execution()
Variable = tf.compat.v2.Variable


def slope(x):
    x = tf.constant(x)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.sqrt(tf.nn.relu6(x))
    return tape.gradient(y, x)


def masked():
    return tf.raw_ops.Relu6Grad(gradients=-1.0, features=7.0)
"""


def compare(folder, text, status, start=EAGER, env=None, **options):
    """The JSON report. Requires that status, and that nothing of ours is left behind."""
    (folder / "tmp").mkdir()
    program = script(folder, start + textwrap.dedent(text))
    env = {"TMPDIR": folder / "tmp", "SAMEBITS_BACKEND": "sim", **(env or {})}
    result = command("compare", "--json", program, status=status, cwd=folder, env=env, **options)
    assert not list((folder / "tmp").glob("samebits*"))
    report = json.loads(result.stdout)
    assert f"samebits: run {len(report['runs'])}: " in result.stderr
    return report


def changed(report):
    return {v["name"]: v for v in report["differences"]["variables"] if v["elements"]}
