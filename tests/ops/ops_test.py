"""Our two functions as drop-ins. Nothing here calls enable(), so TensorFlow's ops are its own."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import samebits
from samebits import assert_same_bits, native
from tests.support import strategies
from tests.support.counts import launched_since
from tests.support.eager import IS_TF1, tf
from tests.support.functions import OURS, STOCK
from tests.support.programs import project_file, python

IS_CURRENT = not tf.__version__.startswith(("1.", "2.6."))
INF, NAN = np.inf, np.nan
GRADIENTS = np.float32([-1, INF, 2, -0.0])
FEATURES = np.float32([7, -1, 3, 3])


def graph_function(function, *shapes):
    specs = [tf.TensorSpec(shape, tf.float32) for shape in shapes]
    return tf.function(lambda x, y: function(x, y), input_signature=specs, autograph=False)


def in_session(function, *arrays):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        feeds = [tf.compat.v1.placeholder(tf.float32) for _ in arrays]
        return session.run(function(*feeds), dict(zip(feeds, arrays)))


RUNNERS = {
    "eager": lambda function, *arrays: function(*arrays),
    "function": lambda function, *arrays: graph_function(function, None, None)(*arrays),
    "session": in_session,
}


@pytest.mark.parametrize("run", RUNNERS.values(), ids=RUNNERS)
def test_both_rule_sets_in_every_mode(run):
    before = samebits.launches()
    assert_same_bits(
        run(samebits.relu6_grad, GRADIENTS, FEATURES), np.float32([-0.0, NAN, 2, -0.0])
    )
    cann = run(lambda g, f: samebits.relu6_grad(g, f, semantics="cann"), GRADIENTS, FEATURES)
    assert_same_bits(cann, np.float32([0, 0, 2, -0.0]))
    product = run(samebits.multiply_no_nan, np.float32([[NAN], [-2]]), np.float32([-0.0, 3]))
    assert_same_bits(product, np.float32([[0, NAN], [0, -6]]))
    assert launched_since(before) == {"MulNoNan": 1, "Relu6Grad": 2}


@pytest.mark.parametrize("run", RUNNERS.values(), ids=RUNNERS)
def test_the_ops_that_come_on_request_need_none_when_called_by_name(run):
    def under_cann(function):
        return lambda x, y: function(x, y, semantics="cann")

    before = samebits.launches()
    x, y = np.float32([1, NAN, 3, -2]), np.float32([3, -0.0, 1e-40, INF])
    assert_same_bits(run(samebits.divide_no_nan, x, y), np.float32([1 / 3, 0, 0, -0.0]))
    cann = run(under_cann(samebits.divide_no_nan), x, y)
    assert_same_bits(cann, np.float32([1 / 3, 0, INF, -0.0]))
    features = np.float32([NAN, -1, 7, 0])
    assert_same_bits(run(samebits.relu_grad, GRADIENTS, features), np.float32([-0.0, NAN, 2, -0.0]))
    cann = run(under_cann(samebits.relu_grad), GRADIENTS, features)
    assert_same_bits(cann, np.float32([-1, NAN, 2, -0.0]))
    assert launched_since(before) == {"DivNoNan": 2, "ReluGrad": 2}


@pytest.mark.skipif(not IS_CURRENT, reason="Older versions convert fewer operands.")
def test_a_division_converts_as_tensorflows():
    half = tf.constant([3, 0], tf.float16)
    for x, y in (1, half), (half, [7, 2]), (np.uint8([200, 1]), np.uint8([3, 0])):
        assert_same_bits(samebits.divide_no_nan(x, y), tf.math.divide_no_nan(x, y))
    with pytest.raises(TypeError, match="no int32 kernel for DivNoNan"):  # That would be float64.
        samebits.divide_no_nan(1, 2)
    rows = tf.ragged.constant([[1.0, 0.0], [], [-3.0]])
    assert_same_bits(samebits.divide_no_nan(2.0, rows), tf.math.divide_no_nan(2.0, rows))


def test_operands_convert_as_in_tensorflow():
    half = tf.constant([1, 2], tf.float16)
    assert_same_bits(samebits.multiply_no_nan(half, 2), np.float16([2, 4]))
    assert_same_bits(samebits.multiply_no_nan(tf.Variable([1.5]), np.float64([2])), np.float32([3]))
    assert_same_bits(samebits.multiply_no_nan([3.0], 2), np.float32([6]))
    assert_same_bits(samebits.multiply_no_nan(2**16, [2**16 + 1]), np.int32([2**16]))
    assert_same_bits(samebits.relu6_grad([5, 5], half), np.float16([5, 5]))
    assert_same_bits(samebits.relu6_grad(3.0, [1.0]), np.float32(3))
    with tf.Graph().as_default():
        named = samebits.multiply_no_nan(1.0, 2.0, "mine")
    assert (named.op.name, named.op.type) == ("mine", "SamebitsMulNoNan")


@pytest.mark.parametrize(
    ("op", "x", "y", "expected"),
    [
        ("MulNoNan", [None, 1, 3], [4, None], [None, 4, 3]),
        ("MulNoNan", [None], [1], [None]),
        ("MulNoNan", None, [3], None),
        ("Relu6Grad", [None, 3], [2, None], [2, 3]),
        ("Relu6Grad", [2, 3], None, [2, 3]),
        ("Relu6Grad", [2, 3], [None], [2, 3]),
        ("Relu6Grad", None, [], None),
    ],
)
def test_static_shapes(op, x, y, expected):
    shape = graph_function(OURS[op], x, y).get_concrete_function().outputs[0].shape
    assert (None if shape.ndims is None else shape.as_list()) == expected


@pytest.mark.parametrize(
    ("op", "x", "y"),
    [("MulNoNan", [2, 3], [4]), ("Relu6Grad", [2, 3], [3]), ("Relu6Grad", [2, 3], [1, 1])],
)
def test_shapes_that_do_not_fit(op, x, y):
    both = " vs. ".join(str(shape).replace(" ", "") for shape in (x, y)).replace("[", r"\[")
    with pytest.raises(tf.errors.InvalidArgumentError, match=both):
        OURS[op](tf.ones(x), tf.ones(y))
    with pytest.raises(tf.errors.InvalidArgumentError, match=both):
        graph_function(OURS[op], None, None)(tf.ones(x), tf.ones(y))
    with pytest.raises(ValueError, match=both):
        graph_function(OURS[op], x, y).get_concrete_function()


def test_other_bad_input():
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"9 merged axes.*broadcast_to"):
        samebits.multiply_no_nan(np.ones([2, 1] * 4 + [2], "f4"), np.ones([2, 1] * 4, "f4"))
    huge = 1 << 30
    with pytest.raises(tf.errors.InvalidArgumentError, match="too many elements"):
        samebits.multiply_no_nan(tf.reshape([], [huge, 1, huge, 0]), tf.reshape([], [huge, 1, 0]))
    with pytest.raises(TypeError, match=r"float32 and float16.*tf.cast"):
        samebits.multiply_no_nan(tf.ones(1), tf.ones(1, tf.float16))
    with pytest.raises(TypeError, match=r"no float64 kernel for MulNoNan.*float32"):
        samebits.multiply_no_nan(np.ones(1), np.ones(1))
    with pytest.raises(TypeError, match="no int32 kernel for Relu6Grad"):
        samebits.relu6_grad([1], [1])
    for function in (lambda **rules: samebits.relu6_grad(1.0, 1.0, **rules), samebits.enable):
        with pytest.raises(ValueError, match=r"'numpy'.*'tensorflow'.*'cann'"):
            function(semantics="numpy")


def derivatives(function, x, y, weights):
    """The value, and its derivatives to second order."""
    with tf.GradientTape(persistent=True) as outer:
        outer.watch([x, y, weights])
        with tf.GradientTape() as inner:
            inner.watch([x, y])
            value = function(x, y)
        first = inner.gradient(value, [x, y], weights)
    return [value, *first, *(d for part in first for d in outer.gradient(part, [x, y, weights]))]


@settings(max_examples=150)
@given(
    data=st.data(), op=st.sampled_from(list(OURS)), dtype=st.sampled_from(["float32", "float16"])
)
def test_gradients_to_second_order_are_tensorflows(data, op, dtype):
    x_shape, y_shape = data.draw(strategies.shape_pairs(native.ops()[op], 500, max_axes=4))
    y_shape = y_shape if native.ops()[op].broadcasts else x_shape
    random = np.random.RandomState(data.draw(st.integers(0, 1000)))
    values = [0, -0.0, 0.3, -1.7, 2, 6, 7.5, *data.draw(st.sampled_from([[], [INF, NAN]]))]
    shapes = (x_shape, y_shape, native.output_shape(op, x_shape, y_shape))
    operands = [tf.constant(np.asarray(random.choice(values, shape), dtype)) for shape in shapes]
    before = samebits.launches()[op]
    expected = derivatives(STOCK[op], *operands)
    assert samebits.launches()[op] == before
    for ours, theirs in zip(derivatives(OURS[op], *operands), expected):
        assert (ours is None) == (theirs is None)
        if ours is not None:
            assert_same_bits(ours, theirs)
    assert samebits.launches()[op] >= before + 3


@pytest.mark.parametrize("run", RUNNERS.values(), ids=RUNNERS)
def test_gradients_keep_the_rule_set(run):
    def gradient(g, f):
        g = tf.convert_to_tensor(g)
        with tf.GradientTape() as tape:
            tape.watch(g)
            value = samebits.relu6_grad(g, f, semantics="cann")
        return tape.gradient(value, g, g)

    assert_same_bits(run(gradient, GRADIENTS, FEATURES), np.float32([0, 0, 2, -0.0]))


def test_ragged_operands():
    x = tf.ragged.constant([[INF, 2.0], [], [-3.0]])
    for y, expected in [
        (tf.ragged.constant([[0.0, 2.0], [], [1.0]]), [[0.0, 4.0], [], [-3.0]]),
        (0.0, [[0.0, 0.0], [], [0.0]]),
        ([[2.0], [5.0], [-0.0]], [[INF, 4.0], [], [0.0]]),
    ]:
        assert_same_bits(samebits.multiply_no_nan(x, y), tf.ragged.constant(expected))
    assert_same_bits(samebits.multiply_no_nan(2, x), tf.ragged.constant([[INF, 4.0], [], [-6.0]]))
    assert_same_bits(samebits.relu6_grad(x, x), tf.ragged.constant([[NAN, 2.0], [], [-0.0]]))


@pytest.mark.skipif(not IS_CURRENT, reason="Older versions have no ForwardAccumulator for it.")
@pytest.mark.parametrize("op", OURS)
def test_forward_mode_to_second_order_is_tensorflows(op):
    x = tf.constant([[1.0, 2], [3, -4]])
    y = tf.constant([0.0, 3]) if native.ops()[op].broadcasts else x

    def tangents(function):
        with tf.autodiff.ForwardAccumulator(x, x + 1) as outer:
            with tf.autodiff.ForwardAccumulator(x, x - 2) as inner:
                value = function(x * x, y * x[0])
            first = inner.jvp(value)
        return tf.stack([first, outer.jvp(first)])

    assert_same_bits(tangents(OURS[op]), tangents(STOCK[op]))


def test_a_second_gradient_with_an_unknown_batch():
    def second(multiply):
        def gradient(x, y):
            x.set_shape([None, 2])
            first = tf.gradients(multiply(x * x, y), [x, y])
            return tf.gradients(first, x)[0]

        return in_session(gradient, np.float32([[1, 2], [3, 4]]), np.float32([1, 2]))

    assert_same_bits(second(samebits.multiply_no_nan), second(tf.math.multiply_no_nan))


@pytest.mark.skipif(IS_TF1, reason="The dispatch of TensorFlow 1.15 itself fails on it.")
def test_a_ragged_value():
    value = tf.compat.v1.ragged.constant_value([[1, 2], [3]], np.float32)
    assert samebits.multiply_no_nan(value, 2.0).to_list() == [[2, 4], [6]]


@pytest.mark.skipif(not IS_CURRENT, reason="Older versions have no extension types.")
def test_an_extension_type_with_elementwise_dispatch():
    class Masked(tf.experimental.ExtensionType):
        values: tf.Tensor
        mask: tf.Tensor

    @tf.experimental.dispatch_for_binary_elementwise_apis(Masked, Masked)
    def elementwise(function, x, y):
        return Masked(function(x.values, y.values), x.mask & y.mask)

    mask = [True, False, True, True]
    result = samebits.relu6_grad(Masked(GRADIENTS, mask), Masked(FEATURES, mask), semantics="cann")
    assert_same_bits(result.values, np.float32([0, 0, 2, -0.0]))


@pytest.mark.skipif(not IS_CURRENT, reason="Older versions do not promote types.")
def test_types_are_promoted_under_numpys_behaviour():
    code = """if True:
        import samebits, tensorflow as tf
        tf.experimental.numpy.experimental_enable_numpy_behavior(dtype_conversion_mode="all")
        operands = 2.0, tf.constant([3.0], tf.float16)
        expected = tf.math.multiply_no_nan(*operands)
        samebits.assert_same_bits(samebits.multiply_no_nan(*operands), expected)
    """
    python("-c", code)


@pytest.mark.parametrize(
    ("op", "x_shape", "y_shape"),
    [
        ("MulNoNan", [3], [2, 1]),
        ("Relu6Grad", [2, 3], [2, 3]),
        ("Relu6Grad", [2, 3], []),
        ("DivNoNan", [3], [2, 1]),
    ],
)
@pytest.mark.parametrize("mapped", ["x", "y", "xy"])
def test_vectorized_map_is_one_launch(op, x_shape, y_shape, mapped):
    random = np.random.RandomState(0)
    xs, ys = (
        tf.constant(random.normal(2, 4, [5, *shape]), tf.float32) for shape in (x_shape, y_shape)
    )

    def example(pair):
        return OURS[op](pair[0] if "x" in mapped else xs[0], pair[1] if "y" in mapped else ys[0])

    before = samebits.launches()[op]
    result = graph_function(lambda *both: tf.vectorized_map(example, both), xs.shape, ys.shape)(
        xs, ys
    )
    assert samebits.launches()[op] == before + 1
    assert_same_bits(result, tf.stack([example(pair) for pair in zip(xs, ys)]))


@pytest.mark.skipif(IS_TF1, reason="Keras 3 needs TensorFlow 2.16")
def test_a_keras_model_trains_as_with_tensorflows_op():
    import keras

    def train(multiply):
        keras.utils.set_random_seed(0)
        inputs, mask = keras.Input([4]), keras.Input([1])
        masked = keras.layers.Lambda(lambda pair: multiply(*pair))(
            [keras.layers.Dense(3)(inputs), mask]
        )
        model = keras.Model([inputs, mask], masked)
        model.compile("sgd", "mse", jit_compile=False)
        model.train_on_batch([np.eye(4), np.float32([[1], [0], [2], [-0.0]])], np.ones((4, 3)))
        return model.get_weights()[0]

    before = samebits.launches()["MulNoNan"]
    assert_same_bits(train(samebits.multiply_no_nan), train(tf.math.multiply_no_nan))
    assert samebits.launches()["MulNoNan"] >= before + 2


def save_model(folder):
    module = tf.Module()
    module.both = graph_function(
        lambda g, f: samebits.multiply_no_nan(samebits.relu6_grad(g, f, semantics="cann"), f),
        [None],
        [None],
    )
    tf.saved_model.save(module, str(folder))


@pytest.mark.parametrize("stored", [False, True])
def test_saved_models_load_and_differentiate(tmp_path, stored):
    """The stored one is save_model() from release 0.1.0 on TensorFlow 1.15. It must always load."""
    samebits.register_ops()
    folder = (
        project_file("tests/compatibility/first_release/saved_model/saved_model.pb").parent
        if stored
        else tmp_path
    )
    if not stored:
        save_model(folder)
    g = tf.constant(GRADIENTS)
    with tf.GradientTape() as tape:
        tape.watch(g)
        value = tf.compat.v2.saved_model.load(str(folder)).both(g, tf.constant(FEATURES))
    assert_same_bits(value, np.float32([0, -0.0, 6, -0.0]))
    assert_same_bits(tape.gradient(value, g), np.float32([0, 0, 3, 3]))
