"""Programs that use TensorFlow end as they do under `python`."""

import pytest

from tests.support.same_as_python import WORK, assert_same_as_python, in_namespaces

PROGRAMS = {
    "imports it after the main thread has ended": """
threading.Timer(0.5, lambda: print(work())).start()
""",
    "reuses standard error": """
print(work(), flush=True)
os.close(2)
data = open("data", "w")
data.write(str(work()))
data.flush()
""",
    "forks a pool after its first work": """
work()
import numpy as np, tensorflow as tf
ones = tf.constant(np.ones(40000, "f"))
def product(_):
    return tf.math.multiply_no_nan(ones, ones).numpy().sum()
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(product, range(2)))
""",
    "broadcasts by accident": """
import tensorflow as tf
try:
    tf.math.multiply_no_nan(tf.ones([2000000, 1]), tf.ones([2000000]))
except tf.errors.ResourceExhaustedError:
    print("too large")
""",
    "uses a type that we lack": """
import tensorflow as tf
print(tf.math.multiply_no_nan(tf.constant([1j, 2]), tf.constant([0j, 3])).numpy())
""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_output_files_and_status_are_as_under_python(tmp_path, name):
    assert "never took over" not in assert_same_as_python(tmp_path, WORK + PROGRAMS[name])


def test_a_temporary_folder_that_fills_up(tmp_path):
    mount = 'mount -t tmpfs -o size=8m none "$TMPDIR" && exec "$@"'
    prefix = [*in_namespaces("--mount"), "sh", "-c", mount, "sh"]
    text = 'os.system("cat /dev/zero 2>/dev/null >$TMPDIR/full")\nprint(work())'
    assert "Audit of 1 call" in assert_same_as_python(tmp_path, WORK + text, prefix=prefix)
