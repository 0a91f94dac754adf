"""The third release ran this to make the audit and the recording beside it."""

import numpy as np
import tensorflow as tf

tf.compat.v1.enable_eager_execution()


@tf.function
def slope(x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        hidden = tf.nn.relu6(x)
        y = tf.sqrt(hidden)
    return tape.gradient(y, x)


slope(tf.constant([4.0, -1.0]))
tf.math.xlogy([1.0, 0.0], [2.0, np.nan])
