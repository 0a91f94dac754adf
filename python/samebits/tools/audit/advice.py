"""What a report tells the user to do about each kind of finding."""

from __future__ import annotations

from samebits.base.terms import CREATED, HIDDEN, SIGN_OF_ZERO, SUBNORMAL, TENSORFLOW, VALUE, XLA
from samebits.tools.audit import parts

_ROOT = "keep the argument of {} above 0, as by adding an epsilon"
_DIVISOR = "keep the divisor away from 0, as by adding an epsilon"
_INSIDE = "keep the argument of {} strictly between -1 and 1"
# How to keep an op from making a NaN or an infinity, once it has been seen to.
_CURES = {
    "Sqrt": _ROOT.format("sqrt"),
    "SqrtGrad": _ROOT.format("sqrt"),
    "Rsqrt": _ROOT.format("rsqrt"),
    "RsqrtGrad": _ROOT.format("rsqrt"),
    "Log": _ROOT.format("log"),
    "Log1p": "keep the argument of log1p above -1",
    "Pow": "keep the base of the power above 0, and the result in range",
    "Exp": "keep the argument of exp small enough, as by subtracting its maximum",
    "RealDiv": _DIVISOR,
    "Reciprocal": _DIVISOR,
    "ReciprocalGrad": _DIVISOR,
    "Acos": _INSIDE.format("acos"),
    "Asin": _INSIDE.format("asin"),
    "Atanh": _INSIDE.format("atanh"),
}
_TINY = "keep values above 1e-38 or at 0, as by adding an epsilon"
SUBJECTS = {TENSORFLOW: "TensorFlow's CPU", XLA: "XLA"}
# For each cause: what happens, with one of those subjects, and what to do if its inputs are finite.
CAUSES = {
    HIDDEN: (
        "{} passes a NaN on here. CANN would give a number.",
        _TINY,
    ),
    CREATED: ("{} gives a number here. CANN would give NaN or infinity.", _TINY),
    VALUE: (
        "{} and CANN would give different numbers here.",
        "keep NaN and subnormal numbers out of this op",
    ),
    SUBNORMAL: ("{} and CANN treat numbers below 1e-38 differently here.", _TINY),
}
# For a cause that has only one line in a report.
IN_SHORT = {
    HIDDEN: "Fix the NaN at its source.",
    CREATED: "Avoid tiny values.",
    VALUE: "Avoid tiny values and NaN.",
    SUBNORMAL: "This seldom needs a fix.",
    SIGN_OF_ZERO: "This seldom needs a fix.",
}
KEEP = "To get {}'s result on the 950 too, start the program there with"
# By a part of the reason why an audit is incomplete, if it switched XLA off.
WITHOUT_XLA = {
    "NaN without XLA": "XLA hides some NaNs, as in x * cast(mask): use tf.where there. If the "
    "program shows this NaN under python too, as a metric may, --accept the node.",
    " ended with ": "If the program works under python, it needs something that only XLA does.",
}


def cure(beginning: parts.Beginning) -> str | None:
    """None unless we know where it began."""
    if not beginning.made_it:
        return None
    if beginning.how not in ("", parts.MADE):
        return "clean that value, or mask it with tf.where before any use"
    op = beginning.gradient_of or beginning.op
    in_range = f"keep {beginning.what} finite"
    if beginning.is_overflow:
        in_range = "keep it in the range of float16, as with a lower loss scale"
    return _CURES.get(op) or _CURES.get(beginning.op, in_range)
