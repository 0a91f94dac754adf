"""A user's program. It saves each call's inputs and result, for audit_test.py to judge."""

import os
import pickle
import sys

import numpy as np
import tensorflow as tf

from samebits import native
from samebits.base.bits import FORMATS
from samebits.tools.check import cases
from tests.support.functions import OURS

PATH_LIKE_NAME = "a/../../b.c"
# Most need several pieces, cut along different axes.
BROADCASTS = [
    ((70001,), (70001,)),
    ((3, 1), (1, 40001)),
    ((50, 1, 37), (1, 60, 37)),
    ((2, 3, 700, 30), (3, 1, 30)),
    ((), (33000,)),
    ((0, 3), (1, 3)),
]
OTHERS = [((5, 3, 9001), (5, 3, 9001)), ((40000,), (1,)), ((), (1,)), ((7,), (7,))]

tf.compat.v1.enable_eager_execution()
random = np.random.RandomState(0)
calls = []
for op, spec in native.ops().items():
    for dtype in spec.dtypes:
        form, numpy_type = FORMATS[dtype], tf.as_dtype(dtype).as_numpy_dtype
        for pair in BROADCASTS if spec.broadcasts else OTHERS:
            x, y = (cases.mixed_values(random, shape, form) for shape in pair)
            if x.size > 40000:  # so that the first example is not in the first piece
                x.reshape(-1)[:35000] = y.reshape(-1)[:35000] = form.encode(1)
            operands = (tf.convert_to_tensor(bits.view(numpy_type)) for bits in (x, y))
            result = np.asarray(OURS[op](*operands).numpy(), numpy_type)
            calls.append((op, dtype, x, y, result.view(form.bits)))
with open(sys.argv[1], "wb") as file:
    pickle.dump(calls, file)


@tf.function
def slope(x):
    with tf.name_scope("head"):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.sqrt(tf.nn.relu6(x))
        return tape.gradient(y, x)


@tf.function
def masked(x, y):
    # The sum is a temporary, so the kernel writes its result over it.
    return tf.raw_ops.MulNoNan(x=x + x, y=y, name=PATH_LIKE_NAME)


os.chdir("/")
for value in (1.0, 2.0, 4.0, 1.0, -1.0, 1.0):
    print(slope(tf.constant([[1.0, 4.0, value]])).numpy()[0, 2])
print(masked(tf.constant([1e30, 1.0]), tf.constant([1e-40, 3.0])).numpy().tolist())

if os.fork() == 0:
    tf.raw_ops.Relu6Grad(gradients=tf.constant([-1.0] * 11), features=tf.constant([7.0] * 11))
    os._exit(0)
os.wait()
try:
    os.wait()
except ChildProcessError:
    print("no other child")
sys.exit(7)
