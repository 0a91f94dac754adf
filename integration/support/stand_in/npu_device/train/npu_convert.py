"""As in the real one, it swaps dropout for an op that only the adapter has."""

import tensorflow as tf
from npu_device import _npu_device_backends


def npu_convert_api():
    def dropout(x, *arguments, **options):
        return _npu_device_backends.ops.drop_out_do_mask(x)

    tf.nn.dropout = tf.compat.v2.nn.dropout = dropout
