"""Audits and recordings of runs that go on and on, are killed, run out of room, or have company."""

import json
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import samebits
from samebits.tools.check import recordings
from tests.support.programs import command, script
from tests.support.screen import unwrapped

START = """
    import os, resource, signal, subprocess, sys, time
    import numpy as np
    import tensorflow as tf

    tf.compat.v1.enable_eager_execution()

    def relu6_grad(gradients):
        gradients = tf.constant(gradients, tf.float32)
        tf.raw_ops.Relu6Grad(gradients=gradients, features=tf.zeros_like(gradients))

    def wait_for_files(count):
        while sum(name.endswith(".npz") for name in os.listdir("recording")) < count:
            time.sleep(0.05)
"""


def run(folder, text, *options, name="program.py", status=0):
    program = script(folder, START + text, name)
    return command("run", *options, program, cwd=folder, status=status, timeout=300)


def recorded(folder):
    files = recordings.files(folder / "recording")
    for file in files:
        recordings.read(file)
    return [json.loads(np.load(file)["meta"].item()) for file in files]


def test_a_long_run_stays_in_bounds_and_keeps_its_late_nan(tmp_path):
    text = """
    def resident():
        return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()

    for size in range(1, 3001):
        relu6_grad(-np.ones(size))
    before = resident()
    for _ in range(30000):
        relu6_grad(-np.ones(100))
    print(resident() - before)
    late = -np.ones((1000, 1000))
    late[876, 543] = np.inf
    tf.function(lambda g, f: tf.raw_ops.Relu6Grad(gradients=g, features=f, name="late"))(
        tf.constant(late, tf.float32), tf.zeros((1000, 1000))
    )
    """
    options = ("--audit-json", "audit.json", "--record", "recording", "--record-limit", "1")
    result = run(tmp_path, text, *options)
    assert int(result.stdout) < 1 << 20

    report = samebits.load_audit(tmp_path / "audit.json")
    assert report.calls == 33001
    assert report.causes == {
        "NaN or infinity hidden": 1,
        "sign of zero": 3000 * 3001 // 2 + 30000 * 100 + 999999,
    }
    assert len(report.nodes) < 1100
    assert report.nodes[0].name.endswith("late")
    assert report.nodes[0].findings[0].first.index == "[876, 543]"
    assert len(result.stderr.splitlines()) < 200

    files = recordings.files(tmp_path / "recording")
    assert 10 < len(files) < 200
    assert sum(file.stat().st_size for file in files) <= 10**6
    assert "more were left out" in result.stderr
    start = recorded(tmp_path)[0]["start"]
    assert np.load(files[0])["x"].view(np.float32)[876 - start[0], 543 - start[1]] == np.inf


def test_a_killed_run_is_reported_and_recorded(tmp_path):
    text = """
    relu6_grad([-1.0])
    wait_for_files(1)
    relu6_grad([np.nan, 1.0])
    os.kill(os.getpid(), signal.SIGKILL)
    """
    result = run(tmp_path, text, "--audit", "--record", "recording", status=-signal.SIGKILL)
    assert "can change training" in unwrapped(result.stderr)
    reasons = [meta["reason"] for meta in recorded(tmp_path)]
    assert reasons == ["NaN or infinity hidden", "sign of zero"]


def test_failed_writes_lose_only_those_calls(tmp_path):
    text = """
    relu6_grad([-1.0])
    wait_for_files(1)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10000, resource.RLIM_INFINITY))
    relu6_grad(np.ones(5000))
    os.rename("recording", "moved")
    relu6_grad([1.0, 2.0])
    print("went on")
    """
    result = run(tmp_path, text, "--record", "recording")
    assert result.stdout == "went on\n"
    losses = re.findall(r"warning: calls not recorded: 1\. (.*)", result.stderr)
    assert len(losses) == 2
    assert "TMPDIR" in losses[0]
    assert "No such file or directory" in losses[1]
    (tmp_path / "moved").rename(tmp_path / "recording")
    assert [meta["shape"] for meta in recorded(tmp_path)] == [[1]]


def test_two_runs_of_two_workers_record_into_one_folder(tmp_path):
    text = """
    child = None if sys.argv[1:] else subprocess.Popen([sys.executable, __file__, "child"])
    for _ in range(8):
        relu6_grad([-1.0])
    sys.exit(child and child.wait())
    """

    def work(name):
        return run(tmp_path, text, "--audit", "--full", "--record", "recording", name=name)

    with ThreadPoolExecutor() as pool:
        for result in pool.map(work, ["first.py", "second.py"]):
            assert "Audit of 16 calls in 1 node, 16 elements" in result.stderr
            assert "sign of zero, in 1 node: 16 elements" in result.stderr
    assert len(recorded(tmp_path)) == 2 * len([1, 2, 4, 8, 16])
