"""A NaN is followed back to where it began. A comment marks that line."""

import os
import random
import sys
import types

import numpy as np
import pytest

import samebits
from samebits.tf import lines
from samebits.tools.audit import origins
from tests.support.eager import IS_TF1, tf
from tests.support.screen import unwrapped

os.environ["SAMEBITS_BACKEND"] = "sim"
v1, NAN = tf.compat.v1, np.nan
X = np.float32([4, -1, 2])


def eagerly(f, *arguments):
    return f(*map(tf.constant, arguments)).numpy()


def in_a_function(f, *arguments):
    return eagerly(tf.function(f, autograph=False), *arguments)


def in_a_session(f, *arguments):
    with tf.Graph().as_default(), v1.Session() as session:
        feeds = [v1.placeholder(a.dtype, a.shape, f"fed{n}") for n, a in enumerate(arguments)]
        result = f(*feeds)
        session.run(v1.global_variables_initializer())
        return session.run(result, dict(zip(feeds, arguments)))


WAYS = [eagerly, in_a_function, in_a_session]
every_way = pytest.mark.parametrize("run", WAYS)


def hidden(gradient):
    """Each NaN and infinity in it is a finding."""
    return tf.raw_ops.Relu6Grad(gradients=gradient, features=-tf.ones_like(gradient))


def audited(run, f, *arguments):
    with samebits.auditing() as audit:
        run(f, *arguments or [X])
    return audit.report


def beginning(report):
    return report.earliest()[1].first.fed_by


def is_marked(began):
    return began.made_it and began.code.endswith("# here")


@every_way
def test_a_missing_label_is_not_blamed_on_a_mask(run):
    def f(label, keep):
        return hidden(tf.nn.softmax(X + tf.math.log(keep)) - label)

    report = audited(run, f, np.float32([0, NAN, 1]), np.float32([1, 1, 0]))
    began = beginning(report)
    expected = {eagerly: "given to Sub", in_a_function: "argument `label`", in_a_session: "`fed0`"}
    assert (began.made_it, expected[run] in repr(report), "epsilon" in repr(report)) == (
        True,
        True,
        False,
    )


def test_an_earlier_step_is_not_blamed():
    w, v = tf.Variable([1.0, -1.0]), tf.Variable(0.0)
    with samebits.auditing() as audit:
        for label in [1.0, 1.0, NAN]:
            with tf.GradientTape() as tape:
                root = tf.sqrt(v)
                loss = tf.reduce_sum(tf.nn.relu6(w) * label) + root  # here
            tape.gradient(loss, [w, v]), v.assign(1.0)
    assert is_marked(beginning(audit.report))
    assert (beginning(audit.report).op, audit.report.earliest()[1].first.call) == ("Mul", 3)


@every_way
def test_one_op_of_a_fused_chain_is_named(run):
    def f(x):
        size = tf.abs(x)
        logarithm = tf.math.log(tf.tanh(size) - 0.9)  # here
        return hidden(tf.square(tf.sin(logarithm)))

    began = beginning(audited(run, f))
    assert (is_marked(began), began.op) == (True, "Log")


@every_way
def test_elements_keep_their_own_sources(run):
    def f(x):
        harmless = tf.sqrt(-x)
        bug = tf.math.log(x)  # here
        both = tf.compat.v2.where(x > 0, harmless, bug) * 2
        return hidden(tf.compat.v2.where(x > 0, x, both))

    assert is_marked(beginning(audited(run, f)))


def zeros(x):
    """An old Grappler would turn x * 0, and all that follows, into a constant."""
    return tf.minimum(tf.abs(x), 0.0)


def sum_of_rows(x):
    rows = tf.stack([tf.math.log(zeros(x)), zeros(x) + 3e38])
    return tf.maximum(tf.reduce_sum(rows, 1), -5.0)  # here


def product_of_rows(x):
    columns = tf.stack([tf.math.log(zeros(x)), zeros(x) + 3e38], 1)
    return tf.maximum(tf.matmul(columns, tf.ones([3, 2]), transpose_a=True), -5.0)  # here


def dense_layer(x):
    rows, weights = [tf.abs(x) * 5e37], tf.fill([3, 8], 9.0)
    product = tf.nn.bias_add(tf.matmul(rows, weights), tf.ones(8))  # here
    return tf.nn.relu(product)


def exp_less_one(x):
    large = tf.exp(100 * x)  # here
    return large - 1


