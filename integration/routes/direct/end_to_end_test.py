"""The direct route as a user meets it, with stand-ins for ACL and bisheng. No NPU takes part."""

import json
import os

import pytest

from integration.routes.direct.stand_in import toolkit
from samebits import native
from samebits.native import libraries
from tests.support.programs import ONLY_A_CPU, command, environment, python, script


@pytest.fixture(scope="module")
def cann(tmp_path_factory):
    import tensorflow as tf

    cache = tmp_path_factory.mktemp("cache")
    for library in (libraries.kernel_library(), libraries.glue_library(tf)):
        if library.parent != libraries.PREBUILT:  # outside Bazel, where they are in another cache
            (cache / library.parent.name).symlink_to(library.parent)
    variables = toolkit.create(tmp_path_factory.mktemp("cann with spaces"))
    variables.update(SAMEBITS_BACKEND="npu", SAMEBITS_CACHE=cache)
    first_use = python("-c", "from samebits import direct; direct.attach()", env=variables)
    assert "building the kernels for the NPU" in first_use.stderr
    return variables


def test_check_passes_and_names_what_ran(cann):
    result = command("check", "--json", env=cann)
    report = json.loads(result.stdout)
    past_l2 = 2 * 128 * 2**20 / (2 * 4)
    assert {row["op"] for row in report["rows"] if row["elements"] > past_l2} == set(native.ops())
    assert report["mismatches"] == 0
    assert (report["route"], report["backend"]) == ("direct", "stand-in")
    assert toolkit.SOC_NAME in report["chip"]
    assert "building" not in result.stderr


@pytest.mark.parametrize("backend", [None, "auto"])
def test_check_does_not_pass_on_the_simulator_beside_a_chip_unless_asked_to(cann, backend):
    result = command("check", env={**cann, "SAMEBITS_BACKEND": backend}, status=2)
    assert "has an NPU but no adapter" in result.stderr
    assert "Same bits" not in result.stdout


def test_check_takes_the_simulator_beside_a_chip_if_asked_to(cann):
    result = command("check", "--ops", "Relu6Grad", env={**cann, "SAMEBITS_BACKEND": "sim"})
    assert "route simulator" in result.stdout


def test_an_unmodified_program_runs_on_many_threads_and_leaves_acl(cann, tmp_path):
    # The stand-in aborts a process that ends with ACL open, or a child that touches it.
    program = script(
        tmp_path,
        """
        import os
        from concurrent.futures import ThreadPoolExecutor
        import tensorflow as tf

        with tf.Graph().as_default():
            x = tf.compat.v1.placeholder(tf.float32, [None])
            z = tf.raw_ops.MulNoNan(x=x, y=x + 1)
            with tf.compat.v1.Session() as session, ThreadPoolExecutor(8) as pool:
                results = pool.map(lambda n: session.run(z, {x: [n] * 999}), range(40))
                print(all((r == n * (n + 1)).all() for n, r in enumerate(results)), flush=True)

        if os.fork() == 0:
            from samebits import SamebitsError, direct
            try:
                direct.chip()
            except SamebitsError as error:
                print(error, flush=True)
            os._exit(0)
        print(os.wait()[1])
        """,
    )
    result = command("run", program, env={**cann, "ASCEND_DEVICE_ID": 1})
    right, refusal, child_status = result.stdout.splitlines()
    assert (right, child_status) == ("True", "0")
    assert "'spawn'" in refusal
    assert f"route direct, backend stand-in on {toolkit.SOC_NAME}, device 1" in result.stderr
    assert "MulNoNan 40" in result.stderr


