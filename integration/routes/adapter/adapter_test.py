"""The adapter route on stand-ins: the witnesses, the rules and the report."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from integration.routes.adapter.programs import (
    HANDED,
    NPU_INIT,
    ON_HOST,
    WITNESSES,
    events,
    needs_an_adapter,
    on_bridge,
    program,
)
from integration.support.machine import Machine
from samebits.native import toolchain
from tests.support.counts import reported
from tests.support.programs import command, project_file, python, script
from tests.support.screen import unwrapped

pytestmark = needs_an_adapter


def test_an_unmodified_model_trains_to_the_same_weights(machine):
    model = project_file("examples/train_masked_loss.py")
    result = command("run", model, env=machine.env)
    assert result.stdout == python(model).stdout
    assert "route adapter, backend stand-in (on the host, not an NPU)" in result.stderr
    assert reported(result.stderr, "nodes handed to our kernels") == {"MulNoNan": 2, "Relu6Grad": 1}
    assert reported(result.stderr, "nodes left on the host") == {}
    assert "samebits: warning" not in result.stderr
    assert [line.split()[0] for line in events(machine, "witness", "node")] == [
        "witness"
    ] * WITNESSES + ["node"] * 3


def test_the_rules_take_effect_and_the_report_names_what_missed_our_package(witnessed, tmp_path):
    text = """
        def on_host(g, f):  # Only Sessions know this mark.
            with v1.get_default_graph()._attr_scope({"_without_npu_compile": v1.AttrValue(b=True)}):
                return tf.raw_ops.Relu6Grad(gradients=g, features=f, name="stray")
        doubles = np.array([[1e300], [2.0]])
        wide = run(lambda x, y: tf.raw_ops.MulNoNan(x=x, y=y, name="wide"), *doubles)
        print(masked(), masked(on_host, in_session), wide[0])
    """
    result = command("run", "--semantics", "cann", program(tmp_path, text), env=witnessed)
    assert result.stdout.split() == ["0.0", "0.0", "2e+300"]
    assert reported(result.stderr, "nodes left on the host") == {"Relu6Grad": 1}
    assert "not on the NPU: stray." in result.stderr
    assert "CANN's own op: wide" in result.stderr


def test_a_type_that_we_lack_names_the_pass_that_was_switched_off(witnessed, tmp_path):
    path = program(tmp_path, "run(tf.math.multiply_no_nan, *np.ones((2, 1)))")
    result = command("run", path, status=1, env={**witnessed, "STAND_IN_FAULT": "passes off"})
    assert "switch SamebitsToBuiltIn on" in result.stderr


@pytest.mark.parametrize(("ops", "warnings"), [("all", 1), ("MulNoNan,Relu6Grad", 0)])
def test_splitting_autofuses_chains_gets_one_warning(machine, tmp_path, ops, warnings):
    env = {**machine.env, "AUTOFUSE_FLAGS": "--enable_autofuse=true;--autofuse_enable_pass=reduce"}
    result = command("run", "--ops", ops, program(tmp_path, "masked(); masked()"), env=env)
    assert result.stderr.count("AUTOFUSE_FLAGS") == warnings


def test_a_node_with_constant_operands_follows_the_rules_and_is_reported(witnessed, tmp_path):
    text = """
        def folded(g, f):
            return g + tf.raw_ops.Relu6Grad(gradients=[np.inf], features=[7.0], name="fixed")
        print(masked(folded))
    """
    result = command("run", "--semantics", "cann", program(tmp_path, text), env=witnessed)
    assert result.stdout == "-1.0\n"  # By TensorFlow's rules it is NaN.
    assert reported(result.stderr, ON_HOST) == {"Relu6Grad": 1}
    assert "not on the NPU: fixed." in result.stderr


@on_bridge
def test_our_own_op_works_where_the_adapter_leaves_it_on_the_host(witnessed, tmp_path):
    text = """
        import samebits

        def before_python(x, y):
            product = samebits.multiply_no_nan(x, y, name="early")
            later = v1.py_func(lambda value: value, [product], tf.float32)
            return tf.minimum(tf.maximum(later, later - y), later + y)  # The larger part goes.

        def in_a_dataset(x, y):
            mapped = tf.data.Dataset.from_tensors(np.float32([3])).map(
                lambda value: samebits.multiply_no_nan(value, value + 1, name="mapped")
            )
            return x + v1.data.make_one_shot_iterator(mapped).get_next()

        print(masked(before_python), masked(in_a_dataset))
    """
    result = command("run", program(tmp_path, text, f"import {NPU_INIT}\n"), env=witnessed)
    assert result.stdout.split() == ["-7.0", "11.0"]
    assert "not on the NPU: early, mapped." in result.stderr


def test_shapes_get_a_range_though_the_largest_of_each_input_do_not_fit(witnessed, tmp_path):
    text = """
        import samebits
        from samebits import routes
        runner = routes.started().runner()
        graph = runner.prepare(lambda *xy: [samebits.multiply_no_nan(*xy)], "float32", [None] * 2)
        for rows in ((1, 16), (8, 1)):
            print(len(graph(*(np.ones((n, 32), "f") for n in rows))[0]))
    """
    assert python(program(tmp_path, text), env=witnessed).stdout.split() == ["16", "8"]


def test_enable_in_a_notebook(machine, tmp_path):
    text = """
        import pytest, samebits
        samebits.enable("tensorflow")
        samebits.enable("cann")
        print(masked(), masked(samebits.relu6_grad))
        print("Relu6Grad" in samebits.placement().ours["Relu6Grad"])
        samebits.enable("cann")
        with pytest.raises(samebits.SamebitsError, match="Restart"):
            samebits.enable("tensorflow")
        if tf.executing_eagerly():
            x = tf.constant([2.0, 3.0])
            with tf.GradientTape() as tape:
                tape.watch(x)
                product = samebits.multiply_no_nan(x, [5.0, 0.0])
            assert list(tape.gradient(product, x)) == [5, 0]
        assert not any(samebits.launches().values())
    """
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    result = python(program(tmp_path, text), env={**machine.env, "TMPDIR": temporary})
    assert result.stdout.split() == ["0.0", "-0.0", "True"]
    assert sum(line.startswith("witness") for line in machine.trace()) == WITNESSES
    assert not list(temporary.glob("samebits-*"))


def test_enable_after_the_adapter_is_refused(machine):
    late = f"import {machine.adapter.name}, samebits; samebits.enable()"
    assert "enable() came too late" in python("-c", late, status=1, env=machine.env).stderr


def test_a_session_from_before_samebits_started_is_said_to_stay_on_the_host(witnessed, tmp_path):
    text = """
        import sys, samebits
        v1.disable_eager_execution()
        early, x = v1.Session(), v1.placeholder(tf.float32)
        if sys.argv[1] == "closed":
            early.close()
        z = samebits.multiply_no_nan(x, x)
        (v1.Session() if sys.argv[1] == "closed" else early).run(z, {x: [3.0]})
        print(samebits.launches()["MulNoNan"])
    """
    for state, on_host in (("open", 1), ("closed", 0)):
        result = python(program(tmp_path, text), state, env=witnessed)
        assert (int(result.stdout), result.stderr.count("stays on the host")) == (on_host, on_host)


def test_a_witness_tells_one_lost_op_from_a_lost_package(machine, tmp_path):
    package, plugin = tmp_path / "package", "framework/tensorflow/libcust_tf_parsers.so"
    shutil.copytree(machine.folder / "built/packages/vendors/samebits", package)
    command("package", "--ops", "MulNoNan", tmp_path / "one", env=machine.env)
    shutil.copy(tmp_path / "one/packages/vendors/samebits" / plugin, package / plugin)
    env = {**machine.env, "ASCEND_CUSTOM_OPP_PATH": package}
    result = command("run", program(tmp_path, "masked()"), status=2, env=env)
    assert "another mapping of Relu6Grad won" in unwrapped(result.stderr)


def damage_plugin(package):
    (package / "framework/tensorflow/libcust_tf_parsers.so").write_text("no library")


def age_kernel(package):
    (package / "op_impl/ai_core/tbe/kernel/ascend950/SamebitsRelu6Grad/kernel.o").write_text(
        "0x40000002"
    )


@pytest.mark.parametrize(
    ("damage", "fault", "cause"),
    [
        (damage_plugin, None, "CANN's own kernel answered"),
        (age_kernel, None, "Relu6Grad under the tensorflow rules failed: a stale build"),
        (lambda package: None, "adapter", "TensorFlow's CPU answered"),
    ],
    ids=["package", "stale kernel", "adapter"],
)
def test_a_silent_failure_stops_the_run(machine, tmp_path, damage, fault, cause):
    package = tmp_path / "package"
    shutil.copytree(machine.folder / "built/packages/vendors/samebits", package)
    damage(package)
    env = {**machine.env, "ASCEND_CUSTOM_OPP_PATH": package, "STAND_IN_FAULT": fault}
    path = program(tmp_path, "try:\n    masked()\nexcept Exception:\n    pass\nprint('went on')")
    result = command("run", path, status=2, env=env)
    assert cause in result.stderr
    assert not result.stdout


def test_a_broken_adapter_is_an_error_that_names_another_chip(machine, tmp_path):
    broken = tmp_path / machine.adapter.name
    shutil.copytree(machine.adapter, broken)
    for library in broken.rglob("*.so"):
        library.write_text("no library")
    env = {**machine.env, "PYTHONPATH": f"{tmp_path}{os.pathsep}{machine.env['PYTHONPATH']}"}
    path = program(tmp_path, "masked()")
    assert "file too short" in command("run", path, status=2, env=env).stderr

    acl = script(
        tmp_path, 'extern "C" const char* aclrtGetSocName() { return "Ascend910B4"; }', "acl.cc"
    )
    (machine.cann / "lib64").mkdir()
    toolchain.run(
        [*toolchain.compiler(), "-shared", "-fPIC", acl, "-o", machine.cann / "lib64/libacl_rt.so"],
        "ACL",
    )
    try:
        assert "This chip is an Ascend910B4" in command("run", path, status=2, env=env).stderr
    finally:
        shutil.rmtree(machine.cann / "lib64")


def test_eight_ranks_share_one_build_and_keep_their_devices(tmp_path):
    machine = Machine(tmp_path)
    machine.install_adapter()
    path = program(tmp_path, "print(masked())")

    def rank(device):
        return command("run", path, env={**machine.env, "ASCEND_DEVICE_ID": device, "RANK_SIZE": 8})

    with ThreadPoolExecutor(8) as pool:
        assert [result.stdout for result in pool.map(rank, range(8))] == ["-0.0\n"] * 8
    # A witness must not wait for the other ranks.
    expected = [f"witness device={device} ranks=" for device in range(8)] * WITNESSES
    expected += [f"node device={device} ranks=8" for device in range(8)]
    assert sorted(events(machine, "configure", "witness", "node")) == sorted(
        ["configure", *expected]
    )


def test_an_op_that_was_not_chosen_reaches_cann_and_a_chosen_one_is_witnessed(machine, tmp_path):
    text = """
        import samebits
        operands = np.float32([2]), np.float32([1e-40])
        print(run(tf.math.divide_no_nan, *operands)[0], run(samebits.divide_no_nan, *operands)[0])
    """
    path = program(tmp_path, text)
    result = command("run", "--ops", "all", path, env=machine.env)
    assert (result.stdout, reported(result.stderr, HANDED)) == ("0.0 0.0\n", {"DivNoNan": 2})
    assert len(events(machine, "witness")) == 12

    # Even with a package on the search path that would claim it.
    command("package", "--ops", "all", tmp_path / "all", env=machine.env)
    env = {**machine.env, "ASCEND_CUSTOM_OPP_PATH": tmp_path / "all/packages/vendors/samebits"}
    result = command("run", path, env=env)
    assert (result.stdout, reported(result.stderr, HANDED)) == ("inf 0.0\n", {"DivNoNan": 1})
    assert len(events(machine, "witness")) == WITNESSES


def test_the_ops_cannot_change_once_the_package_is_set_up(witnessed):
    result = command(
        "run",
        "-c",
        "import samebits; samebits.enable(); samebits.enable(ops='all')",
        env=witnessed,
        status=1,
    )
    assert "Cannot change the ops" in result.stderr


def test_an_audit_of_a_ported_program_is_incomplete(machine, tmp_path):
    text = f"""
        import {NPU_INIT}
        in_session(lambda g: stock(g, g) * stock([1.0], [1.0]), np.float32([1]))  # one is folded
    """
    env = {**machine.env, "SAMEBITS_BACKEND": "sim"}
    result = command("run", "--fail-on", "any", program(tmp_path, text), env=env, status=2)
    assert "the program imports an adapter" in unwrapped(result.stderr)
