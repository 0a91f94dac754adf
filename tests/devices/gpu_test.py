"""Programs on a machine with another device than the CPU: an imitation of a GPU."""

import json

import pytest

from samebits.native import toolchain
from samebits.tf import installed
from tests.support.programs import command, project_file, python, script
from tests.support.versions import IS_TF1

pytestmark = pytest.mark.skipif(IS_TF1, reason="TensorFlow 1 has no pluggable devices")

START = """
import numpy as np, samebits, tensorflow as tf
v1 = tf.compat.v1

def masked(gradient, name=None):
    features = tf.nn.relu6(7 + gradient**2)
    return tf.raw_ops.Relu6Grad(gradients=gradient, features=features, name=name)

def in_a_session(f, x):
    with tf.Graph().as_default(), v1.Session() as session:
        feed = v1.placeholder(x.dtype)
        return session.run(f(feed), {feed: x.numpy()})

WAYS = [lambda f, x: f(x), lambda f, x: tf.function(f)(x), in_a_session]
"""


@pytest.fixture(scope="module")
def gpu(tmp_path_factory):
    config = installed.tensorflow().sysconfig
    library = tmp_path_factory.mktemp("gpu") / "gpu.so"
    source = project_file("tests/devices/imitation_gpu.cc")
    flags = ["-shared", "-fPIC", "-w", *config.get_compile_flags(), "-std=c++17"]
    toolchain.run(
        [*toolchain.compiler(), *flags, source, "-o", library, *config.get_link_flags()], "it"
    )
    return {"TF_PLUGGABLE_DEVICE_LIBRARY_PATH": library, "SAMEBITS_BACKEND": "sim"}


def test_our_ops_reach_our_kernels_and_the_rest_stays_on_the_gpu(tmp_path, gpu):
    text = """
for run in WAYS:
    print(np.asarray(run(masked, tf.constant([-1.0])))[0])
with tf.device("GPU:0"):
    print(samebits.relu6_grad([-1.0], tf.nn.relu6([2.0])).numpy()[0])
print(tf.nn.relu6([1.0]).device[-5:], tf.math.divide_no_nan([1.0], [2.0]).numpy()[0])
"""
    result = command("run", "--semantics", "cann", script(tmp_path, START + text), env=gpu)
    # DivNoNan was not chosen, so it shows what the device's own kernels give.
    assert result.stdout.split() == ["0.0", "0.0", "0.0", "-1.0", "GPU:0", "42.0"]


def test_the_audit_examines_or_names_all_that_runs_there(tmp_path, gpu):
    text = """
for number, run in enumerate(WAYS):
    run(lambda x: masked(x, f"narrow{number}"), tf.constant([np.inf]))
    run(lambda x: masked(x, f"wide{number}"), tf.constant([1.0], tf.float64))
assert "GPU" in tf.sign([1.0]).device
with tf.device("CPU"):
    tf.sign([np.nan]), tf.function(lambda x: masked(x, "on_cpu"))(tf.constant([1.0], tf.float64))
"""
    options = ["--other-ops", "--fail-on", "training", "--audit-json", tmp_path / "audit.json"]
    command("run", *options, script(tmp_path, START + text), env=gpu, status=1)
    report = json.loads((tmp_path / "audit.json").read_text())
    assert report["causes"] == {"NaN or infinity hidden": 3}
    assert {one["name"]: one["reason"] for one in report["not_examined"]} == {
        **dict.fromkeys(["Relu6Grad", "wide1", "wide2"], "the GPU's own kernel ran it"),
        None: "the GPU's own kernel ran other ops that were to be watched",
        "on_cpu": "samebits has no kernel of its type, float64",
    }
    assert [one["calls_hit"] for one in report["watched_ops"] if one["op"] == "Sign"] == [1]


def test_a_nan_is_followed_onto_the_gpu_and_back(gpu):
    text = """
def bug(x):
    root = tf.sqrt(x)
    return masked(tf.sign(tf.nn.relu6(root)))

for run in WAYS:
    with samebits.auditing() as audit:
        run(bug, tf.constant([4.0, -1.0]))
    began = audit.report.earliest()[1].first.fed_by
    print(began.op, began.made_it)
with samebits.auditing() as audit, tf.device("GPU:0"):
    masked(tf.nn.relu6([np.nan, 1.0]))
print(audit.report.earliest()[1].first.fed_by.how)
"""
    output = python("-c", START + text, env=gpu).stdout
    assert output.split() == [*3 * ["Sqrt", "True"], "input"]


def test_a_block_names_what_was_set_up_on_the_gpu_before_it(gpu):
    text = """
x, graph = tf.constant([1.0]), tf.Graph()
with graph.as_default():
    feed, session = v1.placeholder("float32"), v1.Session()
    fetched = masked(feed, "in_a_session")
early, late = (tf.function(lambda x, name=name: masked(x, name)) for name in ("early", "late"))
earlier_work = [lambda: masked(x), lambda: early(x), lambda: session.run(fetched, {feed: [1]})]
for work in earlier_work:
    work()
for work in [*earlier_work, lambda: late(x), lambda: late(x)]:
    with samebits.auditing() as audit:
        tf.math.multiply_no_nan(x, x), work()
    print([omission.name for omission in audit.report.omissions])
"""
    assert python("-c", START + text, env=gpu).stdout.split() == [
        *("['Relu6Grad']", "['early']", "['in_a_session']"),
        *("[]", "[]"),
    ]


def test_a_node_that_a_fused_kernel_takes_in_is_named():
    text = """
def swish(x):
    y = tf.raw_ops.MulNoNan(x=x, y=tf.ones(2), name="n")
    return y * tf.sigmoid(y)

with samebits.auditing() as audit:
    tf.function(swish, autograph=False)(tf.ones(2))
print(*audit.report.not_examined[1:])
"""
    output = python("-c", START + text, env={"TF_ENABLE_ONEDNN_OPTS": 1}).stdout
    assert output == "n (MulNoNan): TensorFlow fused it into _MklSwish\n"


def test_doctor_names_the_devices(gpu):
    assert "1 x CPU, 1 x GPU" in command("doctor", env=gpu).stdout
