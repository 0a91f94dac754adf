"""Stands in for npu_device."""

from npu_device import compat
from npu_device.npu_device import global_options, open

__all__ = ["compat", "global_options", "open"]
