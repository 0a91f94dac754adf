"""What goes to the NPU, on which device, and with whose options. The program's choices stand."""

import re
import textwrap

import pytest

from integration.routes.adapter.programs import (
    HANDED,
    NPU_INIT,
    ON_BRIDGE,
    ON_HOST,
    WITNESSES,
    events,
    needs_an_adapter,
    on_device,
    program,
)
from tests.support.counts import reported
from tests.support.programs import command, python

pytestmark = needs_an_adapter


IMPORT = "import npu_bridge\n" if ON_BRIDGE else "import npu_device\n"
OPENS = "import npu_device\nnpu_device.open().as_default()\n"
WITH_OPTIONS = """
def config_with(**options):
    config = v1.ConfigProto()
    optimizer = config.graph_options.rewrite_options.custom_optimizers.add(name="NpuOptimizer")
    for name, value in options.items():
        setattr(optimizer.parameter_map[name], "i" if isinstance(value, int) else "s", value)
    return config

def masked_with(**options):
    return masked(run=in_session, make_session=lambda: v1.Session(config=config_with(**options)))

def open_helper():
    with tf.Graph().as_default():
        x = v1.placeholder(tf.float32, [1])
        helper = v1.Session()
        helper.run(tf.raw_ops.MulNoNan(x=x, y=x + 1, name="helper"), {x: [1]})
    return helper
"""
FOR_SESSIONS = IMPORT + ("" if ON_BRIDGE else "npu_device.compat.enable_v1()\n")


def run(folder, text, env, first="", **options):
    path = program(folder, WITH_OPTIONS + textwrap.dedent(text), first)
    return command("run", path, env=env, cwd=folder, **options)


def test_the_users_config_and_packages_are_kept(witnessed, tmp_path):
    text = """
        import os
        os.environ["ASCEND_CUSTOM_OPP_PATH"] += ":/later"
        config = v1.ConfigProto(intra_op_parallelism_threads=3)
        untouched = config.SerializeToString()
        for make in (lambda: v1.Session(config=config), lambda: v1.Session("", None, None)):
            print(masked(run=in_session, make_session=make))
        assert config.SerializeToString() == untouched
        assert v1.InteractiveSession(config=config)._config.intra_op_parallelism_threads == 3
        print(os.environ["ASCEND_CUSTOM_OPP_PATH"])
    """
    ours = witnessed["ASCEND_CUSTOM_OPP_PATH"]
    env = {**witnessed, "ASCEND_CUSTOM_OPP_PATH": f"/theirs:{ours}"}
    result = command("run", "--semantics", "cann", program(tmp_path, text), env=env)
    assert result.stdout.split() == ["0.0", "0.0", f"{ours}:/theirs:/later"]
    assert reported(result.stderr, ON_HOST) == {}


def test_a_program_can_still_configure_tensorflow(witnessed, tmp_path):
    text = """
        tf.config.threading.set_intra_op_parallelism_threads(1)
        v1.set_random_seed(5)
        with tf.device("/CPU:0"):
            noise = tf.random.uniform([3])
        print(noise.numpy() if tf.executing_eagerly() else v1.Session().run(noise), masked())
    """
    path = program(tmp_path, text, first="" if ON_BRIDGE else "import keras\n")
    result = command("run", path, env=witnessed)
    assert result.stdout == python(path).stdout
    assert reported(result.stderr, "nodes handed to our kernels") == {"Relu6Grad": 1}


@on_device
def test_a_first_scope_of_another_device_is_void_as_all_later_ones_are(witnessed, tmp_path):
    result = run(tmp_path, 'with tf.device("/GPU:0"):\n    print(masked())', witnessed)
    assert reported(result.stderr, HANDED) == {"Relu6Grad": 1}
    assert reported(result.stderr, ON_HOST) == {}


