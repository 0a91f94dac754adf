import os

import tensorflow as tf


def load_sessions_library():
    tf.load_op_library(os.path.join(os.path.dirname(__file__), "v1", "_tf_adapter.so"))


def enable_v1():
    tf.compat.v1.disable_v2_behavior()
    load_sessions_library()
