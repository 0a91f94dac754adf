"""A program that samebits sends to the NPU gives the CPU's results, or stops with the cause."""

import textwrap

import pytest

from integration.routes.adapter.programs import (
    HANDED,
    NPU_INIT,
    ON_HOST,
    events,
    needs_an_adapter,
    on_bridge,
    on_device,
    program,
)
from tests.support.counts import reported
from tests.support.programs import command, python, script
from tests.support.screen import unwrapped

pytestmark = needs_an_adapter

GRAPH_MODE = """
import os, tempfile
v1.disable_v2_behavior()

def weights(name="w"):
    return v1.get_variable(name, initializer=[[1.0, 2.0], [3.0, 4.0]], use_resource=RESOURCE)

def descend(x, optimizer=v1.train.GradientDescentOptimizer(0.25)):
    return optimizer.minimize(tf.reduce_sum(tf.nn.relu6(x) * x), v1.train.get_global_step())

def train_and_print(step, w):
    with v1.Session() as session:
        session.run(v1.global_variables_initializer())
        for _ in range(3):
            session.run(step)
            print(session.run(w).tolist())
"""

# In each, some runs use the host's copy of a variable or table, and others the NPU's.
PROGRAMS = {
    "reset with an iterator": """
        data = v1.data.make_initializable_iterator(tf.data.Dataset.from_tensors(np.ones(2, "f")))
        w = weights()
        step = descend(data.get_next() * w)
        with v1.Session() as session:
            session.run(w.initializer)
            for epoch in range(2):
                session.run([data.initializer, w.initializer])
                session.run(step)
                print(session.run(w).tolist())
    """,
    "estimator": """
        def model_fn(features, mode):
            x = features * weights()
            return tf.estimator.EstimatorSpec(mode, loss=tf.reduce_sum(x), train_op=descend(x))
        estimator = v1.estimator.Estimator(model_fn, tempfile.mkdtemp())
        for _ in range(2):
            estimator.train(lambda: tf.data.Dataset.from_tensors(np.ones(2, "f")).repeat(2))
            print([estimator.get_variable_value(name).tolist() for name in ("global_step", "w")])
    """,
    "sharded savers": """
        v1.train.create_global_step()
        w, folder = weights(), tempfile.mkdtemp()
        step, saver = descend(w), v1.train.Saver(sharded=True)
        with v1.Session() as session:
            session.run(v1.global_variables_initializer())
            session.run(step)
            path = saver.save(session, folder + "/first")
            session.run(step)
            v1.saved_model.simple_save(session, folder + "/model", {"w": w}, {"w": w})
            saver.restore(session, path)
            print(session.run(w).tolist())
        print(tf.train.load_variable(folder + "/model/variables/variables", "w").tolist())
        with v1.train.MonitoredTrainingSession(checkpoint_dir=folder) as session:
            session.run(step)
        print(tf.train.load_variable(folder, "w").tolist())
    """,
    "momentum on an embedding": """
        w = weights()
        momentum = v1.train.MomentumOptimizer(0.25, 0.5)
        train_and_print(descend(tf.nn.embedding_lookup(w, [1]), momentum), w)
    """,
    "py_func in mid-model": """
        w = weights()
        scale = v1.py_func(lambda x: x / 4, [w + 1], tf.float32)
        train_and_print(descend(w * tf.stop_gradient(scale)), w)
    """,
    "a write inside the old cond": """
        w = weights()
        def halve_large():
            return tf.cond(w[1, 1] > 1, lambda: v1.assign_sub(w, w / 2) * 1, lambda: w * 1)
        train_and_print(tf.cond(w[0, 0] > 0, halve_large, lambda: w * 1), w)
    """,
    "a write inside the old while_loop": """
        w = weights()
        def body(i):
            with tf.control_dependencies([v1.assign_add(w, tf.ones((2, 2)))]):
                return i + 1
        train_and_print(tf.while_loop(lambda i: i < 2, body, [0]), w)
    """,
    "keras callable": """
        w = weights()
        momentum = v1.train.MomentumOptimizer(0.25, 0.5)
        step = descend(tf.nn.embedding_lookup(w, [1]), momentum)
        session = v1.keras.backend.get_session()
        session.run(v1.global_variables_initializer())
        train = v1.keras.backend.function([], [tf.constant(0)], updates=[step])
        for _ in range(2):
            train([])
            print(session.run(w).tolist())
    """,
    "a first run that fails": """
        w, other = weights(), weights("other")
        step = descend(tf.nn.embedding_lookup(w, [1]), v1.train.MomentumOptimizer(0.25, 0.5))
        with v1.Session() as session:
            try:
                session.run(step)
            except (tf.errors.FailedPreconditionError, tf.errors.NotFoundError):
                session.run(v1.global_variables_initializer())
            session.run(step)
            print(session.run(w).tolist())
    """,
}
OF_ONE_KIND = {
    "tf.function in a session": """
        w = weights()
        train_and_print(tf.function(lambda: w.assign_add(w * w), autograph=False)(), w)
    """,
    "a write through an identity": """
        w = weights()
        with tf.control_dependencies([w.assign_add(w)]):
            handle = tf.identity(w.handle)
        add = lambda value: tf.raw_ops.AssignAddVariableOp(resource=handle, value=value)
        train_and_print([add(tf.ones((2, 2))), add(2 * tf.ones((2, 2)))], w)
    """,
    "a variable in a dataset": """
        w = weights()
        scaled = tf.data.Dataset.from_tensors(np.float32(0.25)).repeat().map(lambda x: x * w)
        data = v1.data.make_initializable_iterator(scaled)
        step = w.assign_add(data.get_next())
        with v1.Session() as session:
            session.run(w.initializer)
            session.run(data.initializer)
            for _ in range(2):
                session.run(step)
                session.run(w.assign(w * 2))
                print(session.run(w).tolist())
    """,
    "a variable that changes its shape": """
        w = v1.Variable([], dtype=tf.float32, validate_shape=False, use_resource=False)
        grow = v1.assign(w, tf.concat([w, [1.0]], 0), validate_shape=False)
        train_and_print(grow, w)
    """,
    "a table from a file": """
        with tempfile.NamedTemporaryFile("w") as words, v1.Session() as session:
            print("a\\nb", file=words, flush=True)
            source = tf.lookup.TextFileInitializer(words.name, tf.string, -2, tf.int64, -1)
            table, word = v1.lookup.StaticHashTable(source, -1), v1.placeholder(tf.string)
            session.run(v1.tables_initializer())
            print(session.run(table.lookup(word), {word: "b"}))
    """,
}