@on_device
@pytest.mark.parametrize("first", ["", OPENS], ids=["unported", "ported"])
def test_a_session_between_functions_leaves_the_device_its_engine(
    witnessed, machine, tmp_path, first
):
    text = """
        function, x = tf.function(stock, autograph=False), tf.constant([-1.0])
        print(function(x, x).numpy()[0])
        open_helper().close()
        import gc; gc.collect()
        print(function(x, x).numpy()[0])
    """
    result = run(tmp_path, text, witnessed, first)
    assert result.stdout.split() == ["-0.0", "-0.0"]
    assert len(events(machine, "start")) == 1
    assert "not on the NPU: helper." in result.stderr
    assert ("so it chooses" if first else "which came first") in result.stderr


@on_device
def test_functions_after_a_session_leave_it_the_engine(witnessed, machine, tmp_path):
    result = run(
        tmp_path, "helper = open_helper(); print(masked()); del helper; print(masked())", witnessed
    )
    assert result.stdout.split() == ["-0.0", "-0.0"]
    assert len(events(machine, "start")) == 1
    assert reported(result.stderr, HANDED) == {"MulNoNan": 1}
    assert "note: the NPU went to Sessions" in result.stderr


@pytest.mark.parametrize("place", ["before TensorFlow", "after TensorFlow", "after the helper"])
def test_a_helper_session_does_not_cost_a_ported_program_its_options(
    witnessed, machine, tmp_path, place
):
    first = {
        "before TensorFlow": FOR_SESSIONS,
        "after TensorFlow": "import tensorflow\n" + FOR_SESSIONS,
    }
    text = "helper = open_helper()\n" + FOR_SESSIONS * (place not in first)
    result = run(
        tmp_path,
        text + 'print(masked_with(precision_mode=b"allow_mix_precision"))',
        witnessed,
        first.get(place, ""),
    )
    assert events(machine, "start") == ["start device=0 rank= precision=allow_mix_precision"]
    assert reported(result.stderr, HANDED) == {"Relu6Grad": 1}


def test_a_program_that_imports_npu_init_has_all_its_sessions_taken(witnessed, tmp_path):
    result = run(tmp_path, "open_helper()", witnessed, FOR_SESSIONS + f"import {NPU_INIT}\n")
    assert reported(result.stderr, HANDED) == {"MulNoNan": 1}


def test_options_that_an_earlier_session_of_ours_would_void_are_refused(witnessed, tmp_path):
    text = """
        open_helper()
        print(masked_with(precision_mode=b"must_keep_origin_dtype"))
        helper = open_helper()
        masked_with(precision_mode=b"allow_mix_precision")
    """
    result = run(tmp_path, text, witnessed, status=1)
    assert result.stdout == "-0.0\n"
    assert "would be ignored" in result.stderr


@on_device
@pytest.mark.parametrize(
    "first", [IMPORT, "import tensorflow\n" + IMPORT, "import tensorflow\ntensorflow.ones(1)\n"]
)
def test_a_program_that_opens_the_device_keeps_its_options(witnessed, machine, tmp_path, first):
    text = """
        import npu_device
        npu_device.global_options().precision_mode = "allow_mix_precision"
        npu_device.open().as_default()
        print(masked())
    """
    assert reported(run(tmp_path, text, witnessed, first).stderr, HANDED) == {"Relu6Grad": 1}
    assert events(machine, "start") == ["start device=0 rank= precision=allow_mix_precision"]


@on_device
def test_options_that_come_too_late_for_the_device_are_refused(witnessed, tmp_path):
    text = """
        masked()
        adapter = __import__("npu_device")  # where nothing can foresee it
        adapter.open()
        print("the same options")
        adapter.global_options().precision_mode = "allow_mix_precision"
        adapter.open()
    """
    result = run(tmp_path, text, witnessed, status=1)
    assert result.stdout == "the same options\n"
    assert "would be ignored" in result.stderr


