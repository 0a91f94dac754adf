"""Importing this gives a TensorFlow that runs eagerly on the simulator, whatever its version."""

import os

os.environ["SAMEBITS_BACKEND"] = "sim"

import tensorflow as tf

from tests.support.versions import IS_TF1

if IS_TF1:
    tf.compat.v1.enable_v2_behavior()
