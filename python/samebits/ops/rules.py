"""Each rule set of any op in NumPy, and the steps from which each op's module states them.

They are the reference wherever TensorFlow has no kernel to compare with, so this shares nothing
with our kernels. docs/reference/rules.md says the same in words.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from samebits import native, ops
from samebits.base.bits import Array, Format

__all__ = ["Arithmetic", "Array", "apply", "broadcastable", "evaluate"]

# x86 flushes a result that is still below 2^-126 after rounding to 24 bits.
FLUSHED_BELOW = 2.0**-126 * (1 - 2.0**-25)


class Arithmetic(NamedTuple):
    form: Format
    semantics: str
    # With these three defaults, it is the rule itself. Other values describe a known departure of
    # TensorFlow or CANN from the rule.
    flushed_below: float = FLUSHED_BELOW
    reads_subnormals: bool = False
    quotient_error: int = 0  # in float32's last places

    @property
    def flushes(self) -> bool:
        return self.semantics != "cann" and self.form.name in ("float32", "bfloat16")

    def read(self, bits: Array) -> Array:
        """The numbers, as this rule set sees them."""
        form = self.form
        if self.flushes and not self.reads_subnormals:
            bits = np.where(form.is_subnormal(bits), bits & form.bits(form.sign), bits)
        return form.decode(bits)

    def multiply(self, a: Array, b: Array) -> Array:
        """From numbers to the bits of their product."""
        if not self.flushes:
            return self.form.encode(a * b)
        exact = a.astype(np.float64) * b.astype(np.float64)
        return self.form.encode(
            np.where(abs(exact) < self.flushed_below, np.copysign(0.0, exact), exact)
        )

    def divide(self, a: Array, b: Array) -> Array:
        """From numbers to the bits of their quotient. Every type divides in float32."""
        fraction, exponent = np.frexp(a.astype(np.float64) / b.astype(np.float64))
        rounded = np.asarray(fraction, np.float32)  # to 24 bits, whatever the exponent
        off = (rounded.view(np.int32) + np.int32(self.quotient_error)).view(np.float32)
        rounded = np.where(np.isfinite(rounded) & (rounded != 0), off, rounded)
        quotient = np.ldexp(rounded.astype(np.float64), exponent)
        is_flushed = self.flushes & (abs(quotient) < 2.0**-126)
        return self.form.encode(np.where(is_flushed, np.copysign(0.0, quotient), quotient))

    def zero_unless(self, condition: Array, bits: Array) -> Array:
        """The bits where the condition holds, and +0 elsewhere."""
        return np.where(condition, bits, self.form.bits(0))


def broadcastable(op: native.Op, y: Array) -> Array:
    """The second input in NumPy's terms. An op that does not broadcast takes [1] for a scalar."""
    return y if op.broadcasts or y.size != 1 else y.reshape(())


def apply(op: str, x: Array, y: Array, form: Format, semantics: str) -> Array:
    """From the bits of the inputs to those of the result."""
    return evaluate(op, x, y, Arithmetic(form, semantics))


def evaluate(op: str, x: Array, y: Array, arithmetic: Arithmetic) -> Array:
    y = broadcastable(native.ops()[op], y)
    with np.errstate(all="ignore"):
        return np.asarray(ops.module_of(op).rules(arithmetic, x, y))