def over_a_root(x):
    root = tf.sqrt(tf.abs(x - 4))
    return x / (root + 0.0)  # here


def beside_a_huge_number(x):
    large = tf.exp(25 * tf.abs(x) + 10)  # here
    return tf.transpose(tf.concat([large, x], 0)[None])


def mask_beside_other_constants(x):
    scaled = x / tf.sqrt(tf.cast(tf.shape(x)[0], x.dtype))
    return tf.nn.softmax(tf.compat.v2.where(x > 5, scaled, -np.inf))  # here


def over_a_constant(x):
    return x / np.float32([1, 0, 1])  # here


def softplus_by_hand(x):
    large = tf.exp(x * 50)  # here
    return tf.math.log(1 + large)


def power_in_a_chain(x):
    root = x**0.5  # here
    return tf.tanh(root)


def constant_variance(x):
    moments = {"mean": tf.zeros(3), "variance": X, "is_training": False}
    return v1.nn.fused_batch_norm(x[None, None, None], X, X, **moments)[0]  # here


def filled(x):
    return x + tf.fill([3], tf.math.log(x[1]))  # here


@every_way
@pytest.mark.parametrize(
    "f",
    [
        sum_of_rows,
        product_of_rows,
        dense_layer,
        exp_less_one,
        over_a_root,
        filled,
        beside_a_huge_number,
        over_a_constant,
        mask_beside_other_constants,
        softplus_by_hand,
        power_in_a_chain,
    ],
)
def test_the_line_is_right_however_tensorflow_rewrites_or_mixes(run, f):
    assert is_marked(beginning(audited(run, lambda x: hidden(f(x)))))


@every_way
@pytest.mark.parametrize(
    "grow",
    [
        lambda h: h + h,
        lambda h: h * h,
        lambda h: tf.add_n([h, h, h]),
        tf.square,
        lambda h: h @ tf.abs(h),
        lambda h: tf.math.squared_difference(h, -h),
    ],
)
def test_the_first_overflow_of_a_large_tensor_is_seen(run, grow):
    """Such a result is not read for as long as its inputs bound it."""

    def f(h):
        for _ in range(30):
            h = tf.transpose(grow(h))
            h = tf.maximum(-h, h)
        return hidden(h)

    began = beginning(audited(run, f, np.full([64, 64], 2.0**101, "f")))
    assert (began.made_it, "lambda" in began.code or "grow" in began.code) == (True, True)
    assert began.op not in ("Transpose", "Maximum", "Neg")


