"""As in the real one, it registers a gradient that an open device has registered already."""

import tensorflow as tf

from npu_device.compat import load_sessions_library

load_sessions_library()
tf.RegisterGradient("DropOutDoMask")(lambda node, upstream: None)
