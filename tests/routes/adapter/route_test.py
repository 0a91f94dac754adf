"""The parts of the adapter route that need no TensorFlow. The rest is in integration."""

import pytest

from samebits import routes
from samebits.base import events, settings
from samebits.routes.adapter.node_log import NodeLog, Placed
from tests.support.counts import reported
from tests.support.programs import command, script


@pytest.fixture(params=["npu_bridge", "npu_device"])
def adapter(request, tmp_path, monkeypatch):
    folder = tmp_path / request.param
    folder.mkdir()
    (folder / "__init__.py").write_text("raise SystemExit('choosing a route must not import me')")
    monkeypatch.syspath_prepend(tmp_path)
    return folder


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ("", "adapter"),
        ("auto", "adapter"),
        ("npu", "adapter"),
        ("sim", "simulator"),
        ("sim-checked", "simulator"),
    ],
)
def test_an_adapter_is_used_unless_the_simulator_is_asked_for(
    adapter, monkeypatch, wanted, expected
):
    monkeypatch.setenv("SAMEBITS_BACKEND", wanted)
    assert routes.choose(settings.read()).name == expected


def test_an_adapter_without_cann_stops_the_run(adapter, tmp_path):
    env = {"ASCEND_HOME_PATH": None, "SAMEBITS_BACKEND": None}
    result = command("run", script(tmp_path, "print('started')"), status=2, env=env, cwd=tmp_path)
    assert "CANN was not found" in result.stderr
    assert not result.stdout


def test_the_report_counts_each_node_once_and_keeps_names_as_text(tmp_path):
    events.Log.create(tmp_path)
    placed = [("ours", "Relu6Grad", node) for node in "aab"] + [("builtin", "MulNoNan", "wide")]
    placed += [("host", "MulNoNan", node) for node in ["\x1b[2J", *(f"n{n}" for n in range(6))]]
    for fields in placed:
        events.append(tmp_path, Placed(*fields))
    with open(tmp_path / "events", "ab") as log:
        log.write(b'\0Placed\t["ours", "Rel')
    handed, left, host, builtin = NodeLog(str(tmp_path)).placement().lines()
    assert reported(handed, "nodes handed to our kernels") == {"Relu6Grad": 2}
    assert reported(left, "nodes left on the host") == {"MulNoNan": 7}
    assert r"NPU: \x1b[2J, n0, n1, n2, n3 and 2 more." in host
    assert builtin.endswith("CANN's own op: wide")


def test_an_empty_log_says_that_nothing_ran(tmp_path):
    assert (
        "no node reached our kernels" in NodeLog(str(tmp_path / "missing")).placement().lines()[-1]
    )
