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
from tests.support.programs import command, project_file, python, script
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

# Each runs with both kinds of variable. Left to the adapter, each goes wrong.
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
    "a flag chooses between iterators": """
        sets = [tf.data.Dataset.from_tensors(value).repeat() for value in (1.0, 0.5)]
        first, second = map(v1.data.make_one_shot_iterator, sets)
        w, flag = weights(), v1.placeholder(bool, [])
        step = descend(tf.cond(flag, first.get_next, second.get_next) * w)
        with v1.Session() as session:
            session.run(w.initializer)
            for value in (True, False, True):
                session.run(step, {flag: value})
                print(session.run(w).tolist())
    """,
    "an image of any format": """
        png = v1.placeholder_with_default(tf.image.encode_png(np.ones((2, 2, 1), "uint8")), [])
        w = weights()
        pixels = tf.cast(tf.image.decode_image(png), tf.float32)
        train_and_print(descend(w * tf.reshape(pixels, (2, 2))), w)
    """,
    "images decoded in a loop": """
        png = tf.image.encode_png(np.ones((2, 1, 1), "uint8"))
        files, w = v1.placeholder_with_default([png, png], [None]), weights()
        decode = lambda file: tf.cast(tf.image.decode_png(file), tf.float32)[:, 0, 0]
        train_and_print(descend(w * tf.map_fn(decode, files, tf.float32)), w)
    """,
    "initializing the rest": """
        w, other = weights(), weights("other")
        step = descend(w)
        with v1.Session() as session:
            session.run(w.initializer)
            session.run(step)
            print(session.run(v1.report_uninitialized_variables()))
    """,
    "threads that count in one variable": """
        import threading
        w, other, count = weights(), weights("other"), v1.Variable(0.0, use_resource=RESOURCE)
        scale = tf.stop_gradient(v1.py_func(lambda x: x / 4, [other + 1], tf.float32))
        steps = []
        for x in (w, other * scale):
            with tf.control_dependencies([descend(x / 8)]):
                steps.append(v1.assign_add(count, 1.0, use_locking=True).op)
        with v1.Session() as session:
            session.run(v1.global_variables_initializer())
            repeat = lambda step: [session.run(step) for _ in range(300)]
            threads = [threading.Thread(target=repeat, args=[step]) for step in steps]
            [thread.start() for thread in threads], [thread.join() for thread in threads]
            print(session.run(count))
    """,
    "momentum under a monitor": """
        w = weights()
        step = descend(tf.nn.embedding_lookup(w, [1]), v1.train.MomentumOptimizer(0.25, 0.5))
        with v1.train.MonitoredSession() as session:
            session.run(step)
            print(session.run(w).tolist())
    """,
    "an estimator with a py_func": """
        def model_fn(features, mode):
            x = features * weights()
            x *= tf.stop_gradient(tf.reshape(v1.py_func(np.max, [x], tf.float32), []))
            return tf.estimator.EstimatorSpec(mode, loss=tf.reduce_sum(x), train_op=descend(x))
        estimator = v1.estimator.Estimator(model_fn, tempfile.mkdtemp())
        estimator.train(lambda: tf.data.Dataset.from_tensors(np.ones(2, "f")).repeat(2))
        print(estimator.get_variable_value("w").tolist())
    """,
    "a bad batch": """
        w, x = weights(), v1.placeholder(tf.float32, [])
        small = tf.debugging.assert_less(tf.reduce_max(w * x), 100.0)
        with tf.control_dependencies([tf.debugging.check_numerics(w * x, "bad"), small]):
            step = descend(w * x)
        with v1.Session() as session:
            session.run(w.initializer)
            for batch in (1, np.nan, 1000, 1):
                try:
                    session.run(step, {x: batch})
                except tf.errors.InvalidArgumentError:
                    print("skipped")
            print(session.run(w).tolist())
    """,
    "a queue that ends": """
        w, steps = weights(), 0
        step = descend(w * v1.train.slice_input_producer([[1.0, 0.5]], 2, shuffle=False)[0])
        with v1.train.MonitoredSession() as session:
            while not session.should_stop():
                session.run(step)
                steps += 1
        print(steps)
    """,
    "seeded dropout": """
        w = weights()
        train_and_print(descend(tf.nn.dropout(w, rate=0.5, seed=1)), w)
    """,
    "seeded dropout in the new cond, with changing fetches": """
        v1.enable_control_flow_v2()
        w, flag = weights(), v1.placeholder(bool, [])
        x = tf.cond(flag, lambda: tf.nn.dropout(w / 2, rate=0.5, seed=1), lambda: w / 2)
        step = descend(x)
        with v1.Session() as session:
            session.run(w.initializer)
            for fetches in 2 * (step, [step, x]):
                session.run(fetches, {flag: True})
                print(session.run(w).tolist())
    """,
    "a checkpoint of another shape": """
        w, value = weights(), v1.placeholder(tf.float32)
        step = descend(w)
        with v1.Session() as session:
            session.run(w.initializer)
            session.run(step)
            session.run(w.assign(value), {value: np.ones((2, 2))})
            try:
                RESOURCE or session.run(w.assign(value), {value: np.ones(5)})
            except tf.errors.InvalidArgumentError:
                print("refused")
            print(session.run(w).tolist())
    """,
    "tied weights, which Grappler fails on": """
        w = weights()
        train_and_print(descend(tf.concat([w, w], 1)), w)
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
    "a reference variable in a dataset": """
        w = v1.Variable(1.0, use_resource=False)
        scaled = tf.data.Dataset.from_tensors(np.float32(0.25)).repeat().map(lambda x: x * w)
        data = v1.data.make_initializable_iterator(scaled)
        with v1.Session() as session:
            session.run(w.initializer)
            session.run(data.initializer)
            session.run(w.assign_add(w))
            print(session.run(data.get_next()))
    """,
    "a variable that changes its shape": """
        w = v1.Variable([], dtype=tf.float32, validate_shape=False, use_resource=False)
        grow = v1.assign(w, tf.concat([w, [1.0]], 0), validate_shape=False)
        train_and_print(grow, w)
    """,
    "a read and then a write": """
        w, other = weights(), v1.Variable(np.zeros((2, 2), "f"), use_resource=True)
        old = [w.read_value(), other.read_value()]
        with tf.control_dependencies(old):
            swap = [w.assign(old[1]), other.assign(old[0])]
            add = w.assign_add(tf.ones((2, 2)))
        step = descend(w + other)
        with v1.Session() as session:
            session.run(v1.global_variables_initializer())
            for fetches in (step, [old[0], add], swap, [w, other]):
                print(np.array(session.run(fetches)).tolist())
    """,
    "an op that CANN lacks updates a variable": """
        w = weights()
        with v1.Session() as session:
            session.run(w.initializer)
            session.run(descend(w))
            update = dict(lr=1.0, grad=[[1.0, 1.0]], indices=[0], momentum=0.5)
            both = dict(var=w.handle, accum=weights("sum").handle)
            session.run(v1.global_variables()[-1].initializer)
            session.run(tf.raw_ops.ResourceSparseApplyMomentum(**both, **update))
            print(session.run(w).tolist())
    """,
    "two nodes of one variable": """
        options = dict(dtype=tf.float32, shape=[], shared_name="v")
        a, b = (tf.raw_ops.VarHandleOp(**options, name=name) for name in "ab")
        with v1.Session() as session:
            session.run(tf.raw_ops.AssignVariableOp(resource=a, value=1.0))
            session.run(tf.raw_ops.AssignAddVariableOp(resource=a, value=1.0))
            session.run(tf.raw_ops.AssignVariableOp(resource=b, value=5.0))
            print(session.run(tf.raw_ops.ReadVariableOp(resource=a, dtype=tf.float32)))
    """,
    "a variable with no initializer": """
        data = v1.data.make_initializable_iterator(tf.data.Dataset.from_tensors(1))
        w = tf.raw_ops.VariableV2(shape=[], dtype=tf.float32, name="counter")
        with tf.control_dependencies([data.initializer]):
            reset = v1.assign(w, 1.0)
        with v1.Session() as session:
            for _ in range(2):
                session.run(reset)
                print(session.run(v1.assign_add(w, 1.0)))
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


