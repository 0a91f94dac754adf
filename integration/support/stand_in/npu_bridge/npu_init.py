"""Importing this patches Session. It is npu_device.compat.v1.npu_init too."""

import ctypes
import os
import types

from tensorflow.core.protobuf.config_pb2 import ConfigProto
from tensorflow.python.client import session


def _edit(config):
    optimizers = config.graph_options.rewrite_options.custom_optimizers
    if all(optimizer.name != "NpuOptimizer" for optimizer in optimizers):
        optimizers.add().name = "NpuOptimizer"
    config.allow_soft_placement = True
    return config


def npu_config_proto(config_proto=None):
    return _edit(config_proto or ConfigProto())


def _start_the_engine():
    library = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "_tf_adapter.so"))
    library.StandInOpenDevice(b"0", b"")


npu_plugin = types.SimpleNamespace(npu_resource_init=_start_the_engine)


def _patch(kind):
    construct = kind.__init__

    def patched(self, *arguments, config=None, **options):
        # As in the real one, a positional None fails, and the caller's config is edited.
        config = arguments[2] if len(arguments) > 2 else config or ConfigProto()
        construct(self, *arguments[:2], config=_edit(config), **options)

    kind.__init__ = patched


_patch(session.Session)
_patch(session.InteractiveSession)
