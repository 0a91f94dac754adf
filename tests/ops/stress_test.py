"""Threads, odd memory, and long runs."""

import resource
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import samebits
from samebits import assert_same_bits
from tests.support.eager import tf
from tests.support.programs import python


def operands(seed, *shapes):
    random = np.random.RandomState(seed)
    return [random.randint(-9, 9, shape).astype(np.float32) for shape in shapes]


def product(x, y):
    return np.where(y == 0, np.float32(0), x * y)


def test_sixteen_threads_at_once():
    def work(seed):
        x, y = operands(seed, (200 + seed, 301), (301,) if seed % 2 else (200 + seed, 301))
        for _ in range(25):
            assert_same_bits(samebits.multiply_no_nan(x, y), product(x, y))

    before = samebits.launches()["MulNoNan"]
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(work, range(16)))
    assert samebits.launches()["MulNoNan"] == before + 16 * 25


SHARED_POOL = """
from concurrent.futures import ThreadPoolExecutor
import numpy as np, samebits, tensorflow as tf
tf.compat.v1.enable_eager_execution(tf.compat.v1.ConfigProto(intra_op_parallelism_threads=7))

def work(seed):
    x, y = np.random.RandomState(seed).randint(1, 9, (2, 1000, 1001)).astype(np.float32)
    y = y[0] if seed % 2 else y
    for scale in range(1, 30):  # Memory left by the last round holds other numbers.
        samebits.assert_same_bits(samebits.multiply_no_nan(x, y * scale), x * y * scale)

with ThreadPoolExecutor(4) as pool:
    list(pool.map(work, range(4)))
print(samebits.launches()["MulNoNan"])
"""


def test_callers_that_compete_for_more_threads_than_cores_get_whole_results():
    assert python("-c", SHARED_POOL).stdout.split() == [str(4 * 29)]


def test_unaligned_slices():
    (x,) = operands(0, (9, 1001))
    rows = tf.unstack(x)
    for i in range(8):
        assert_same_bits(samebits.multiply_no_nan(rows[i], rows[i + 1]), product(x[i], x[i + 1]))
        sliced = samebits.multiply_no_nan(rows[0][i : i + 900], rows[1][8 - i : 908 - i])
        assert_same_bits(sliced, product(x[0, i : i + 900], x[1, 8 - i : 908 - i]))


@pytest.mark.parametrize(
    "shapes",
    [[(700, 301), (700, 301)], [(700, 301), (301,)], [(700, 1), (700, 301)], [(9000, 3), (3,)]],
)
def test_inputs_that_tensorflow_forwards_as_the_output(shapes):
    # In a graph nothing else holds the squares, so the kernel may write over either.
    v1, (x, y) = tf.compat.v1, operands(1, *shapes)
    trace = v1.RunMetadata()
    with tf.Graph().as_default(), v1.Session() as session:
        feeds = [v1.placeholder(tf.float32, shape) for shape in shapes]
        z = samebits.multiply_no_nan(tf.square(feeds[0], "x"), tf.square(feeds[1], "y"), "z")
        options = v1.RunOptions(trace_level=v1.RunOptions.SOFTWARE_TRACE)
        result = session.run(z, dict(zip(feeds, (x, y))), options, trace)
    assert_same_bits(result, product(x * x, y * y))
    addresses = {
        node.node_name: node.output[0].tensor_description.allocation_description.ptr
        for device in trace.step_stats.dev_stats
        for node in device.node_stats
        if node.output
    }
    assert addresses["z"] == addresses["x" if x.size >= y.size else "y"] != 0


def test_a_broadcast_too_large_for_memory_leaves_the_process_usable():
    column, row = tf.ones([1 << 24, 1]), tf.ones([1 << 24])
    with pytest.raises(tf.errors.ResourceExhaustedError):
        samebits.multiply_no_nan(column, row)
    assert_same_bits(samebits.multiply_no_nan(2.0, 3.0), np.float32(6))


def test_100000_calls_leak_nothing():
    def resident_bytes_after(calls):
        for _ in range(calls):
            samebits.multiply_no_nan(x, y)
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()

    x, y = tf.ones([8, 3]), tf.ones([3])
    warm = resident_bytes_after(2000)
    # The smallest allocation takes 32 bytes, which would come to 3.2 MB.
    assert resident_bytes_after(100_000) - warm < 1_000_000


PEAK_MEMORY = """
import ctypes, re, sys
import numpy as np
from samebits import native

def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024

tensors = []
for rows in (32 * 112 * 112, 10 * 32 * 112 * 112):
    for y_shape in ([rows, 32], [32]):
        x, y, z = (np.ones(shape, np.float16) for shape in ([rows, 32], y_shape, [rows, 32]))
        call = native.describe_call("MulNoNan", "float16", "tensorflow", x.shape, y.shape)
        call.inputs[0].data, call.inputs[1].data, call.output = (a.ctypes.data for a in (x, y, z))
        tensors.append((x, y, z))
        z[-1] = 0
        before = peak()
        native.invoke(native.library().samebits_run, ctypes.byref(call))
        print(peak() - before, z[-1, -1])
"""


def test_a_call_needs_no_memory_that_grows_with_its_tensors():
    lines = python("-c", PEAK_MEMORY).stdout.splitlines()
    assert len(lines) == 4
    for line in lines:
        extra_bytes, last_element = map(float, line.split())
        assert last_element == 1
        assert extra_bytes < 3_000_000  # the unified buffer, and the library's own pages