NEVER_TRAINED = "no training step reached the NPU"


def line_of(path, text):
    (number,) = [n for n, line in enumerate(path.read_text().splitlines(), 1) if text in line]
    return f"{path}:{number}"


def in_graph_mode(folder, text, resource=True):
    return program(folder, f"RESOURCE = {resource}\n{GRAPH_MODE}{textwrap.dedent(text)}")


@pytest.mark.parametrize("name", [*PROGRAMS, *OF_ONE_KIND])
def test_a_session_has_the_cpus_results(witnessed, tmp_path, name):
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


@on_bridge
def test_an_op_of_another_library_may_update_a_variable(witnessed, tmp_path):
    text = """
        from tensorflow.contrib.tensor_forest.python.ops import tensor_forest_ops
        w = weights()
        with v1.Session() as session:
            session.run(w.initializer)
            session.run(v1.assign_add(w, w))
            session.run(tensor_forest_ops.scatter_add_ndim(w, [[0, 0]], [10.0]))
            print(session.run(w).tolist())
    """
    path = in_graph_mode(tmp_path, text, resource=False)
    result = command("run", path, env=witnessed)
    assert result.stdout == "[[12.0, 4.0], [6.0, 8.0]]\n"
    assert f"ScatterAddNdim at {line_of(path, 'scatter_add_ndim(')} " in result.stderr