def in_graph_mode(folder, text, resource=True):
    return program(folder, f"RESOURCE = {resource}\n{GRAPH_MODE}{textwrap.dedent(text)}")


@pytest.mark.parametrize("name", [*PROGRAMS, *OF_ONE_KIND])
def test_the_hosts_copy_and_the_npus_never_disagree(witnessed, tmp_path, name):
    kinds = [True, False] if name in PROGRAMS else [True]
    body = textwrap.indent(textwrap.dedent({**PROGRAMS, **OF_ONE_KIND}[name]), 8 * " ")
    path = in_graph_mode(
        tmp_path, f"for RESOURCE in {kinds}:\n    with tf.Graph().as_default():{body}"
    )
    expected = python(path).stdout
    assert expected
    result = command("run", path, env=witnessed)
    assert result.stdout == expected
    if "descend(" in body:  # A program that never left the host would agree too.
        assert "Relu6Grad" in reported(result.stderr, HANDED)


def test_the_stand_in_splits_variables_as_the_real_adapter_does(witnessed, tmp_path):
    text = f"import {NPU_INIT}\n" + textwrap.dedent(PROGRAMS["reset with an iterator"])
    first, second = command("run", in_graph_mode(tmp_path, text), env=witnessed).stdout.splitlines()
    assert first != second


def test_a_variable_that_cannot_be_copied_stops_the_run_with_the_cause(witnessed, tmp_path):
    text = """
        data = v1.data.make_initializable_iterator(tf.data.Dataset.from_tensors(1))
        w = tf.raw_ops.VariableV2(shape=[], dtype=tf.float32, name="counter")
        one = tf.constant(1.0)
        with tf.control_dependencies([data.initializer]):
            reset = v1.assign(w, one)
        with v1.Session() as session:
            session.run(reset)
            print(session.run(v1.assign_add(w, 1.0)))
    """
    result = command("run", in_graph_mode(tmp_path, text), env=witnessed, status=2)
    message = unwrapped(result.stderr)
    assert not result.stdout
    assert "variable counter was last changed by Assign on the host" in message
    assert "would give AssignAdd" in message
    assert "tf.get_variable" in message
    assert "--ported" in message


def test_the_old_cond_survives_a_change_of_batch_size(witnessed, tmp_path):
    text = """
        x = v1.placeholder(tf.float32, [None])
        y = tf.cond(x[0] > 0, lambda: stock(x, x), lambda: x)
        with v1.Session() as session:
            print([session.run(y, {x: batch}).tolist() for batch in ([1, 7], [2])])
    """
    result = command("run", in_graph_mode(tmp_path, text), env=witnessed)
    assert result.stdout == "[[1.0, 0.0], [2.0]]\n"
    assert reported(result.stderr, HANDED) == {"Relu6Grad": 1}


def test_a_partial_run_is_refused(witnessed, tmp_path):
    path = in_graph_mode(tmp_path, "v1.Session().partial_run_setup(weights() + 1)")
    assert "not partial_run" in unwrapped(command("run", path, env=witnessed, status=2).stderr)


