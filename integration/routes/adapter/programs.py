"""Programs for the stand-in adapters: npu_bridge on TensorFlow 1.15, npu_device on 2.6.5."""

import textwrap

import pytest

from integration.support.machine import Machine
from samebits import native
from samebits.base.settings import Settings
from samebits.base.terms import RULE_SETS
from samebits.tf import installed
from tests.support.programs import command, script
from tests.support.versions import IS_TF1

needs_an_adapter = pytest.mark.skipif(
    not installed.version().startswith(("1.15.", "2.6.")), reason="No adapter fits this TensorFlow."
)
ON_BRIDGE = IS_TF1
NPU_INIT = "npu_bridge.npu_init" if ON_BRIDGE else "npu_device.compat.v1.npu_init"
on_bridge = pytest.mark.skipif(not ON_BRIDGE, reason="This is about npu_bridge.")
on_device = pytest.mark.skipif(ON_BRIDGE, reason="This is about npu_device.")
HANDED, ON_HOST = "nodes handed to our kernels", "nodes left on the host"
WITNESSES = len(RULE_SETS) * len(native.default_ops())

# run(f, x, y) as a program for this TensorFlow would, and the bits of a masked gradient.
PRELUDE = """
import numpy as np
import tensorflow as tf
v1 = tf.compat.v1

def in_session(f, *arrays, make_session=lambda: v1.Session()):
    with tf.Graph().as_default():
        feeds = [v1.placeholder(array.dtype) for array in arrays]
        with make_session() as session:
            return session.run(f(*feeds), dict(zip(feeds, arrays)))

def run(f, *arrays):
    if tf.executing_eagerly():
        return tf.function(f, autograph=False)(*map(tf.constant, arrays)).numpy()
    return in_session(f, *arrays)

def stock(gradients, features):
    return tf.raw_ops.Relu6Grad(gradients=gradients, features=features)

def masked(f=stock, run=run, **options):
    return str(run(f, np.float32([-1]), np.float32([7]), **options)[0])
"""


def events(machine, *kinds):
    """The lines of those kinds that the engine has traced since the last call."""
    return [line for line in machine.trace() if line.split()[0] in kinds]


def program(folder, text, first=""):
    return script(folder, first + PRELUDE + textwrap.dedent(text))


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("machine"))
    machine.install_adapter()
    command("package", machine.folder / "built", env=machine.env)
    return machine


@pytest.fixture
def machine(shared):
    shared.trace()
    return shared


@pytest.fixture
def witnessed(machine):
    """As in a child of a process that heard the witnesses, which saves an import of TensorFlow."""
    package = machine.folder / "built/packages/vendors/samebits"
    return {
        **machine.env,
        "ASCEND_CUSTOM_OPP_PATH": package,
        **Settings(witnessed=f"{package} 0").as_environment(),
    }