def test_only_the_old_cond_on_a_flag_goes_to_the_npu(witnessed, tmp_path):
    text = """
        x, flag = v1.placeholder(tf.float32, [None]), v1.placeholder(bool, [])
        on_data = tf.cond(x[0] > 0, lambda: stock(x, x), lambda: x, name="on_data")
        on_flag = tf.cond(flag, lambda: stock(x, x), lambda: x)
        with v1.Session() as session:
            for y in (on_data, on_flag):
                batches = [{x: batch, flag: batch[0] > 0} for batch in ([1, 7], [2], [-7])]
                print([session.run(y, batch).tolist() for batch in batches])
    """
    result = command("run", in_graph_mode(tmp_path, text), env=witnessed)
    assert result.stdout == 2 * "[[1.0, 0.0], [2.0], [-7.0]]\n"
    assert reported(result.stderr, HANDED) == {"Relu6Grad": 1}
    assert "not on the NPU: on_data/Relu6Grad." in result.stderr


EMBEDDING = """
    table = v1.get_variable("table", initializer=tf.ones((2**16, 8)), use_resource=RESOURCE)
    x = tf.nn.embedding_lookup(table, [1, 2])[:, :2] @ weights()
    step = descend(x + EXTRA, OPTIMIZER)
    with v1.Session() as session:
        session.run(v1.global_variables_initializer())
        for _ in range(4):
            session.run(step)
            print(session.run(x).tolist())
"""
PLAIN = "v1.train.GradientDescentOptimizer(0.125)"
MOMENTUM = "v1.train.MomentumOptimizer(0.125, 0.5)"


@pytest.mark.parametrize("resource", [True, False])
@pytest.mark.parametrize(
    ("optimizer", "extra", "large_crossings"),
    [
        (PLAIN, "0", 1),  # to its home
        (MOMENTUM, "0", 0),
        (PLAIN, "tf.stop_gradient(v1.py_func(np.max, [table], tf.float32))", 5),
    ],
    ids=["on the NPU", "on the host", "needed on both"],
)
def test_an_embedding_never_crosses_in_each_step_in_silence(
    witnessed, machine, tmp_path, resource, optimizer, extra, large_crossings
):
    text = EMBEDDING.replace("OPTIMIZER", optimizer).replace("EXTRA", extra)
    path = in_graph_mode(tmp_path, text, resource)
    result = command("run", path, env=witnessed)
    assert result.stdout == python(path).stdout
    sizes = [int(line.split()[1]) for line in events(machine, "crossed")]
    assert sum(size >= 2**21 for size in sizes) == large_crossings
    assert ("2,097,152 bytes cross" in result.stderr) == (large_crossings > 1)
    assert result.stderr.count("SparseApplyMomentum at") == (optimizer == MOMENTUM)
    assert NEVER_TRAINED not in result.stderr


