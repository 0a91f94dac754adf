"""`samebits.auditing()`, in a process that was at work before it."""

import gc
import multiprocessing
import os
import subprocess
import sys

import numpy as np
import psutil
import pytest
import tensorflow as tf

import samebits
from samebits.base.terms import HIDDEN, SIGN_OF_ZERO
from tests.support.programs import python
from tests.support.versions import IS_TF1

os.environ["SAMEBITS_BACKEND"] = "sim"
tf.compat.v1.enable_eager_execution()


def masked(gradient, dtype="float32"):
    return tf.raw_ops.Relu6Grad(
        gradients=np.array([gradient], dtype), features=np.array([7], dtype)
    )


# Their kernels are TensorFlow's own, and cached, before any audit.
masked(1), masked(1, "float64")


def test_a_block_sees_its_own_calls_and_those_of_inner_blocks():
    with samebits.auditing() as outer:
        masked(-1)
        with samebits.auditing() as inner:
            assert np.isnan(masked(np.inf))
            with pytest.raises(samebits.SamebitsError, match="still going"):
                inner.report  # noqa: B018
        masked(-1)
    masked(np.inf)
    assert (inner.report.calls, inner.report.causes) == (1, {HIDDEN: 1})
    assert outer.report.causes == {HIDDEN: 1, SIGN_OF_ZERO: 2}
    assert (outer.report.complete, outer.report.rules) == (True, ["tensorflow"])
    assert HIDDEN in outer._repr_html_()


def test_it_keeps_the_rules_that_were_chosen():
    samebits.enable("cann")
    try:
        with samebits.auditing() as audit:
            assert masked(np.inf).numpy() == 0
    finally:
        samebits.enable()
    assert (audit.report.rules, audit.report.causes) == (["cann"], {HIDDEN: 1})


def test_each_block_notices_a_type_that_we_lack():
    for _ in range(2):
        with samebits.auditing() as audit:
            masked(1)
            assert np.signbit(masked(-1, "float64"))
        assert ["float64" in gap.reason for gap in audit.report.not_examined] == [True]


@pytest.mark.skipif(IS_TF1, reason="TensorFlow 1 has no jit_compile")
@pytest.mark.filterwarnings("ignore:samebits. XLA")
def test_a_compiled_function_counts_when_it_runs_and_not_when_it_is_traced():
    inner = tf.function(lambda x: tf.math.multiply_no_nan(x, x + 1, name="n"), jit_compile=True)
    outer = tf.function(lambda x: inner(x) + 1)
    with samebits.auditing() as traced:
        masked(1)
        inner.get_concrete_function(tf.ones(2))
        outer.get_concrete_function(tf.ones(2))
    assert traced.report.complete
    outer(tf.ones(2))
    with samebits.auditing() as ran:
        outer(tf.ones(2))
    assert (traced.report.calls, traced.report.xla_was_off) == (1, False)
    assert (ran.report.calls, ran.report.complete, ran.report.xla_was_off) == (1, True, True)


@pytest.mark.skipif(IS_TF1, reason="TensorFlow 1 has no jit_compile")
def test_an_earlier_iterator_over_a_compiled_function_is_not_examined():
    code = """if True:
        import samebits, tensorflow as tf
        compiled = tf.function(lambda x: tf.math.multiply_no_nan(x, x + 1), jit_compile=True)
        rows = iter(tf.data.Dataset.from_tensors(1.0).repeat().map(compiled))
        next(rows)
        for _ in range(2):
            with samebits.auditing() as audit:
                compiled(tf.math.multiply_no_nan(1.0, [next(rows) for _ in range(99)]))
            print(*(gap.reason for gap in audit.report.omissions))
        del rows
        with samebits.auditing() as audit:
            tf.math.multiply_no_nan(1.0, 2.0)
        assert audit.report
    """
    assert (
        python("-c", code).stdout
        == 2 * "it may have run elsewhere: samebits did not see its graph set up\n"
    )


@pytest.mark.parametrize("waits", [True, False])
def test_a_forked_child_must_end_within_the_block(waits):
    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(target=theirs.recv)
    with samebits.auditing() as audit:
        masked(1)
        child.start()
        if waits:
            ours.send(None), child.join()
    ours.send(None), child.join()
    assert bool(audit.report) == waits


