"""An audit does a program no harm: no kernel waits for Python, and we hold on to nothing."""

import pytest

from tests.support.programs import command, python, script
from tests.support.versions import IS_TF1

START = "import numpy as np, tensorflow as tf\ntf.compat.v1.enable_eager_execution()\n"
PROGRAMS = {
    "ends while its pipeline makes infinities": """
batch = tf.concat([[0.0], tf.ones(1_000_000)], 0)
def features(i):
    return tf.reduce_mean(tf.maximum(tf.math.log(batch * tf.cast(i + 1, tf.float32)), -10.0))
rows = iter(tf.data.Dataset.range(10**9).map(features, num_parallel_calls=4).prefetch(64))
print([float(next(rows)) > -1 for _ in range(5)] == 5 * [True])
""",
    "runs a kernel while it traces": """
def pad(x):
    half = tf.math.multiply_no_nan(tf.cast(tf.shape(x)[0], tf.float32), 0.5)
    return tf.random.uniform([tf.cast(half, tf.int32)])
print(next(iter(tf.data.Dataset.from_tensors(tf.zeros([8])).map(pad))).shape[0] == 4)
""",
    "is asynchronous": """
tf.config.experimental.set_synchronous_execution(False)
sums = [tf.math.multiply_no_nan(tf.math.log(tf.zeros(n)), 0.0) for n in range(1, 99)]
print(all(float(one[0]) == 0 for one in sums))
""",
    # Python runs a handler at its next chance. Inside a kernel's callback, the exception is lost.
    "is interrupted": """
import signal
signal.signal(signal.SIGALRM, signal.default_int_handler)
x, caught = tf.zeros(100_000), 0
for _ in range(40):
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.003)
        while signal.getitimer(signal.ITIMER_REAL)[0]:
            tf.raw_ops.Log(x=x)
        tf.raw_ops.Log(x=x)
    except KeyboardInterrupt:
        caught += 1
print(caught == 40)
""",
    "deletes a large array": """
import weakref
def main():
    raw = np.ones(10)
    alive = weakref.ref(raw)
    tf.keras.layers.Dense(1)
    del raw
    print(alive() is None)
main()
""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_that(tmp_path, name):
    if IS_TF1 and name == "is asynchronous":
        pytest.skip("TensorFlow 1 cannot exit in that mode.")
    program = script(tmp_path, START + PROGRAMS[name])
    result = command("run", "--audit", program, env={"SAMEBITS_BACKEND": "sim"}, timeout=120)
    assert result.stdout == "True\n"


def test_entering_a_block_keeps_the_sequence_of_seeded_numbers():
    text = f"""{START}
import contextlib, sys, samebits
noisy = tf.function(lambda x: tf.math.multiply_no_nan(x, tf.random.normal([2], seed=4)))
def draw():
    print(tf.random.normal([2], seed=3).numpy(), noisy(tf.ones(2)).numpy())
draw()
with samebits.auditing(other_ops=True) if sys.argv[1:] else contextlib.nullcontext() as audit:
    draw()
assert audit is None or audit.report.calls == 1
"""
    plain = python("-c", text).stdout
    assert len(set(plain.splitlines())) == 2
    assert python("-c", text, "audited", env={"SAMEBITS_BACKEND": "sim"}).stdout == plain
