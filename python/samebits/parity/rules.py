"""Both rule sets, stated in NumPy on raw bits. docs/rules.md says the same in words.

This is the reference wherever TensorFlow has no kernel to compare with, so it shares nothing with
ours.
"""

from __future__ import annotations

import numpy as np

from samebits.parity.formats import Array, Format

# x86 flushes a result that is still below 2^-126 after rounding to 24 bits.
FLUSHED_BELOW = 2.0**-126 * (1 - 2.0**-25)


def _flushes(form: Format, semantics: str) -> bool:
    return semantics == "tensorflow" and form.name in ("float32", "bfloat16")


def read(bits: Array, form: Format, semantics: str) -> Array:
    """The numbers as that rule set sees them."""
    if _flushes(form, semantics):
        bits = np.where(form.is_subnormal(bits), bits & form.bits(form.sign), bits)
    return form.decode(bits)


def multiply(a: Array, b: Array, form: Format, semantics: str) -> Array:
    if not _flushes(form, semantics):
        return form.encode(a * b)
    exact = a.astype(np.float64) * b.astype(np.float64)
    return form.encode(np.where(np.abs(exact) < FLUSHED_BELOW, np.copysign(0.0, exact), exact))


def _mul_no_nan(x: Array, y: Array, form: Format, semantics: str) -> Array:
    a, b = read(x, form, semantics), read(y, form, semantics)
    return np.where(b == 0, form.bits(0), multiply(a, b, form, semantics))


def _relu6_grad(gradients: Array, features: Array, form: Format, semantics: str) -> Array:
    f = read(features, form, semantics)
    inside = np.asarray((f > 0) & (f < 6)).reshape(() if f.size == 1 else f.shape)
    if semantics == "cann":
        return np.where(inside, gradients, form.bits(0))
    return multiply(read(gradients, form, semantics), inside.astype(np.float32), form, semantics)


RULES = {"MulNoNan": _mul_no_nan, "Relu6Grad": _relu6_grad}


def apply(op: str, x: Array, y: Array, form: Format, semantics: str) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(RULES[op](x, y, form, semantics))