def test_each_branch_in_a_loop_has_its_own_line():
    @tf.function
    def f(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.nn.relu6(x)
            for i in tf.range(3):
                if tf.equal(i, 1):  # noqa: SIM108
                    y = tf.sqrt(y)  # here
                else:
                    y = tf.sqrt(y + 1) - 1
        return tape.gradient(y, x)

    assert is_marked(beginning(audited(eagerly, f)))


def test_an_optimizers_slots_are_no_source():
    with samebits.auditing() as audit, tf.Graph().as_default(), v1.Session() as session:
        x, w = v1.placeholder("float32"), v1.Variable([1.0, 1.0], use_resource=False)
        step = v1.train.AdamOptimizer().minimize(w * tf.exp(x))  # here
        session.run(v1.global_variables_initializer())
        for value in (100, 1):
            session.run(step, {x: value})
        session.run(hidden(w * x), {x: 1})
    assert [one for one in audit.report.nans if not is_marked(one.fed_by)] == []
    assert is_marked(beginning(audit.report))


@pytest.mark.parametrize("is_a_resource", [False, True])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_an_update_is_not_blamed_on_another_element(is_a_resource, is_sparse):
    with samebits.auditing() as audit, tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder("float32", [2])
        w = v1.Variable(tf.math.log(x) * 1e38, use_resource=is_a_resource)
        step = v1.scatter_add(w, [1], [3e38]) if is_sparse else w.assign_add([0, 3e38])  # here
        session.run(w.initializer, {x: [0, 10]})
        session.run(step)
        session.run(hidden(tf.maximum(w, 0)))
    began = beginning(audit.report)
    assert any(map(is_marked, began.one_of or [began]))
    assert is_sparse or is_marked(began)


@pytest.mark.parametrize("is_a_resource", [False, True])
@pytest.mark.parametrize(("update", "indices"), [(v1.scatter_add, [2]), (v1.scatter_nd_add, [[2]])])
def test_a_sparse_update_of_a_clean_variable_is_a_source(is_a_resource, update, indices):
    with samebits.auditing() as audit, tf.Graph().as_default(), v1.Session() as session:
        w = v1.Variable(np.full([3, 2], 3e38, "f"), use_resource=is_a_resource)
        step = update(w, indices, [[0, 3e38]])  # here
        session.run(w.initializer)
        session.run(step)
        session.run(hidden(tf.identity(w)))
    assert is_marked(beginning(audit.report))


def twin_logarithms(x):
    floored = tf.maximum(tf.math.log(tf.abs(x - 4)), -5.0)
    return floored + tf.math.log(tf.abs(x - 4))  # here


def twins_but_for_a_stop(x):
    floored = tf.maximum(tf.math.log(tf.stop_gradient(tf.abs(x - 4))), -5.0)
    return floored + tf.math.log(tf.abs(x - 4))  # here


def twins_with_swapped_operands(x):
    floored = tf.maximum(tf.math.log(tf.abs(x - 4) * tf.cosh(x)), -5.0)
    return floored + tf.math.log(tf.cosh(x) * tf.abs(x - 4))  # here


def twins_in_two_functions(x):
    floored = tf.function(lambda p: tf.maximum(tf.math.log(p), -5.0), autograph=False)
    size = tf.abs(x - 4)
    innocent = floored(size)
    return innocent + tf.math.log(size)  # here


def twins_in_other_words(x):
    capped = tf.minimum((x * 1e30) ** 2, 5.0)
    return capped + tf.square(x * 1e30)  # here


def overflow_beside_a_mask(x):
    rows = tf.stack([tf.math.log(zeros(x)), zeros(x) + 1e30])
    return tf.maximum(tf.math.cumprod(rows, 1)[:, ::2], 0.0)  # here


def twin_masks(x):
    some = tf.nn.softmax(tf.compat.v2.where(x > 0, x, -np.inf))
    return some + tf.nn.softmax(tf.compat.v2.where(x > 5, x, -np.inf))  # here


def twin_fills(x):
    some = tf.nn.softmax(tf.where(x > 0, x, tf.fill(tf.shape(x), -np.inf)))
    return some + tf.nn.softmax(tf.where(x > 5, x, tf.fill(tf.shape(x), -np.inf)))  # here


def logarithm_that_equals_a_mask(x):
    some = tf.nn.softmax(x + tf.constant([0, 0, -np.inf]))
    return some * (x * x + tf.math.log(tf.constant([1.0, 1, 0])))  # here


def twin_masks_in_two_functions(x):
    innocent = tf.function(lambda h: tf.compat.v2.where(h > 0, h, -np.inf), autograph=False)
    guilty = tf.function(lambda h: tf.compat.v2.where(h > 5, h, -np.inf), autograph=False)  # here
    return tf.nn.softmax(innocent(x)) + tf.nn.softmax(guilty(x))


def overflow_in_a_bias(x):
    product = tf.matmul([tf.abs(x) * 1e37], tf.fill([3, 8], 4.0))
    return tf.nn.bias_add(product, tf.fill([8], 3e38))  # here


def logarithms_side_by_side(x):
    innocent = tf.math.log(tf.abs(x))
    return tf.concat([innocent, tf.math.log(x * 2)], 0)  # here


def square_of_a_difference(x):
    difference = x * 1e30 - tf.sin(x)
    return tf.square(difference)  # here


def chain_of_sums(x):
    large = tf.abs(x) * 8e37 + tf.abs(tf.sin(x)) * 3e38  # here
    return large + tf.cos(x)


def two_factors(x):
    large = (tf.abs(x) * 1e35) * 1000.0  # here
    return large * 2.0


def factor_of_a_quotient(x):
    quotient = tf.sin(x) / (x - 4)  # here
    return 3.0 * quotient


def factor_that_overflows(x):
    product = tf.exp(x * 11) * tf.cosh(x * 11)
    return 1e30 * product  # here


def negative_variance(x):
    channels = tf.reshape(tf.math.log(tf.abs(x - 4)), [1, 1, 1, 3])
    moments = {"mean": tf.zeros(3), "variance": x, "is_training": False}
    y = v1.nn.fused_batch_norm(channels, tf.ones(3), tf.zeros(3), **moments)[0]  # here
    return y[..., 1:]


def overflow_in_a_softmax(x):
    logits = tf.stack([tf.math.log(tf.abs(x - 4)), tf.sign(x) * 3e38])
    return tf.nn.log_softmax(logits)[1]  # here


def overflow_in_a_pool(x):
    images = tf.stack([tf.math.log(tf.abs(x - 4)), zeros(x) + 3e38])[:, :, None, None]
    return tf.maximum(tf.nn.avg_pool2d(images, [3, 1], 1, "VALID"), -5.0)  # here


def infinity_beside_a_dropped_nan(x):
    padded = zeros(x) / zeros(-x)
    large = tf.exp(x * 50)  # here
    return tf.nn.softmax(tf.stack([padded, large]))[1]


def whole_mask_beside_a_dropped_infinity(x):
    large = tf.exp(x * 50)
    mask = tf.math.log(zeros(x))  # here
    return tf.nn.softmax(tf.stack([large, mask]))[1]


def product_in_a_fused_attention(x):
    rows = tf.reshape(tf.tile(x * 1e30, [4]), [1, 1, 4, 3])
    scores = tf.matmul(rows, rows, transpose_b=True)  # here
    scaled = scores * 0.5
    return scaled + tf.reshape(tf.tile(tf.sin(x[:1]), [16]), [1, 1, 4, 4])


def op_with_a_domain(x):
    sizes = tf.math.log(tf.abs(x - 4) / 6)
    return tf.math.betainc(sizes, tf.ones(3), tf.ones(3) / 2)[1:]  # here


@every_way
@pytest.mark.parametrize(
    "f",
    [
        twin_logarithms,
        twins_but_for_a_stop,
        twins_with_swapped_operands,
        twins_in_two_functions,
        twins_in_other_words,
        overflow_beside_a_mask,
        twin_masks,
        logarithm_that_equals_a_mask,
        twin_masks_in_two_functions,
        overflow_in_a_bias,
        op_with_a_domain,
        product_in_a_fused_attention,
        infinity_beside_a_dropped_nan,
        whole_mask_beside_a_dropped_infinity,
        overflow_in_a_softmax,
        overflow_in_a_pool,
        two_factors,
        factor_of_a_quotient,
        factor_that_overflows,
        negative_variance,
        logarithms_side_by_side,
        square_of_a_difference,
        chain_of_sums,
    ],
)
def test_what_may_be_innocent_is_never_named_alone(run, f):
    began = beginning(audited(run, lambda x: hidden(f(x))))
    assert any(map(is_marked, began.one_of or [began]))


@every_way
def test_a_node_that_tensorflow_adds_has_the_line_of_the_one_that_it_replaces(run):
    began = beginning(audited(run, lambda x: hidden(constant_variance(x))))
    assert (began.code.endswith("# here"), began.how in ("made", "lost")) == (True, True)


@every_way
def test_neither_of_two_masks_that_tensorflow_merges_is_named_alone(run):
    began = beginning(audited(run, lambda x: hidden(twin_fills(x))))
    assert any(one.code.endswith("# here") for one in began.one_of or [began])


def test_a_librarys_function_has_the_line_of_the_call_that_failed():
    loss = tf.function(tf.keras.losses.poisson, autograph=False)
    with samebits.auditing() as audit:
        loss(tf.ones(3), tf.ones(3))
        bad = loss(tf.ones(3), -tf.ones(3))  # here
        hidden(bad)
    assert is_marked(beginning(audit.report))


def test_a_librarys_function_inside_the_users_has_the_line_that_calls_it():
    loss = tf.function(tf.keras.losses.poisson, autograph=False)

    def f(x):
        bad = loss(x[None], x[None])  # here
        return hidden(bad)

    assert is_marked(beginning(audited(in_a_function, f)))


@pytest.mark.skipif(IS_TF1, reason="It has no forward mode.")
def test_forward_mode_has_the_line_of_the_op_that_failed():
    x = tf.zeros(3)
    with samebits.auditing() as audit:
        with tf.autodiff.ForwardAccumulator(x, tf.ones(3)) as accumulator:
            tf.sqrt(x + 1)
            root = tf.sqrt(x)  # here
        hidden(accumulator.jvp(root))
    assert is_marked(beginning(audit.report))


def test_an_eager_op_on_a_variable_has_its_line():
    w = tf.Variable(X + 1)
    with samebits.auditing() as audit:
        with tf.GradientTape() as tape:
            logarithm = tf.math.log(w)  # here
            loss = tf.compat.v2.where(w > 0, logarithm, tf.math.log(w + 9))
        hidden(tape.gradient(loss, w))
    assert is_marked(beginning(audit.report))


def test_a_custom_gradient_inside_a_converted_function_has_its_line():
    @tf.function
    def step(x):
        @tf.custom_gradient
        def root(h):
            y = tf.sqrt(h)

            def gradient(dy):
                return dy / (2 * y)  # here

            return y, gradient

        with tf.GradientTape() as tape:
            tape.watch(x)
            loss = root(tf.nn.relu6(x))
        return tape.gradient(loss, x)

    assert is_marked(beginning(audited(eagerly, step)))


def test_a_computed_nan_is_told_before_a_placeholder():
    with samebits.auditing() as audit:
        best = tf.Variable(NAN)
        best.assign(tf.sqrt(tf.math.multiply_no_nan(-1.0, 1.0)))
    assert "It came from Sqrt" in repr(audit)
    assert "more NaNs" in repr(audit)


def test_an_argument_has_the_line_of_the_call_that_brought_it():
    step = tf.function(lambda y: hidden(2 * y))
    with samebits.auditing() as audit:
        step(tf.constant([1.0, 2]))
        step(tf.constant([1.0, NAN]))  # here
    assert is_marked(beginning(audit.report))


@every_way
def test_sources_that_meet_are_listed_and_get_no_advice(run):
    def f(x):
        one = tf.sqrt(x)
        other = tf.math.log(-x)
        return hidden(tf.concat([one, other], 0))

    report = audited(run, f)
    assert not beginning(report).made_it
    assert sorted(one.op for one in beginning(report).one_of) == ["Log", "Sqrt"]
    assert "To fix" not in repr(report)


@every_way
@pytest.mark.skipif(IS_TF1, reason="TensorFlow 1's maximum drops a NaN")
def test_neither_a_mask_nor_the_gradient_of_a_maximum_takes_the_blame(run):
    def f(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            scores = tf.exp(100 * tf.abs(x))  # here
            largest = tf.reduce_max(scores + np.float32([-np.inf, 0, 0]))
        return hidden(tape.gradient(largest, scores))

    assert is_marked(beginning(audited(run, f)))


@pytest.mark.parametrize("run", [in_a_function, in_a_session])
def test_nothing_is_followed_through_python_code(run):
    def f(x):
        other = lambda y: np.where(np.isnan(y), 0, np.float32(NAN)).astype("f")  # noqa: E731
        return hidden(tf.numpy_function(other, [tf.sqrt(x)], tf.float32))

    report = audited(run, f)
    assert (beginning(report).made_it, "To fix" in repr(report)) == (False, False)
    assert "only as far as PyFunc" in unwrapped(repr(report))


@every_way
def test_it_is_followed_out_of_a_loop_and_its_array(run):
    def root(x):
        return tf.sqrt(x)  # here

    assert is_marked(beginning(audited(run, lambda x: hidden(tf.map_fn(root, x)))))


def test_it_is_followed_through_a_variable_into_a_later_step():
    w = tf.Variable(X)

    @tf.function
    def spoil(x):
        w.assign_add(tf.sqrt(x))  # here

    with samebits.auditing() as audit:
        spoil(tf.constant(X))
        tf.function(lambda: hidden(tf.gather(w, [1]) * 2))()
    assert is_marked(beginning(audit.report))
    first = audit.report.nans[0]
    assert (first.reached, is_marked(first.fed_by)) == ("variable", True)
    assert "The same NaN reached a variable." in repr(audit)


def test_a_dataset_and_a_variable_bring_it_in():
    w, rows = tf.Variable([NAN, 1]), tf.data.Dataset.from_tensor_slices([1.0, NAN]).batch(2)
    for how, value in {"variable": lambda: w * 2, "dataset": lambda: next(iter(rows))}.items():
        with samebits.auditing() as audit:
            hidden(value())
        assert beginning(audit.report).how == how


def test_a_nan_that_only_stands_for_an_infinity_is_no_source():
    """TensorFlow 1 clips by a global norm in this way."""

    def f(x):
        return hidden(tf.compat.v2.where(tf.math.is_finite(tf.exp(x * 50)), x, NAN))

    assert not beginning(audited(in_a_session, f)).made_it


@pytest.mark.skipif(IS_TF1, reason="Its datasets are not followed into a function.")
def test_an_element_of_a_datasets_loop_is_no_argument():
    def f(x):
        return tf.data.Dataset.from_tensors(X * NAN).reduce(x, lambda s, one: hidden(s * one))

    assert beginning(audited(in_a_function, f)).how == "lost"


@pytest.mark.parametrize("run", [eagerly, in_a_function])
@pytest.mark.parametrize("masks", [12, 40])
def test_many_masks_do_not_push_a_source_out_in_silence(run, masks):
    def f(x):
        rows = [tf.math.log(tf.abs(x - 4) * (n + 2.0)) for n in range(masks)]
        rows.append(tf.exp(x * 50))  # here
        return hidden(tf.nn.softmax(tf.stack(rows))[-1])

    report = audited(run, f)
    assert ("more that were not kept" in repr(report)) == (masks == 40)
    if run is eagerly or masks == 12:
        assert sorted(map(is_marked, beginning(report).one_of)) == [False, True]


def test_a_queue_is_not_taken_for_data():
    with samebits.auditing() as audit:
        queue = tf.queue.FIFOQueue(9, "float32", [[]])
        queue.enqueue_many(tf.sqrt(X))
        hidden(queue.dequeue_many(3))
    assert (beginning(audit.report).how, "To fix" in repr(audit)) == ("lost", False)


def test_a_partial_run_has_results_too():
    with samebits.auditing() as audit, tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder("float32")
        root = tf.sqrt(x)  # here
        session.partial_run(session.partial_run_setup([root], [x]), root, {x: X})
    assert [(one.reached, is_marked(one.fed_by)) for one in audit.report.nans] == [("result", True)]


def test_keras_brings_it_in_with_a_dataset():
    model = tf.keras.Sequential([tf.keras.layers.Dense(2, tf.nn.relu6, kernel_initializer="ones")])
    model.compile("sgd", "mse")
    rows = tf.data.Dataset.from_tensor_slices(
        (-np.ones((2, 2), "f"), np.float32([[0, 0], [0, NAN]]))
    )
    with samebits.auditing() as audit:
        model.fit(rows.batch(1), verbose=0)
    assert beginning(audit.report).how == "dataset"


def test_a_session_from_before_the_audit_is_followed():
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder("float32")
        result = hidden(2 * tf.sqrt(x))
        session.run(result, {x: X})
        with samebits.auditing() as audit:
            session.run(result, {x: X})
    assert (beginning(audit.report).op, beginning(audit.report).made_it) == ("Sqrt", True)


@every_way
def test_a_nan_under_every_set_of_rules_is_told_and_passes(run):
    def f(x):
        gradient = tf.sqrt(x)  # here
        return tf.raw_ops.Relu6Grad(gradients=gradient, features=tf.abs(x))

    report = audited(run, f)
    assert report.exit_status("any") == 0
    assert [(one.reached, is_marked(one.fed_by)) for one in report.nans] == [("result", True)]
    assert "A NaN reached a result. It came from Sqrt" in repr(report)
    assert len(repr(report).splitlines()) <= 5
    assert samebits.AuditReport.from_dict(report.as_dict()) == report


@pytest.mark.parametrize(
    ("features", "divisor", "is_kept", "status"),
    [
        ([-1, 1], 1e-3, False, 0),
        ([-1, -1], 1e-3, False, 1),
        ([-1, 1], 1e-3, True, 1),
        ([-1, 1], 0, False, 1),
    ],
    ids=["under both", "under one", "a variable takes it", "a division by zero"],
)
def test_loss_scaling_is_told_from_what_was_seen(features, divisor, is_kept, status):
    w = tf.Variable(np.float16([0, 0]))
    with samebits.auditing() as audit:
        scaled = tf.constant(np.float16([1000, 1000])) / np.float16(divisor)
        gradient = tf.raw_ops.Relu6Grad(gradients=scaled, features=np.float16(features))
        w.assign_add(gradient if is_kept else tf.zeros_like(gradient))
    report = audit.report
    assert (report.exit_status("training"), report.exit_status("any")) == (status, 1)
    assert (report.changes_training, "can change training" in report.verdict) == (status, status)


@pytest.mark.skipif(IS_TF1, reason="It has no jit_compile.")
@pytest.mark.parametrize("is_kept", [False, True])
def test_an_overflow_that_xla_puts_into_a_variable_is_no_note(is_kept):
    w = tf.Variable(np.float16([0, 0]))

    @tf.function(jit_compile=True, autograph=False)
    def update(gradient):
        finite = tf.where(tf.math.is_finite(gradient), gradient, 0)
        w.assign_add(gradient if is_kept else finite, read_value=False)

    with samebits.auditing() as audit:
        scaled = tf.constant(np.float16([1000, 1000])) * np.float16(1000)
        update(tf.raw_ops.Relu6Grad(gradients=scaled, features=np.float16([-1, 1])))
    assert audit.report.exit_status("training") == is_kept


@pytest.mark.skipif(IS_TF1, reason="It has no jit_compile.")
@pytest.mark.parametrize("run", [eagerly, in_a_function])
@pytest.mark.parametrize(("divisor", "status"), [(1e-3, 0), (0, 1)])
def test_what_goes_through_xla_keeps_its_source_and_its_kind(run, divisor, status):
    """Keras 3 compiles each mean in float16."""
    halved = tf.function(lambda x: x / 2, jit_compile=True, autograph=False)

    def f(x, y):
        scaled = x / y  # here
        return tf.raw_ops.Relu6Grad(gradients=halved(scaled), features=np.float16([-1, 1]))

    report = audited(run, f, np.float16([1000, 1000]), np.float16([divisor] * 2))
    assert report.exit_status("training") == status
    assert [is_marked(one) for one in beginning(report).one_of] == [True, False]


def test_an_overflow_that_reaches_a_variable_through_numpy_is_no_note():
    w = tf.Variable(np.float16([0, 0]))
    with samebits.auditing() as audit:
        scaled = tf.constant(np.float16([1000, 1000])) * np.float16(1000)
        w.assign_sub(tf.raw_ops.Relu6Grad(gradients=scaled, features=np.float16([-1, 1])).numpy())
    assert audit.report.exit_status("training") == 1


def test_a_healthy_model_in_mixed_precision_passes():
    """Many kernels that share an input run side by side, and overwrite it if they come last."""
    layers = tf.keras.layers
    if not hasattr(tf.keras, "ops"):
        pytest.skip("It is about the ops of Keras 3.")
    tf.keras.utils.set_random_seed(0)
    x = h = tf.keras.Input((2, 2, 8))
    for _ in range(12):
        h = layers.BatchNormalization(dtype="mixed_float16")(h)
        h = layers.ReLU(6.0, dtype="mixed_float16")(h)
    model = tf.keras.Model(x, layers.GlobalAveragePooling2D(dtype="mixed_float16")(h))
    optimizer = tf.keras.optimizers.LossScaleOptimizer(tf.keras.optimizers.SGD(), 2.0**100)
    model.compile(optimizer, "mse", jit_compile=False)
    data = np.random.RandomState(0).normal(size=(200, 2, 2, 8))
    with samebits.auditing() as audit:
        model.fit(data, np.full((200, 8), 9.0), batch_size=4, verbose=0)
    assert (audit.report.exit_status("training"), audit.report.exit_status("any")) == (0, 1)
    assert "overflow" in audit.report.verdict


def test_a_computed_mask_in_a_variable_is_no_overflow():
    with samebits.auditing() as audit:
        mask = tf.Variable(tf.math.log([1.0, 0.0]))
        scaled = tf.constant(np.float16([1000, 1000])) * np.float16(1000)
        tf.raw_ops.Relu6Grad(gradients=scaled, features=np.float16([-1, 1]))
        tf.nn.softmax(mask)
        mask.assign_sub([0.1, 0.1])
        mask.assign(mask * 2)
    assert audit.report.exit_status("training") == 0


def test_overflows_do_not_bury_a_bug_in_the_same_node():
    with samebits.auditing() as audit:
        for scale, last in ((1000, 1), (1000, -1), (1, 1)):
            scaled = tf.constant(np.float16([1000, 1000])) * np.float16(scale)
            gradient = scaled / np.float16([0, 1]) if scale == 1 else scaled  # here
            tf.raw_ops.Relu6Grad(gradients=gradient, features=np.float16([-1, last]))
    found = audit.report.earliest()[1]
    assert (found.calls, found.overflowed_calls, found.first.call) == (3, 1, 3)
    assert (is_marked(found.first.fed_by), audit.report.exit_status("training")) == (True, 1)


def test_a_framework_is_never_the_users_wherever_it_lies(monkeypatch):
    module = types.ModuleType("tf_keras")
    module.__file__ = "/home/me/tf_keras/__init__.py"
    monkeypatch.setitem(sys.modules, "tf_keras", module)
    scope = {"tf": tf}
    exec(compile("def root(x): return tf.sqrt(x)", "/home/me/tf_keras/nn.py", "exec"), scope)
    with samebits.auditing() as audit:
        hidden(scope["root"](X))  # here
    assert is_marked(beginning(audit.report))
    assert lines._is_the_users("/home/me/tf_keras_model/nn.py")


def test_no_bit_changes_and_nothing_collects():
    """AddN sums in an order that depends on which input's memory it can reuse."""
    x = np.random.RandomState(0).randn(1000).astype("f")

    @tf.function
    def step(x, mask):
        late = tf.math.log(mask) + 1e4 * x
        return tf.exp(1e-4 * tf.add_n([x, tf.sin(x), late]))

    arguments = tf.constant(x), tf.constant(np.float32(x > 0))
    plain = step(*arguments)
    with samebits.auditing():
        for _ in range(50):
            samebits.assert_same_bits(step(*arguments), plain)
        assert len(origins._sources) < 5


# Each changes h, and has an infinity or a NaN on the way that goes no further.
HARMLESS = [
    "h = h * tf.nn.softmax(h + tf.math.log(keep))",
    "h = h + tf.maximum(tf.math.log(keep), -2.0)",
    "h = h * (1 + tf.exp(-1 / keep))",
    "h = h + tf.compat.v2.where(keep > 0, tf.sqrt(keep - 0.5), 0.0)",
    "h = h + tf.reduce_max(h + tf.constant([0, -np.inf, 0, 0], 'float32'), 1, keepdims=True)",
    "h = h + tf.sigmoid(tf.exp(200 * keep))",
]
PLAIN = ["h = tf.tanh(h @ w)", "h = tf.nn.relu6(h @ w + 1)", "h = h - tf.reduce_mean(h, 0)"]
PLANTED = [
    "h = tf.sqrt(tf.nn.relu6(h - tf.reduce_mean(h)))",
    "h = h + tf.math.log(h - tf.reduce_mean(h))",
    "h = h / tf.nn.relu(h - tf.reduce_mean(h))",
    "h = h * tf.exp(100 + tf.abs(h))",
    "h = h + tf.sqrt(tf.reduce_sum(tf.square(h - h), 1, keepdims=True))",
    "h = h + tf.acos(2 + tf.abs(h))",
    "h = h - spoiled",
]
MODEL = """
def model(x, w, keep, spoiled):
    with tf.GradientTape() as tape:
        tape.watch(x)
        h = tf.nn.relu6(x)
        {}
        loss = tf.reduce_sum(tf.square(h + 1))
    return tape.gradient(loss, x)
"""


def test_a_planted_source_is_named_or_none_is(tmp_path):
    draw, named = random.Random(int(os.environ.get("SEED", 1))), 0
    numbers = np.random.RandomState(0)
    for count in range(100):
        steps = draw.choices(HARMLESS, k=3) + draw.choices(PLAIN, k=2)
        steps = draw.sample([*steps, draw.choice(PLANTED) + "  # here"], 6)
        path, scope = tmp_path / f"model{count}.py", {"tf": tf, "np": np}
        path.write_text(MODEL.format("\n        ".join(steps)))
        exec(compile(path.read_text(), str(path), "exec"), scope)
        x, w, spoiled = numbers.randn(3, 4, 4).astype("f")
        x[:, 0], spoiled[1, 2] = -1, NAN
        report = audited(WAYS[count % 3], scope["model"], x, w, np.float32([1, 1, 0, 1]), spoiled)
        findings = [one.first for node in report.nodes for one in node.findings]
        made = [one.fed_by for one in findings + report.nans if one.fed_by and one.fed_by.made_it]
        is_data = "h = h - spoiled  # here" in steps
        for began in made:
            assert is_marked(began) or (is_data and began.name in ("spoiled", "fed3")), (
                steps,
                began,
            )
        is_found = report.changes_training
        shown = beginning(report) if is_found else report.nans[0].fed_by
        named += shown.made_it
    assert named >= 95