def test_a_run_that_stays_on_the_host_says_why_once_and_in_its_last_line(witnessed, tmp_path):
    text = """
        w = weights()
        y = tf.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, y * w), [0, tf.ones((2, 2))])[1]
        train_and_print(descend(y), w)
        x = v1.placeholder(tf.float32, [2])  # A gradient on the NPU is no training step.
        v1.Session().run(tf.gradients(tf.nn.relu6(x) * x, x), {x: [1, 2]})
        average, session = v1.Variable(0.0), v1.Session()  # Nor is an update there.
        session.run(average.initializer)
        session.run(average.assign_sub((average - x[0]) / 8), {x: [1, 2]})
    """
    path = in_graph_mode(tmp_path, text)
    result = command("run", path, env=witnessed)
    assert result.stdout == python(path).stdout
    (warning,) = [line for line in result.stderr.splitlines() if "To avoid that" in line]
    assert f"Enter at {line_of(path, 'tf.while_loop')} " in warning
    assert "the host keeps the variable w, and this whole run" in warning
    assert NEVER_TRAINED in result.stderr.splitlines()[-1]


STEP = """
w = tf.Variable(5.0)
ones = tf.data.Dataset.from_tensors(1.0).repeat(8)

def step(x):
    with tf.GradientTape() as tape:
        loss = tf.nn.relu6(w * x)
    w.assign_sub(0.25 * tape.gradient(loss, w))
"""
# Each with the op that keeps it on the host, if one does.
FUNCTIONS = {
    "a loop over an iterator": (
        """
        @tf.function
        def train(iterator, steps):
            for _ in tf.range(steps):
                step(next(iterator))
        train(iter(ones), tf.constant(8))
        """,
        "IteratorGetNext",
    ),
    "a loop over a dataset": (
        """
        @tf.function
        def train(data):
            for x in data:
                step(x)
        train(ones)
        """,
        "Dataset",
    ),
    "steps_per_execution": (
        """
        layers = [tf.keras.layers.Dense(1, kernel_initializer="ones"), tf.keras.layers.ReLU(6.0)]
        model = tf.keras.Sequential(layers)
        model.compile("sgd", "mse", steps_per_execution=4)
        model.fit(np.ones((8, 1)), np.zeros(8), 1, verbose=0)
        print(model.optimizer.iterations.numpy(), model.get_weights())
        """,
        "IteratorGetNext",
    ),
    "constants of one name": (
        """
        for x in (1.0, 0.5, 0.25):
            tf.function(lambda y: step(y * x))(tf.constant(1.0))
        """,
        None,
    ),
    "a forked child that reads a variable": (
        """
        import multiprocessing
        def read(_):
            return w.numpy()
        tf.function(step)(tf.constant(1.0))
        with multiprocessing.Pool(1) as pool:
            print(pool.map(read, [0]))
        """,
        None,
    ),
    "a tape round a function": (
        """
        with tf.GradientTape() as tape:
            loss = tf.function(lambda x: tf.nn.relu6(w * x))(tf.constant(1.0))
        w.assign_sub(tape.gradient(loss, w))
        """,
        None,
    ),
    "a frozen table of integers": (
        """
        table = tf.Variable(np.ones(64, "int32"), trainable=False)
        tf.function(lambda: step(tf.reduce_max(tf.cast(table, tf.float32))))()
        """,
        None,
    ),
    "a dataset that captures a variable in mid-training": (
        """
        train = tf.function(step)
        train(tf.constant(1.0))
        for x in ones.take(2).map(lambda x: x * w):
            print(x.numpy())
        train(tf.constant(1.0))
        """,
        None,
    ),
}


@on_device
@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_has_the_cpus_results(witnessed, tmp_path, name):
    text, op = FUNCTIONS[name]
    path = program(tmp_path, f"{STEP}{textwrap.dedent(text)}\nprint(w.numpy())")
    result = command("run", path, env=witnessed)
    assert result.stdout == python(path).stdout
    assert (NEVER_TRAINED in result.stderr) == bool(op)
    assert f"{op} at {path}:" in result.stderr if op else reported(result.stderr, HANDED)


ESTIMATOR = textwrap.dedent(PROGRAMS["estimator"])
A_SESSION = "in_session(lambda x: x * x, np.ones(1, 'f'))\n"
A_FUNCTION = "tf.function(lambda x: x * x)(tf.ones(1))\n"


