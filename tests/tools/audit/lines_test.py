"""A finding names the user's line, where the NaN began, and the cure. A comment marks each line."""

import os

import numpy as np
import pytest

import samebits
from tests.support.eager import IS_TF1, tf
from tests.support.screen import assert_one_screen, unwrapped

os.environ["SAMEBITS_BACKEND"] = "sim"
layers = tf.keras.layers
X = np.float32([[4, -1]])


def mark(part):
    assert part.source.file == os.path.abspath(__file__)
    return part.code.partition("# ")[2]


def first(audit):
    node, found = audit.report.earliest()
    return node, found.first.fed_by


def slope(f, x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = f(x)
    return tape.gradient(y, x)


def root(x):
    h = tf.nn.relu6(x)  # hides
    harmless = tf.math.log(x * x + 1)
    return tf.sqrt(h) + harmless  # makes


def logarithm(x):
    h = tf.nn.relu6(x)  # hides too
    return tf.math.log(h)  # makes too


def in_a_session(f):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        x = tf.compat.v1.placeholder("float32")
        session.run(tf.gradients(f(x), x), {x: X})


def in_a_function(f):
    tf.function(lambda x: slope(f, x))(tf.constant(X))


def in_a_nested_function(f):
    inner = tf.function(f)
    tf.function(lambda x: slope(inner, x))(tf.constant(X))


def eagerly(f):
    slope(f, tf.constant(X))


def under_an_eager_tape(f):
    slope(tf.function(f), tf.constant(X))


@pytest.mark.parametrize(
    "run", [in_a_session, in_a_function, in_a_nested_function, under_an_eager_tape, eagerly]
)
@pytest.mark.parametrize(("f", "op", "too"), [(root, "Sqrt", ""), (logarithm, "Log", " too")])
def test_the_line_that_hides_and_the_line_that_makes(run, f, op, too):
    with samebits.auditing() as audit:
        run(f)
    node, maker = first(audit)
    assert (mark(node), mark(maker)) == (f"hides{too}", f"makes{too}")
    assert f"It came from the gradient of {op}, at " in repr(audit)
    assert f"To fix the model: keep the argument of {op.lower()} above 0" in repr(audit)
    stored = audit.report.as_dict()["nodes"][0]
    assert stored["source"] == {"file": node.source.file, "line": node.source.line}
    assert stored["findings"][0]["first"]["fed_by"].keys() >= {"name", "op", "source"}
    assert samebits.AuditReport.from_dict(audit.report.as_dict()) == audit.report


def test_a_nan_from_elsewhere_is_not_blamed_on_an_op_that_passed_it_on():
    def f(x):
        masked = tf.where(x > 0, tf.math.log(tf.stop_gradient(x)), x)  # makes one, off the path
        y = tf.sqrt(tf.nn.relu6(x) + 1)
        return y * np.nan + masked

    with samebits.auditing() as audit:
        in_a_function(f)
    assert first(audit)[1].code == "return y * np.nan + masked"
    assert "It came from" not in repr(audit)


def test_one_bug_in_a_keras_model_is_one_finding_at_its_layer():
    with samebits.auditing() as audit:
        x = h = tf.keras.Input((2,))
        for n in range(5):
            h = layers.Dense(4, tf.nn.relu6, name=f"d{n}", kernel_initializer="zeros")(h)  # layer
        h = layers.Dense(4, tf.nn.relu6, name="last", kernel_initializer="zeros")(h)  # last layer
        model = tf.keras.Model(x, layers.Lambda(tf.sqrt, name="root")(h))  # root
        model.compile("sgd", "mse")
        tf.function(lambda x: slope(model, x))(tf.constant(X))
    node, maker = first(audit)
    assert (node.layer, mark(node), maker.layer, mark(maker)) == (
        "last",
        "last layer",
        "root",
        "root",
    )
    assert "hidden, in 6 nodes" in repr(audit)
    assert repr(audit).count("It came from") == 1
    assert {mark(node) for node in audit.report.nodes} == {"layer", "last layer"}
    assert_one_screen(repr(audit))


def test_two_bugs_are_two_findings():
    with samebits.auditing() as audit:
        in_a_function(lambda x: root(x) + logarithm(x + 0.5))
    assert repr(audit).count("It came from") == 2


def test_a_loaded_model_has_no_line(tmp_path):
    module = tf.Module()
    module.f = tf.function(lambda x: slope(root, x), input_signature=[tf.TensorSpec([1, 2])])
    tf.saved_model.save(module, str(tmp_path))
    with samebits.auditing() as audit:
        tf.compat.v2.saved_model.load(str(tmp_path)).f(X)
    assert audit.report.causes
    assert [node.source for node in audit.report.nodes] == [None]
    assert ".py:" not in repr(audit)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("op", [lambda x: tf.nn.conv2d(x, x, 1, "SAME"), lambda x: x @ x])
def test_float32_convolutions_and_matmuls_get_a_word_on_hf32(dtype, op):
    with samebits.auditing() as audit:
        tf.function(op, autograph=False)(tf.ones([1, 1, 1, 1], dtype))
    assert sum("HF32" in line for line in repr(audit).splitlines()) == (dtype == "float32")
    assert ("ENABLE_HF32_EXECUTION=0" in audit.report.text(full=True)) == (dtype == "float32")
    assert audit.report.tensorflow == tf.__version__


@pytest.mark.skipif(IS_TF1, reason="TensorFlow 1 has no jit_compile")
def test_xla_gets_a_word_on_which_rules_to_choose():
    with samebits.auditing() as audit:
        gradient = tf.function(
            lambda x: slope(lambda x: tf.sqrt(tf.nn.relu(x)), x), jit_compile=True
        )(X)
    assert np.isfinite(gradient).all()
    assert audit.report.nodes[0].source.file == __file__
    assert "To get XLA's result on the 950 too" in unwrapped(repr(audit))


NAN, TINY = np.nan, 1e-40
# Each op's inputs. Only their second element meets its condition.
OTHER_OPS = {
    "Xlog1py": {"x": [1, 1], "y": [0.5, 1e-8]},
    "Sign": {"x": [1, NAN]},
    "Xlogy": {"x": [1, 0], "y": [NAN, NAN]},
    "RsqrtGrad": {"y": [1e10, 1e20], "dy": [0, 0]},
    "ClipByValue": {"t": [1, 1], "clip_value_min": [0, NAN], "clip_value_max": [2, 2]},
    "Maximum": {"x": [NAN, 1], "y": NAN},
    "Minimum": {"x": [NAN, 1], "y": NAN},
    "Xdivy": {"x": [1, TINY], "y": TINY},
    "Mul": {"x": [0, TINY], "y": [TINY, 1e30]},
}


@pytest.mark.parametrize("op", OTHER_OPS)
def test_other_ops_are_tried_on_the_data_and_keep_their_results(op):
    if op in (("Xlog1py", "Sign") if IS_TF1 else ("Maximum", "Minimum")):
        pytest.skip("CANN agrees with this TensorFlow.")
    inputs = {name: np.float32(value) for name, value in OTHER_OPS[op].items()}
    plain = getattr(tf.raw_ops, op)(**inputs)
    with samebits.auditing(other_ops=True) as audit:
        tf.math.multiply_no_nan(1.0, 1.0)
        getattr(tf.raw_ops, op)(**{name: np.ones(2, "f") for name in inputs})
        result = getattr(tf.raw_ops, op)(**inputs)  # other op
    samebits.assert_same_bits(result, plain)
    (watched,) = audit.report.watched_ops
    assert (watched.op, watched.calls, watched.calls_hit, watched.elements_hit) == (op, 2, 1, 1)
    assert [(hit.index, mark(hit)) for hit in watched.hits] == [("[1]", "other op")]
    assert (audit.report.exit_status("training"), "read from the source of 9.2" in repr(audit)) == (
        1,
        True,
    )
    audit.report.accept = [op]
    assert audit.report.exit_status("training") == 0


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
def test_a_condition_is_tested_on_every_element_of_a_broadcast(dtype):
    x, y = np.ones((3, 1, 70), "f"), np.ones((5, 70), "f")
    x[2, 0, 66], y[3:, 66] = 2.0**-100, 2.0**-40  # In float16 both are 0.
    x, y = tf.cast(x, dtype), tf.cast(y, dtype)
    with samebits.auditing(other_ops=True) as audit:
        tf.raw_ops.Mul(x=x, y=y)
    (watched,) = audit.report.watched_ops
    expected = (0, []) if dtype == "float16" else (2, ["[2, 3, 66]"])
    assert (watched.elements_hit, [hit.index for hit in watched.hits]) == expected


@pytest.mark.parametrize("place", [0, 65535, 65536, 299_999, 300_002])
def test_one_tiny_product_is_found_anywhere_in_a_large_call(place):
    x = np.ones(300_003, "f")
    x[place] = 2.0**-64
    with samebits.auditing(other_ops=True) as audit:
        tf.raw_ops.Mul(x=x, y=np.float32(2.0**-62))  # which gives the least normal number
        tf.raw_ops.Mul(x=x, y=x)
    (watched,) = audit.report.watched_ops
    assert (watched.elements_hit, watched.hits[0].index) == (1, f"[{place}]")


def test_other_ops_that_are_never_hit_are_counted():
    with samebits.auditing(other_ops=True) as audit:
        for _ in range(3):
            tf.math.multiply_no_nan(tf.math.xlogy([0.0, 1], [0.0, 2]), 1.0)
    assert audit.report.ok
    assert "3 calls of other ops tried" in repr(audit)
    assert "3 calls of Xlogy met no known condition." in audit.report.text(full=True)
