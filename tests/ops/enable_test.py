"""enable() cannot be undone, so these share a process with no other tests."""

import numpy as np
import pytest

import samebits
from samebits import assert_same_bits
from tests.support.eager import IS_TF1, tf
from tests.support.programs import python

GRADIENTS, FEATURES = np.float32([-1, np.inf, 2]), np.float32([7, -1, 3])
TENSORFLOW, CANN = np.float32([-0.0, np.nan, 2]), np.float32([0, 0, 2])


def relu6_grad(gradients=GRADIENTS, features=FEATURES):
    return tf.raw_ops.Relu6Grad(gradients=gradients, features=features)


traced = tf.function(lambda g, f: relu6_grad(g, f), autograph=False)


def launches_of(function):
    before = sum(samebits.launches().values())
    result = function()
    return sum(samebits.launches().values()) - before, result


def it_reaches_an_open_session_and_an_iterator():
    dataset = tf.data.Dataset.from_tensors(GRADIENTS).repeat(200)
    iterator = iter(dataset.map(lambda g: relu6_grad(g, g)))
    next(iterator)
    # Under other rules it refuses, since they may hold results of constant nodes.
    with pytest.raises(samebits.SamebitsError, match=r"too late: an open \w*Iterator"):
        samebits.enable("cann")
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        g = tf.compat.v1.placeholder(tf.float32)
        step = session.make_callable(relu6_grad(g), [g])
        step(GRADIENTS)
        with pytest.raises(samebits.SamebitsError, match="too late"):
            samebits.enable("cann")
        samebits.enable()
        count, result = launches_of(lambda: step(GRADIENTS))
    assert count == 1
    assert_same_bits(result, TENSORFLOW)
    assert launches_of(lambda: list(iterator))[0] > 0


def it_reaches_a_session_in_a_process_with_no_eager_work():
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        g = tf.compat.v1.placeholder(tf.float32)
        gradient = relu6_grad(g)
        session.run(gradient, {g: GRADIENTS})
        with pytest.raises(samebits.SamebitsError, match="too late: an open Session"):
            samebits.enable("cann")
        samebits.enable()
        assert launches_of(lambda: session.run(gradient, {g: GRADIENTS}))[0] == 1


def it_computes_constant_nodes_again_under_other_rules():
    constant = tf.function(relu6_grad, autograph=False)
    assert_same_bits(constant(), TENSORFLOW)
    samebits.enable("cann")
    assert_same_bits(constant(), CANN)


def it_replaces_kernels_that_tensorflow_has_cached():
    calls = [relu6_grad, lambda: traced(tf.constant(GRADIENTS), tf.constant(FEATURES))]
    assert [launches_of(call)[0] for call in calls] == [0, 0]
    # A Session with only types that we lack is not in the way.
    with tf.Graph().as_default():
        wide = tf.compat.v1.Session()
        wide.run(relu6_grad(np.float64(1), np.float64(1)))
    samebits.enable()
    for call in calls:
        count, result = launches_of(call)
        assert count == 1
        assert_same_bits(result, TENSORFLOW)


@pytest.mark.parametrize(
    "scenario",
    [
        it_reaches_an_open_session_and_an_iterator,
        it_reaches_a_session_in_a_process_with_no_eager_work,
        it_computes_constant_nodes_again_under_other_rules,
        it_replaces_kernels_that_tensorflow_has_cached,
    ],
)
def test_the_first_call_in_a_process(scenario):
    python("-c", f"import runpy; runpy.run_path({__file__!r})[{scenario.__name__!r}]()")


@pytest.fixture(autouse=True)
def enabled():
    samebits.enable()


def test_a_second_call_changes_the_rules():
    samebits.enable("cann")
    assert_same_bits(relu6_grad(), CANN)
    assert_same_bits(traced(tf.constant(GRADIENTS), tf.constant(FEATURES)), CANN)
    samebits.enable()
    assert_same_bits(relu6_grad(), TENSORFLOW)


def test_sessions_gradients_and_graphs_are_as_before():
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        x = tf.compat.v1.placeholder(tf.float32, [3])
        (gradient,) = tf.gradients(tf.math.multiply_no_nan(tf.nn.relu6(x), -x), x)
        count, result = launches_of(lambda: session.run(gradient, {x: FEATURES}))
    assert count == 3
    assert_same_bits(result, np.float32([-6, 0, -6]))
    assert "samebits" not in str(graph.as_graph_def()).lower()


def test_types_that_we_lack_stay_with_tensorflow():
    count, result = launches_of(lambda: tf.math.multiply_no_nan(np.float64([np.nan, 2]), [0, 2]))
    assert count == 0
    assert_same_bits(result, np.float64([0, 4]))


def test_tensorflows_op_still_refuses_unequal_shapes():
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"same size and shape.*\[3\].*\[1\]"):
        relu6_grad(features=FEATURES[:1])


def test_the_check_still_has_a_reference_that_is_not_ours():
    samebits.enable("cann")
    report = samebits.check()
    assert report.ok
    assert report.departures == 0  # Our kernel in TensorFlow's place would depart all over.


@pytest.mark.skipif(IS_TF1, reason="TensorFlow 1 has no jit_compile")
def test_xla_is_noticed():
    with pytest.warns(RuntimeWarning, match="XLA compiled Relu6Grad away"):
        count, _ = launches_of(lambda: tf.function(traced, jit_compile=True)(GRADIENTS, FEATURES))
    assert count == 0