@pytest.mark.parametrize(("option", "status"), [("-B", 1), ("-E", 2)])
def test_a_child_is_examined_or_the_block_is_incomplete(option, status):
    child = """if True:
        import sys, tensorflow as tf
        tf.compat.v1.enable_eager_execution()
        tf.raw_ops.Relu6Grad(gradients=[float("inf")], features=[7.0])
        print(flush=True), sys.stdin.read()
    """
    before, pipes = os.environ["PYTHONPATH"], {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with samebits.auditing() as audit:
        masked(1)
        process = subprocess.Popen([sys.executable, option, "-c", child], **pipes)
        process.stdout.readline()
    process.communicate()
    assert (audit.report.exit_status("training"), audit.report.complete) == (status, False)
    assert os.environ["PYTHONPATH"] == before


def test_a_child_that_has_only_just_begun_is_not_passed_over():
    with samebits.auditing() as audit:
        masked(1)
        process = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    process.kill(), process.wait()
    assert "still at work" in audit.report.verdict


def test_an_orphan_without_the_hook_is_noticed():
    code = "import sys, tensorflow; print(flush=True); open(sys.argv[1]).read()"
    ours, theirs = os.pipe()
    command = ["sh", "-c", '"$0" -E -c "$1" "$2" &', sys.executable, code, f"/dev/fd/{ours}"]
    with samebits.auditing() as audit:
        masked(1)
        shell = subprocess.Popen(command, stdout=subprocess.PIPE, pass_fds=[ours])
        shell.wait(), shell.stdout.readline()
    os.close(theirs), os.close(ours), shell.stdout.close()
    assert "may have run TensorFlow without samebits" in audit.report.verdict


def test_a_node_that_never_ran_is_named_in_each_block():
    @tf.function
    def with_a_square(x):
        return tf.raw_ops.MulNoNan(x=x, y=x + 1) + tf.raw_ops.MulNoNan(x=x, y=x, name="square")

    for _ in range(2):
        with samebits.auditing() as audit:
            with_a_square(tf.ones(2))
        assert [node.name for node in audit.report.never_ran] == ["square"]
        assert "  square (MulNoNan)" in audit.report.text(full=True)


@pytest.mark.parametrize(
    ("gradient", "feature", "causes"),
    [(np.inf, -1, {HIDDEN: 1}), (np.nan, 0, {HIDDEN: 1}), (np.nan, 1, {}), (-1, -1, {})],
)
def test_a_nan_where_a_relu_is_flat_is_a_finding(gradient, feature, causes):
    with samebits.auditing() as audit:
        tf.raw_ops.ReluGrad(gradients=np.float32([gradient]), features=np.float32([feature]))
    assert (audit.report.causes, bool(audit.report)) == (causes, not causes)
    assert ("--ops MulNoNan,Relu6Grad,ReluGrad" in repr(audit)) == bool(causes)


def test_an_op_that_only_the_audit_brings_in_keeps_its_rules():
    samebits.enable("cann")
    try:
        with samebits.auditing() as audit:
            assert tf.math.divide_no_nan(1.0, 1e-40).numpy() == 0
    finally:
        samebits.enable()
    assert "--ops MulNoNan,Relu6Grad,DivNoNan" in repr(audit)


def test_an_exception_passes_and_leaves_the_audit_incomplete():
    with pytest.raises(KeyError), samebits.auditing() as audit:
        {}[float(masked(1)[0])]
    assert "the block ended with KeyError" in audit.report.verdict


def test_it_points_to_the_other_ops_of_the_float_graphs_that_ran():
    tf.function(lambda x: tf.math.xlogy(x, x)).get_concrete_function(tf.ones(2))
    inner = tf.function(lambda x: tf.sign(x))
    with samebits.auditing() as audit:
        tf.function(lambda x, n: (inner(x) * x, tf.maximum(n, 2)))(tf.ones(2), tf.constant(1))
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            session.run(tf.nn.leaky_relu([1.0]))
    # TensorFlow 1 gives 0 for the sign of a NaN too.
    assert audit.report.other_ops == ["Sign", "LeakyRelu", "Mul"][IS_TF1:]
    assert ("--other-ops" in repr(audit), "LeakyRelu" in repr(audit)) == (True, False)
    assert "  LeakyRelu: keeps alpha" in audit.report.text(full=True)


def test_a_verdict_names_its_ops_and_how_many_of_the_nodes_they_are():
    with samebits.auditing() as audit, tf.Graph().as_default(), tf.compat.v1.Session() as session:
        y = x = tf.compat.v1.placeholder("float32")
        for _ in range(2):  # The Session sees the whole graph anew once it has grown.
            y = tf.math.multiply_no_nan(tf.sin(tf.cos(y)), x)
            session.run(y, {x: 1})
    assert "DivNoNan and ReluGrad (2 of 7 nodes), CANN's" in audit.report.verdict


def test_a_block_frees_its_table():
    def mapped_bytes():
        gc.collect()
        return psutil.Process().memory_info().vms

    sizes = []
    for _ in range(2):
        for _ in range(50):
            with samebits.auditing():
                masked(1)
        sizes.append(mapped_bytes())
    assert sizes[1] - sizes[0] < 20 << 20  # 50 tables take over 100 MB.


def test_a_block_takes_the_ops_that_it_is_given_and_keeps_the_rules():
    code = """if True:
        import samebits, tensorflow as tf
        tf.compat.v1.enable_eager_execution()
        samebits.enable("cann")
        with samebits.auditing(ops="DivNoNan") as audit:
            tf.math.divide_no_nan(1.0, 1e-40)
        print(*audit.report.ops, *audit.report.rules, *audit.report.causes)
    """
    assert python("-c", code).stdout == "MulNoNan Relu6Grad DivNoNan cann NaN or infinity created\n"
