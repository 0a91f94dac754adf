"""The second release ran this to make the audit and the recording beside it."""

import numpy as np
import tensorflow as tf

tf.compat.v1.enable_eager_execution()


@tf.function
def head(x, y):
    return tf.sign(tf.raw_ops.DivNoNan(x=x, y=y, name="mean"))


head(tf.constant([[2.0], [3.0]]), tf.constant([1e-40, 0, 4]))
tf.raw_ops.ReluGrad(gradients=np.float16([2, -1]), features=np.float16([np.nan, 1]))
tf.raw_ops.Relu6Grad(gradients=[np.inf, -1], features=[-1.0, 7])
tf.raw_ops.MulNoNan(x=np.ones(2), y=np.ones(2))