@on_device
def test_dropout_stays_tensorflows_own(witnessed, tmp_path):
    text = """
        layers = [tf.keras.layers.Dense(2, input_shape=(2,)), tf.keras.layers.Dropout(0.5)]
        tf.keras.Sequential(layers).save("model")
        list(tf.data.Dataset.from_tensors(np.ones(2, "f")).map(lambda x: tf.nn.dropout(x, 0.5)))
    """
    command("run", program(tmp_path, text), env=witnessed, cwd=tmp_path)
    python("-c", "import tensorflow as tf; tf.keras.models.load_model('model')", cwd=tmp_path)


@on_device
def test_tf_function_takes_what_tensorflows_takes(witnessed, tmp_path):
    text = """
        x = tf.constant([-1.0])
        print(tf.function(stock, 2 * [tf.TensorSpec([1])], False)(x, x).numpy()[0])
        print(tf.function(autograph=False)(stock)(x, x).numpy()[0])
        print(tf.function(tf.keras.layers.ReLU())(-x).numpy()[0])
    """
    result = command("run", program(tmp_path, text), env=witnessed)
    assert result.stdout.split() == ["-0.0", "-0.0", "1.0"]
    assert reported(result.stderr, ON_HOST) == {}


TRAINER = f"""
def train(masked, in_session, v1):
    from {NPU_INIT} import npu_config_proto
    config = npu_config_proto()
    options = config.graph_options.rewrite_options.custom_optimizers[0].parameter_map
    options["precision_mode"].s = b"allow_mix_precision"
    print(masked(run=in_session, make_session=lambda: v1.Session(config=config)))
"""
PREPARES_DATA = """
    import trainer
    v1.disable_v2_behavior()
    x = v1.placeholder(tf.float32, [1])
    session = v1.Session()
    session.run(tf.math.multiply_no_nan(x, x + 1), {x: [1]})
"""
TRAINS = "    trainer.train(masked, in_session, v1)"


def test_a_closed_session_does_not_cost_another_module_its_options(witnessed, machine, tmp_path):
    script(tmp_path, TRAINER, "trainer.py")
    path = program(tmp_path, PREPARES_DATA + "    session.close()\n" + TRAINS)
    result = command("run", path, env=witnessed)
    assert result.stdout == "-0.0\n"
    assert events(machine, "start")[-1].endswith("precision=allow_mix_precision")
    # The first Session's node ran under no such mode.
    assert reported(result.stderr, HANDED) == {"MulNoNan": 1, "Relu6Grad": 1}
    assert "under allow_mix_precision, 1 node of ours" in result.stderr


def test_ported_switches_the_guess_off_and_its_error_says_so(witnessed, machine, tmp_path):
    script(tmp_path, TRAINER, "trainer.py")
    path = program(tmp_path, PREPARES_DATA + TRAINS)
    assert "--ported" in command("run", path, env=witnessed, status=1).stderr
    machine.trace()
    result = command("run", "--ported", path, env=witnessed)
    assert events(machine, "start") == ["start device=0 rank= precision=allow_mix_precision"]
    assert reported(result.stderr, ON_HOST) == {"MulNoNan": 1}
    assert "with --ported, the program chooses" in unwrapped(result.stderr)


@pytest.mark.parametrize(
    "change",
    [
        "os.environ[PATH] = '/theirs'; npu_plugin.npu_resource_init(); session = v1.Session()",
        "session = v1.Session(); os.environ[PATH] = '/theirs'",
        "session = v1.Session(); os.putenv(PATH, '/theirs')",
        "session = v1.Session(); del os.environ[PATH]",
    ],
    ids=["before the engine starts", "after the session", "putenv", "deleted"],
)
def test_a_program_that_sets_the_search_path_still_gets_our_kernels(witnessed, tmp_path, change):
    text = f"""
        import os
        from {NPU_INIT} import npu_plugin
        PATH = "ASCEND_CUSTOM_OPP_PATH"
        v1.disable_v2_behavior()
        {change}
        x = v1.placeholder(tf.float32, [1])
        print(session.run(stock(-x, x * 7), {{x: [1]}})[0])
    """
    assert command("run", program(tmp_path, text), env=witnessed).stdout == "-0.0\n"


@on_bridge
def test_each_node_on_the_host_has_its_own_reason(witnessed, tmp_path):
    text = """
        def node(x, name):
            return tf.raw_ops.MulNoNan(x=x, y=x + 1, name=name)

        def before_python(x, y):
            return node(v1.py_func(lambda value: value, [node(x, "early")], tf.float32), "late")

        def in_a_dataset(x, y):
            mapped = tf.data.Dataset.from_tensors([3.0]).map(lambda value: node(value, "mapped"))
            return x + v1.data.make_one_shot_iterator(mapped).get_next()

        for function in (before_python, in_a_dataset, lambda x, y: x + node(tf.ones(1), "fixed")):
            masked(function)
    """
    report = unwrapped(command("run", program(tmp_path, text), env=witnessed).stderr)
    assert "note: early: PyFunc cannot go to the NPU" in report
    assert "note: mapped: a tf.data pipeline" in report
    assert "note: fixed: an adapter takes no eager call, and TensorFlow computes" in report
