"""The kernel library on NumPy arrays of bits, with no TensorFlow between."""

import ctypes

import numpy as np

from samebits import native
from samebits.base.terms import BACKENDS
from samebits.native import structs


def run(op, form, semantics, x, y, backend="sim", chip=(0, 0, 0), function=None):
    """`chip` is (bytes of unified buffer, bytes of L2, cores). Raises SamebitsError."""
    x, y = x.copy(), y.copy()
    call = native.describe_call(op, form.name, semantics, x.shape, y.shape)
    output = np.full(native.output_shape(op, x.shape, y.shape), 0xA5A5, form.bits)
    call.inputs[0].data, call.inputs[1].data = x.ctypes.data, y.ctypes.data
    call.output, call.chip = output.ctypes.data, structs.Chip(*chip)
    call.backend = BACKENDS.index(backend)
    native.invoke(function or native.library().samebits_run, ctypes.byref(call))
    return output