def test_a_failure_is_a_tensorflow_error_and_the_next_call_works(cann):
    program = """if True:
        import os, samebits, tensorflow as tf
        tf.compat.v1.enable_eager_execution()
        os.environ["ASCEND_DEVICE_ID"] = "7"
        try:
            samebits.multiply_no_nan(2.0, 3.0)
        except tf.errors.FailedPreconditionError as error:
            print(error.message)
        del os.environ["ASCEND_DEVICE_ID"]
        print(samebits.multiply_no_nan(2.0, 3.0).numpy())
    """
    output = python("-c", program, env=cann).stdout
    assert "no NPU number 7" in output
    assert output.endswith("6.0\n")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"STAND_IN_SOC": "Ascend910B3"}, "is an Ascend910B3"),
        ({"STAND_IN_SOC": "crash"}, "Opening the NPU ended with SIGSEGV"),
        ({"ASCEND_DEVICE_ID": 2}, "no NPU number 2"),
    ],
)
def test_run_stops_before_the_program_starts(cann, tmp_path, changes, words):
    result = command("run", script(tmp_path, "print('began')"), env={**cann, **changes}, status=2)
    assert words in result.stderr
    assert result.stdout == ""


def test_timing_and_the_chip(cann):
    program = """if True:
        import json
        from samebits import SamebitsError, direct
        seconds = direct.time_on_device("MulNoNan", "bfloat16", "cann", (9, 70), (70,), 3)
        try:
            direct.time_on_device("MulNoNan", "float32", "cann", (2**20, 1), (2**20,), 1)
        except SamebitsError as error:
            print(json.dumps([direct.chip(), seconds, str(error)]))
    """
    chip, seconds, error = json.loads(python("-c", program, env=cann).stdout)
    assert chip == [toolkit.SOC_NAME, 56, 221184, 112 << 20, 0]
    assert seconds == [0.00025] * 3  # by the stand-in's clock
    assert "out of memory" in error
    assert "CANN says: [stand-in text for aclrtMalloc]" in error


@pytest.fixture
def quick_doctor(cann, tmp_path):
    script(tmp_path, f'__version__ = "2.22.0"{ONLY_A_CPU}', "tensorflow.py")  # saves the import
    path = f"{tmp_path}{os.pathsep}{environment()['PYTHONPATH']}"
    env = {**cann, "PYTHONPATH": path}
    return lambda status, **changes: command("doctor", env={**env, **changes}, status=status).stdout


def test_the_doctor_finds_cann_and_the_chip(quick_doctor):
    report = quick_doctor(0)
    assert "9.1.0-stand-in" in report
    assert f"2 x {toolkit.SOC_NAME}" in report
    assert "a trial kernel ran; 56 vector cores" in report


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"STAND_IN_SOC": "Ascend910B3"}, "Ascend910B3, but"),
        ({"STAND_IN_SOC": "crash"}, "Asking ACL for the NPUs ended with SIGSEGV"),
        ({"ASCEND_DEVICE_ID": "0,1"}, "none is number '0,1'"),
    ],
)
def test_the_doctor_explains_a_chip_that_cannot_be_used(quick_doctor, changes, words):
    report = quick_doctor(1, **changes)
    assert words in report
    assert report.endswith("in this order: chip, route.\n")


def test_without_the_library_path_the_error_names_set_env(cann):
    program = "from samebits import direct; direct.attach()"
    error = python("-c", program, env={**cann, "LD_LIBRARY_PATH": None}, status=1).stderr
    assert "libacl_rt.so" in error
    assert "set_env.sh" in error


def test_bench_times_on_the_device_beside_the_model(cann):
    result = command("bench", "--op", "Relu6Grad", "--shapes", "1000", "--json", env=cann)
    report = json.loads(result.stdout)
    assert (report["route"], report["backend"]) == ("direct", "stand-in")
    assert "device events" in report["measured"]
    assert len(report["results"]) == 3
    for row in report["results"]:
        assert min(row[f"{name}_seconds"] for name in ("ours", "hinted", "unhinted")) > 0
        assert row["modelled_seconds"] > row["limit_seconds"] > 0
        assert row["theirs_seconds"] is None