@on_device
@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("list(tf.data.Dataset.range(2))\n" + ESTIMATOR, None),
        (A_FUNCTION + ESTIMATOR, "The Session at"),
        (A_SESSION + STEP + "tf.function(step)(1.0)", "The tf.function at"),
        (STEP + "tf.function(lambda: w * w)()\nstep(1.0)", "The gradient at"),
    ],
    ids=["after eager ops", "after a function", "after a Session", "eager steps"],
)
def test_training_that_comes_second_to_the_npu_says_so(witnessed, tmp_path, text, warning):
    helpers = GRAPH_MODE.replace("v1.disable_v2_behavior()", "RESOURCE = True")
    result = command("run", program(tmp_path, helpers + text), env=witnessed)
    assert (NEVER_TRAINED in result.stderr.splitlines()[-1]) == bool(warning)
    assert warning in result.stderr if warning else reported(result.stderr, HANDED)


@pytest.mark.parametrize(
    "line",
    ["w.load(np.ones(2**19), session)", "session.run(flat)", "session.run(add, {x: [1] * 2**19})"],
    ids=["set", "flattened", "added to"],
)
def test_moving_a_large_variable_by_hand_in_each_step_is_pointed_out(witnessed, tmp_path, line):
    text = f"""
        w = v1.get_variable("w", initializer=tf.ones(2**19))
        step, flat = descend(w), tf.concat([tf.reshape(w, [2, -1]), tf.ones((2, 1))], 1)[None, :]
        x = v1.placeholder(tf.float32)
        add = w.assign_add(x).op
        with v1.Session() as session:
            session.run(w.initializer)
            for _ in range(10):
                session.run(step)
                {line}
    """
    result = command("run", in_graph_mode(tmp_path, text), env=witnessed)
    assert result.stderr.count("2,097,152 bytes cross") == 1


@pytest.mark.parametrize(
    ("way", "seeds"),
    [("sessions", range(24)), pytest.param("functions", range(16), marks=on_device)],
)
def test_generated_programs_have_the_cpus_results(witnessed, machine, way, seeds):
    generator = project_file("integration/routes/adapter/generated/__main__.py").parent
    expected = python(generator, way, *seeds).stdout
    assert expected.count("'optimizer'") == len(seeds)
    assert command("run", generator, way, *seeds, env=witnessed).stdout == expected
    assert len(events(machine, "node")) >= len(seeds) / 2


@on_bridge
def test_training_in_eager_mode_is_said_to_stay_on_the_host(witnessed, tmp_path):
    path = program(tmp_path, f"v1.enable_eager_execution()\n{STEP}tf.function(step)(1.0)")
    result = command("run", path, env=witnessed)
    assert "npu_bridge takes only Sessions" in result.stderr
    assert NEVER_TRAINED in result.stderr.splitlines()[-1]


@on_bridge
def test_feeding_a_session_handle_is_refused(witnessed, tmp_path):
    text = """
        x, session = v1.placeholder(tf.float32), v1.Session()
        session.run(x * 2, {x: session.run(v1.get_session_handle(tf.ones(2)))})
    """
    result = command("run", in_graph_mode(tmp_path, text), env=witnessed, status=2)
    assert "feeds a session handle" in unwrapped(result.stderr)


def test_a_partial_run_is_refused(witnessed, tmp_path):
    path = in_graph_mode(tmp_path, "v1.Session().partial_run_setup(weights() + 1)")
    assert f"partial_run at {line_of(path, 'partial_run')}" in unwrapped(
        command("run", path, env=witnessed, status=2).stderr
    )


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
    assert reported(result.stderr, HANDED) == {"MulNoNan": 1, "Relu6Grad": 1}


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
            later = v1.py_func(lambda value: value, [node(x, "early")], tf.float32)
            return node(later * later + later, "late")  # The adapter takes the larger part.

        def in_a_dataset(x, y):
            mapped = tf.data.Dataset.from_tensors([3.0]).map(lambda value: node(value, "mapped"))
            return x + v1.data.make_one_shot_iterator(mapped).get_next()

        for function in (before_python, in_a_dataset, lambda x, y: x + node(tf.ones(1), "fixed")):
            masked(function)
    """
    path = program(tmp_path, text, f"import {NPU_INIT}\n")
    report = unwrapped(command("run", path, env=witnessed).stderr)
    assert "note: early: PyFunc cannot go to the NPU" in report
    assert "note: mapped: a tf.data pipeline" in report
    assert "note: fixed: an adapter takes no eager call, and TensorFlow computes" in report
