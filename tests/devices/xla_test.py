"""Programs that ask for XLA keep its rules, and get a true verdict with no edit."""

import json

import numpy as np
import pytest
import tensorflow as tf

import samebits
import tests.support.eager  # noqa: F401
from samebits.base.terms import CREATED, HIDDEN, SIGN_OF_ZERO
from tests.support.programs import command, script
from tests.support.screen import unwrapped
from tests.support.versions import IS_TF1

pytestmark = [
    pytest.mark.skipif(IS_TF1, reason="TensorFlow 1 has no jit_compile"),
    pytest.mark.filterwarnings("ignore:samebits. XLA"),
]

SLOPE = """
import tensorflow as tf

def slope(x, activation=tf.nn.relu):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.sqrt(activation(x))
    return tape.gradient(y, x)

X = tf.constant([-1.0, 4.0])
"""
UNDER_XLA, MULTIPLIED = np.float32([0, 0.25]), np.float32([np.nan, 0.25])
X = tf.constant([-1.0, 4.0])


def slope(x, forward=lambda x: tf.sqrt(tf.nn.relu(x))):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = forward(x)
    return tape.gradient(y, x)


def compiled(f):
    return tf.function(lambda x: f(x), jit_compile=True, input_signature=[tf.TensorSpec([2])])


def in_a_loop(x):
    inner = compiled(slope)
    return tf.function(lambda: tf.map_fn(inner, x[None]))()[0]


def in_a_session(x):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        feed = tf.compat.v1.placeholder("float32", [2])
        return session.run(compiled(slope)(feed), {feed: [-1, 4]})


def with_a_variable(x):
    total = tf.Variable([0.0, 0.0])
    compiled(lambda x: (total.assign_add(slope(x)), None)[1])(x)
    return total


@pytest.mark.parametrize(
    "run",
    [
        lambda x: compiled(slope)(x),
        lambda x: compiled(lambda x: tf.cond(x[1] > 0, lambda: slope(x), lambda: x))(x),
        lambda x: slope(x, compiled(lambda x: tf.sqrt(tf.nn.relu(x)))),
        lambda x: next(iter(tf.data.Dataset.from_tensors(x).map(compiled(slope)))),
        in_a_loop,
        in_a_session,
        with_a_variable,
    ],
    ids=["called", "branch", "tape outside", "dataset", "loop", "session", "variable"],
)
def test_a_node_keeps_xlas_rules_and_is_held_against_canns(run):
    with samebits.auditing() as audit:
        result = np.array(run(X))
    samebits.assert_same_bits(result, UNDER_XLA)
    assert (audit.report.causes, audit.report.complete) == ({CREATED: 1}, True)
    assert audit.report.nodes[0].findings[0].first.results.keys() == {"xla", "cann"}
    assert "--ops MulNoNan,Relu6Grad,ReluGrad --semantics xla" in repr(audit)
    assert "XLA was switched off" in repr(audit)


def test_one_function_has_the_rules_of_each_caller():
    shared = tf.function(slope)
    inside = compiled(lambda x: shared(x))
    both = tf.function(lambda x: (inside(x), shared(x)))
    with samebits.auditing() as audit:
        samebits.assert_same_bits(list(both(X)), [UNDER_XLA, MULTIPLIED])
    assert audit.report.baselines == ["tensorflow", "xla"]


def test_xla_is_on_again_after_the_block_and_in_what_is_saved(tmp_path):
    model = tf.Module()
    model.slope = compiled(slope)
    with samebits.auditing():
        model.slope(X)
        tf.saved_model.save(model, str(tmp_path))
    loaded, before = tf.saved_model.load(str(tmp_path)), samebits.launches()
    samebits.assert_same_bits([model.slope(X), loaded.slope(X)], [UNDER_XLA] * 2)
    assert samebits.launches() == before
    with samebits.auditing() as loading, tf.Graph().as_default(), tf.compat.v1.Session() as session:
        graph = tf.compat.v1.saved_model.load(session, ["serve"], str(tmp_path))
        found = graph.signature_def["serving_default"]
        session.run(found.outputs["output_0"].name, {found.inputs["x"].name: [-1, 4]})
    with samebits.auditing() as calling:
        loaded.slope(X)
    assert loading.report.causes == calling.report.causes == {CREATED: 1}


def test_what_only_xla_can_run_stays_with_it_and_is_named():
    def rounded(x):  # The CPU has no kernel for that type.
        return tf.cast(tf.math.rint(tf.cast(x, tf.float16)), x.dtype)

    with samebits.auditing(other_ops=True) as audit:
        result = compiled(lambda x: slope(x) * rounded(x * 0 + 1))(X)
    samebits.assert_same_bits(result, UNDER_XLA)
    assert {omission.reason for omission in audit.report.omissions} >= {
        "XLA compiled it",
        "XLA compiled other ops that were to be watched",
    }


def test_a_nan_that_xla_itself_may_hide_is_no_pass():
    def masked_mean(x):
        return tf.math.divide_no_nan(tf.reduce_sum(tf.math.log(x) * tf.cast(x > 0, x.dtype)), 2.0)

    assert np.isfinite(compiled(masked_mean)(X))
    total = tf.Variable(0.0)

    def adds_it(x):
        tf.cond(x[1] > 0, lambda: total.assign_add(masked_mean(x)), lambda: total)

    for function in (masked_mean, adds_it, lambda x: tf.math.is_finite(masked_mean(x))):
        with samebits.auditing() as audit:
            compiled(function)(X)
        assert audit.report.exit_status("training") == 2
        assert ("NaN without XLA" in repr(audit), "use tf.where" in unwrapped(repr(audit))) == (
            True,
            True,
        )


