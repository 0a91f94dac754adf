"""The device's way into the graph engine."""

import ctypes
import os

import tensorflow as tf

_PATH = os.path.join(os.path.dirname(__file__), "_npu_ops.so")
ops = tf.load_op_library(_PATH)
engine = ctypes.CDLL(_PATH)


def Open(context_handle, name, device_id, options, device_options):
    if options["graph_compiler_cache_dir"]:
        with open(os.environ["STAND_IN_TRACE"], "a") as trace:
            print("cache", options["graph_compiler_cache_dir"], file=trace)
    engine.StandInOpenDevice(str(device_id).encode(), (options["precision_mode"] or "").encode())
