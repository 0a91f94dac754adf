"""Importing this gives a TensorFlow that runs eagerly on the simulator, whatever its version."""

import os

os.environ["SAMEBITS_BACKEND"] = "sim"

import tensorflow as tf

IS_TF1 = tf.__version__.startswith("1.")
if IS_TF1:
    tf.compat.v1.enable_v2_behavior()
