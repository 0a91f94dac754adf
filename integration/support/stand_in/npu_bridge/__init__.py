"""Stands in for npu_bridge. Importing it loads the library, and patches nothing."""

import os

import tensorflow as tf

try:
    handle = tf.load_op_library(os.path.join(os.path.dirname(__file__), "_tf_adapter.so"))
except tf.errors.OpError as error:
    # As in the real one, the cause is only printed, and the import fails for the lack of a name.
    print(error)
    raise ImportError("cannot import name 'npu_bridge_handle'") from None
