"""`samebits check` and `bench` on the stand-in adapters."""

import json
import shutil

from integration.routes.adapter.programs import (
    needs_an_adapter,
)
from integration.support.machine import Machine
from samebits import native
from tests.support.programs import command, project_file, python

pytestmark = needs_an_adapter


RECORDING = project_file("tests/compatibility/first_release/recording")


def test_check_starts_the_engine_once_for_few_graphs_both_static_and_dynamic(witnessed, machine):
    report = json.loads(command("check", "--json", env=witnessed).stdout)
    assert (report["route"], report["backend"], report["mismatches"]) == ("adapter", "stand-in", 0)
    assert any(row["reference"].startswith("TensorFlow") for row in report["rows"])
    trace = [line.split() for line in machine.trace()]
    assert sum(line[0] == "start" for line in trace) == 1
    static, dynamic = ({line[1] for line in trace if line[0] == k} for k in ("static", "dynamic"))
    rows = len(report["rows"])
    assert len(dynamic) == rows
    assert len(static - dynamic) == rows + len(native.ops())  # with the chain of each op

    assert sum(line[0] == "image" for line in trace) >= rows

    past_l2 = 2 * 128 * 2**20 / (2 * 4)
    large = [
        (row["dtype"], row["semantics"]) for row in report["rows"] if row["elements"] > past_l2
    ]
    assert large == len(native.ops()) * [("float32", "tensorflow")]


def test_check_cannot_tell_for_an_op_that_cann_could_not_build(tmp_path):
    machine = Machine(tmp_path)
    machine.install_adapter()
    env = {**machine.env, "STAND_IN_FAULT": "compiler SamebitsDivNoNan"}
    result = command("check", "--json", "--ops", "ReluGrad,DivNoNan", env=env, status=2)
    report = json.loads(result.stdout)
    assert (report["ok"], list(report["not_examined"])) == (False, ["DivNoNan"])
    assert {row["op"] for row in report["rows"]} == {"ReluGrad"}


def test_a_recording_replays(witnessed):
    report = json.loads(command("check", "--json", RECORDING, env=witnessed).stdout)
    assert (report["route"], report["ok"]) == ("adapter", True)


def test_check_does_not_fall_back_to_the_host(witnessed):
    result = command("check", status=2, env={**witnessed, "STAND_IN_FAULT": "adapter"})
    assert "ran on the host" in result.stderr


def test_built_in_kernels_are_found_to_follow_the_cann_rules(witnessed):
    report = json.loads(command("check", "--built-in", "--json", env=witnessed).stdout)
    assert report["ok"]
    assert (
        report["follows"]["Relu6Grad float32"] == report["follows"]["MulNoNan float32"] == ["cann"]
    )
    assert report["follows"]["MulNoNan float16"] == ["tensorflow", "cann"]  # They agree there.
    assert "MulNoNan int32" in report["not_examined"]
    kinds = {f"{op.name} {dtype}" for op in native.ops().values() for dtype in op.dtypes}
    assert {*report["follows"], *report["not_examined"]} == kinds


def test_built_in_kernels_with_other_rules_are_found_out_on_a_recording(witnessed):
    env = {**witnessed, "STAND_IN_FAULT": "built-in rules"}
    output = command("check", "--built-in", RECORDING, env=env, status=1).stdout
    assert "Relu6Grad float32 follows: tensorflow\n" in output
    assert "DO NOT follow the cann rules" in output.splitlines()[-1]


def test_the_host_is_not_taken_for_a_built_in_kernel(witnessed):
    env = {**witnessed, "STAND_IN_FAULT": "adapter"}
    output = command("check", "--built-in", RECORDING, env=env, status=2).stdout
    assert "Relu6Grad float32 was not examined: Relu6Grad ran on the host" in output
    assert output.splitlines()[-1].startswith("Could not tell")


def test_our_package_is_not_taken_for_a_built_in_kernel(witnessed, tmp_path):
    disguised = shutil.copytree(witnessed["ASCEND_CUSTOM_OPP_PATH"], tmp_path / "other")
    (disguised / "samebits.key").unlink()
    env = {**witnessed, "ASCEND_CUSTOM_OPP_PATH": disguised}
    output = command("check", "--built-in", RECORDING, env=env, status=2).stdout
    assert "A samebits package took Relu6Grad from CANN" in output


def test_bench_times_canns_kernels_and_not_ours(witnessed, machine):
    code = """if True:
        import os
        from samebits.tools.bench import suite
        from samebits.base import settings
        from samebits.tools.bench import measure
        from samebits.base import child

        def nodes_run_by(call):
            open(os.environ["STAND_IN_TRACE"], "w").close()
            call()
            return open(os.environ["STAND_IN_TRACE"]).read().count("node ")

        # In this process, on a clock that ticks once for each node that the engine takes.
        child.ask = lambda what, function, *arguments: function(*arguments)
        measure.interleaved = lambda calls: [nodes_run_by(call) for call in calls]
        shapes = [((300, 1), (300,)), ((300, 300), (300,))]
        cases = [suite.BenchCase("", "MulNoNan", "float32", x, y) for x, y in shapes]
        print(measure.of_cann(settings.read(), cases))
    """
    assert python("-c", code, env=witnessed).stdout == "[None, 1.0]\n"
    on_host = python("-c", code, env={**witnessed, "STAND_IN_FAULT": "adapter"}, status=1)
    assert "ran on the host" in on_host.stderr