@pytest.mark.parametrize(
    ("first", "text", "variables", "named"),
    [
        pytest.param(IMPORT, "npu_device.open(3).as_default(); masked()", {}, "3", marks=on_device),
        (FOR_SESSIONS, "masked_with(session_device_id=3)", {"ASCEND_DEVICE_ID": 1}, "3"),
        ("", "masked(run=in_session)", {"DEVICE_ID": 3}, "3 (DEVICE_ID)"),
        pytest.param("", "masked()", {"DEVICE_ID": 3}, "0", marks=on_device),
        ("", "import os; os.environ['ASCEND_DEVICE_ID'] = '3'; masked()", {}, "3"),
    ],
    ids=["open", "session_device_id", "DEVICE_ID", "DEVICE_ID unread", "set late"],
)
def test_the_witnesses_run_on_the_programs_device(machine, tmp_path, first, text, variables, named):
    result = run(tmp_path, text, {**machine.env, **variables}, first)
    assert re.findall("our kernels run on device (.*)", result.stderr) == [named]
    devices = [line.split()[1] for line in events(machine, "witness", "node")]
    assert devices == (WITNESSES + 1) * [f"device={named[0]}"]


def test_each_build_and_rule_set_has_its_own_cache_of_graphs(machine, tmp_path):
    text = 'masked_with(graph_compiler_cache_dir=b"graphs")' if ON_BRIDGE else "masked()"
    opens = "npu_device.global_options().graph_compiler_cache_dir = 'graphs'\n" + OPENS
    path = program(tmp_path, WITH_OPTIONS + text, IMPORT + ("" if ON_BRIDGE else opens))
    (tmp_path / "graphs").mkdir()
    for flags in ([], ["--semantics", "cann"], ["--follow-precision"], []):
        command("run", *flags, path, env=machine.env, cwd=tmp_path)
    folders = [line.split()[1] for line in events(machine, "cache")]
    assert (len(set(folders)), folders[0]) == (3, folders[3])
    assert sorted(set(folders)) == sorted(f"graphs/{one.name}" for one in tmp_path.glob("graphs/*"))


JOB = {"RANK_SIZE": "8", "RANK_TABLE_FILE": "ranks.json"}
CHILDREN = """
import os, subprocess, sys

def child(**variables):
    subprocess.run([sys.executable, "child.py"], env={**os.environ, **variables}, check=True)
"""


@pytest.mark.parametrize("order", ["masked(); child()", "child(); masked()"])
def test_a_ranks_child_stays_on_the_host(witnessed, machine, tmp_path, order):
    program(tmp_path, "v1.Variable(1.0); masked()").rename(tmp_path / "child.py")
    result = run(tmp_path, CHILDREN + order, {**witnessed, **JOB, "RANK_ID": 5})
    assert [line.split()[2] for line in events(machine, "start")] == ["rank=5"]
    assert "note: a child process leaves its parent's NPU and rank alone." in result.stderr


def test_the_children_of_a_driver_get_the_npu(witnessed, machine, tmp_path):
    program(tmp_path, "masked()").rename(tmp_path / "child.py")
    result = run(tmp_path, CHILDREN + f'child(); masked(); child(RANK_ID="1", **{JOB})', witnessed)
    assert [line.split()[2] for line in events(machine, "start")] == ["rank=", "rank=", "rank=1"]
    assert reported(result.stderr, ON_HOST) == {}


BLOCK = """
def gradients(x, w):
    with tf.GradientTape() as tape:
        tape.watch(w)
        y = x
        for _ in range(2):
            y = tf.nn.relu6(tf.nn.conv2d(y, w, 1, "SAME"))
        y = tf.nn.conv2d(y, w, 1, "SAME") if ENDS_IN_A_CONVOLUTION else y * y
    return tape.gradient(y, w)

arrays = np.ones((1, 2, 2, 1), "f"), np.full((1, 1, 1, 1), 2, "f")
if tf.executing_eagerly():
    print(run(gradients, *arrays).item())
else:
    with_mode = lambda: v1.Session(config=config_with(precision_mode=MODE.encode()))
    print(in_session(gradients, *arrays, make_session=with_mode).item())
"""