def test_a_compiled_loss_hides_no_nan_from_a_relu_outside_it():
    labels = tf.constant([np.nan, 1.0])
    loss = compiled(lambda p: ((p - labels) * tf.cast(tf.math.is_finite(labels), p.dtype)) ** 2)
    with samebits.auditing() as audit:
        slope(X, lambda x: loss(tf.nn.relu(x)))
    assert audit.report.causes == {HIDDEN: 1}


def test_a_nan_that_is_masked_properly_passes_with_the_tape_outside():
    labels = tf.constant([np.nan, 1.0])
    loss = compiled(lambda x: tf.math.multiply_no_nan(tf.nn.relu(x) - labels, [0.0, 1.0]))
    with samebits.auditing() as audit:
        slope(X, loss)
    assert audit.report


def test_constants_that_tensorflow_folds_before_xla_are_held_to_its_rules_too():
    with samebits.auditing() as audit:
        compiled(lambda x: x + slope(tf.constant([-1.0, 4.0]), lambda x: tf.sqrt(tf.nn.relu6(x))))(
            X
        )
    assert audit.report.causes == {HIDDEN: 1}


def test_other_ops_are_watched_there_too():
    with samebits.auditing(other_ops=True) as audit:
        compiled(lambda x: tf.math.xlog1py(x, x * 1e-7))(X)
    assert [hit.op for hit in audit.report.hits] == ["Xlog1py"]


def test_relu6_under_xla_is_as_on_the_950():
    with samebits.auditing() as audit:
        compiled(lambda x: slope(x, lambda x: tf.sqrt(tf.nn.relu6(x))))(X)
    assert audit.report.ok
    with samebits.auditing() as audit:
        compiled(lambda x: slope(x, lambda x: -tf.nn.relu(x)))(X)
    assert audit.report.causes == {SIGN_OF_ZERO: 1}


CLUSTERED = """import os
os.environ["TF_XLA_FLAGS"] = "--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit"
os.environ["TF_XLA_FLAGS"] += " --tf_xla_enable_xla_devices"
"""


def test_a_cluster_is_examined_and_xlas_own_device_is_named(tmp_path):
    text = """
print(tf.function(lambda x: tf.sinh(slope(x + x)))(X)[0].numpy())
tf.function(lambda x: tf.sinh(tf.math.divide_no_nan(tf.math.log(x), x + 9)) + x)(X)
with tf.device("/device:XLA_CPU:0"):
    tf.math.multiply_no_nan(X, X)
    tf.function(lambda x: tf.raw_ops.DivNoNan(x=x, y=x + 3, name="n"))(X)
"""
    program = script(tmp_path, CLUSTERED + SLOPE + text)
    assert command("run", "--audit-json", tmp_path / "audit.json", program).stdout == "0.0\n"
    report = json.loads((tmp_path / "audit.json").read_text())
    # TensorFlow may run a cluster with or without XLA.
    assert report["causes"] == {HIDDEN: 1, CREATED: 1}
    assert {omission["op"] for omission in report["not_examined"]} == {"MulNoNan", "DivNoNan", None}


def test_explicit_rules_apply_everywhere_and_an_unchosen_op_keeps_xlas(tmp_path):
    text = """
both = tf.function(lambda x: [slope(x, tf.nn.relu6)[0], slope(x)[0]], jit_compile=True)
print(*(one.numpy() for one in both(X)))
"""
    result = command("run", "--semantics", "tensorflow", script(tmp_path, SLOPE + text))
    assert result.stdout == "nan 0.0\n"
    assert unwrapped(result.stderr).count("XLA was switched off") == 1


def test_a_recording_and_a_result_are_held_to_xlas_rules(tmp_path):
    program = script(tmp_path, SLOPE + "tf.function(slope, jit_compile=True)(X)")
    command("run", "--ops", "all", "--record", tmp_path / "calls", program)
    report = samebits.replay(tmp_path / "calls")
    assert (report.ok, [row.semantics for row in report.rows]) == (True, ["xla"])
    arrays = np.float32([[np.inf, 1], [-1, 1], [0, 1]])
    assert samebits.check_arrays("ReluGrad", *arrays, expect="xla").follows == ["xla"]


KERAS = """
import keras, numpy as np
keras.utils.set_random_seed(0)
rows = keras.Input((4,))
hidden = keras.layers.Dense(3, activation="relu")(rows)
model = keras.Model(rows, keras.ops.sqrt(keras.ops.sum(hidden**2, axis=1)))
model.compile("sgd", "mse", jit_compile=True)
x = np.random.normal(size=(32, 4)).astype("f")
model.fit(x, x[:, 0], verbose=0)
"""


def test_compare_holds_what_keras_does_under_xla_against_cann(tmp_path):
    report = samebits.compare(script(tmp_path, KERAS))
    assert (report.status, report.runs[0].semantics) == (1, "xla")
    assert "--semantics xla" in report.verdict
