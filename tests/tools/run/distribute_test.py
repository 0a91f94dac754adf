"""tf.distribute, with the same weights as on TensorFlow's kernels."""

import json
import shutil
import socket
import subprocess
import sys

import pytest

from tests.support.counts import all_reported, reported
from tests.support.programs import environment, script
from tests.support.versions import IS_TF1

pytestmark = pytest.mark.skipif(IS_TF1, reason="the loop uses strategy.run")

TRAIN = """
import sys
import numpy as np
import tensorflow as tf

if sys.argv[1] == "mirrored":
    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
else:
    strategy = tf.distribute.MultiWorkerMirroredStrategy()
assert strategy.num_replicas_in_sync == 2
data = tf.constant(np.random.RandomState(0).normal(0, 2, (2, 50, 8)), tf.float32)
with strategy.scope():
    weights = tf.Variable(np.eye(8, dtype=np.float32), aggregation=tf.VariableAggregation.MEAN)

def step():
    x = tf.gather(data, tf.distribute.get_replica_context().replica_id_in_sync_group)
    with tf.GradientTape() as tape:
        mask = tf.nn.relu(x[:, :1])
        loss = tf.nn.l2_loss(tf.math.multiply_no_nan(tf.nn.relu6(x @ weights), mask))
    weights.assign_sub(0.001 * tape.gradient(loss, weights))

train = tf.function(lambda: strategy.run(step))
for _ in range(3):
    train()
print(weights.numpy().tobytes().hex())
"""

# Starts the workers together, and prints what each of them printed.
WORKERS = """
import json, os, subprocess, sys
ports, command = json.loads(sys.argv[1]), sys.argv[2:]
cluster = {"worker": [f"127.0.0.1:{port}" for port in ports]}
workers = []
for i in range(len(ports)):
    config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": i}})
    env = {**os.environ, "TF_CONFIG": config}
    workers.append(subprocess.Popen(command, env=env, stdout=subprocess.PIPE))
try:
    print(*(worker.communicate(timeout=240)[0].decode() for worker in workers), end="", sep="")
finally:
    for worker in workers:
        worker.kill()
"""


def run(*words):
    env = environment(SAMEBITS_BACKEND="sim", no_proxy="127.0.0.1")
    return subprocess.run(list(map(str, words)), env=env, capture_output=True, text=True)


def private_network():
    """Workers listen on every interface, so they get a namespace with only loopback if possible."""
    prefix = [
        "unshare",
        "--net",
        "--map-root-user",
        "sh",
        "-c",
        'ip link set lo up && exec "$@"',
        "sh",
    ]
    return prefix if shutil.which("unshare") and run(*prefix, "true").returncode == 0 else []


def free_ports():
    with socket.socket() as first, socket.socket() as second:
        for listener in (first, second):
            listener.bind(("127.0.0.1", 0))
        return [first.getsockname()[1], second.getsockname()[1]]


def test_mirrored_and_two_workers(tmp_path):
    train = script(tmp_path, TRAIN)
    samebits_run = [sys.executable, "-m", "samebits", "run", train]
    stock = run(sys.executable, train, "mirrored")
    assert len(stock.stdout) == 8 * 8 * 8 + 1, stock.stderr

    mirrored = run(*samebits_run, "mirrored")
    assert mirrored.stdout == stock.stdout, mirrored.stderr
    assert reported(mirrored.stderr) == {"MulNoNan": 12, "Relu6Grad": 6}

    ports = json.dumps(free_ports())
    workers = run(
        *private_network(), sys.executable, "-c", WORKERS, ports, *samebits_run, "workers"
    )
    assert workers.stdout == 2 * stock.stdout, workers.stderr
    assert all_reported(workers.stderr) == 2 * [{"MulNoNan": 6, "Relu6Grad": 3}]