@pytest.mark.parametrize(
    ("mode", "flags", "ends_in_a_convolution", "casts"),
    [
        ("allow_mix_precision", [], True, [0, 0]),
        ("allow_mix_precision_bf16", [], True, [0, 0]),
        ("allow_mix_precision", [], False, [0, 3]),
        ("allow_mix_precision", ["--follow-precision"], False, [0, 0]),
        ("must_keep_origin_dtype", [], False, []),
    ],
)
def test_mixed_precision_adds_casts_only_where_they_keep_bits_and_then_says_so(
    machine, tmp_path, mode, flags, ends_in_a_convolution, casts
):
    text = f"MODE, ENDS_IN_A_CONVOLUTION = {mode!r}, {ends_in_a_convolution}\n{BLOCK}"
    opens = (
        f"npu_device.global_options().precision_mode = {mode!r}\nnpu_device.open().as_default()\n"
    )
    path = program(tmp_path, WITH_OPTIONS + text, IMPORT + ("" if ON_BRIDGE else opens))
    result = command("run", *flags, path, env=machine.env, cwd=tmp_path)
    assert float(result.stdout) == (48 if ends_in_a_convolution else 128)
    assert reported(result.stderr, HANDED) == {"Relu6Grad": 2}
    assert sorted(int(line.split()[1]) for line in events(machine, "casts")) == casts
    note, is_noted = "1 node of ours stayed in float32", any(casts)
    assert (note in result.stderr, "--follow-precision" in result.stderr) == (is_noted, is_noted)


IN_A_CLUSTER = """
config = v1.ConfigProto()
config.graph_options.optimizer_options.global_jit_level = v1.OptimizerOptions.ON_1
print(masked(run=in_session, make_session=lambda: v1.Session(config=config)))
"""
COMPILED_METHOD = """
class Model:
    @tf.function(jit_compile=True)
    def step(self, gradients, features):
        return stock(gradients, features)

model = Model()
print(model.step(tf.constant([-1.0]), tf.constant([7.0]))[0].numpy())
"""
COMPILED = """
compiled = tf.function(stock, jit_compile=True)
print(compiled(tf.constant([-1.0]), tf.constant([7.0]))[0].numpy())
"""


@pytest.mark.parametrize(
    ("first", "text"),
    [
        ("", IN_A_CLUSTER),
        ("import os; os.environ['TF_XLA_FLAGS'] = '--tf_xla_auto_jit=2'\n", "print(masked())"),
        pytest.param(OPENS, COMPILED, marks=on_device),
        pytest.param(OPENS, COMPILED_METHOD, marks=on_device),
    ],
    ids=["config", "environment", "ported", "method"],
)
def test_a_program_that_asks_for_xla_stops_and_names_the_flag(witnessed, tmp_path, first, text):
    path = program(tmp_path, text, first)
    stopped = command("run", path, env=witnessed, cwd=tmp_path, status=2)
    assert (stopped.stdout, "--ops all --semantics xla" in stopped.stderr) == ("", True)
    result = command("run", "--semantics", "xla", path, env=witnessed, cwd=tmp_path)
    assert (result.stdout, reported(result.stderr, HANDED)) == ("0.0\n", {"Relu6Grad": 1})


@on_device
def test_an_unported_compiled_function_has_xlas_rules_on_either_side(witnessed, tmp_path):
    path = program(tmp_path, COMPILED)
    for flags, handed in [([], {}), (["--semantics", "xla"], {"Relu6Grad": 1})]:
        result = command("run", *flags, path, env=witnessed, cwd=tmp_path)
        assert (result.stdout, reported(result.stderr, HANDED)) == ("0.0\n", handed)
