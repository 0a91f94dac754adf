"""The fixed names that reports and stored files use. Each list is in the order of the C++."""

from __future__ import annotations

DTYPES = ("float32", "float16", "bfloat16", "int32")
BACKENDS = ("sim", "sim-checked", "npu")

TENSORFLOW, CANN, XLA = RULE_SETS = ("tensorflow", "cann", "xla")
OWNERS = {TENSORFLOW: "TensorFlow's", CANN: "CANN's", XLA: "XLA's"}
# In place of a rule set: each node keeps the rules that it has without samebits, which are XLA's
# where XLA would compile it, and else TensorFlow's.
OWN_RULES = ""

# Why two results differ in an element, gravest first. See docs/how-to/act-on-a-verdict.md.
HIDDEN, CREATED, VALUE, SUBNORMAL, SIGN_OF_ZERO = CAUSES = (
    "NaN or infinity hidden",
    "NaN or infinity created",
    "value changed",
    "subnormal value changed",
    "sign of zero",
)


def validated(semantics: str) -> str:
    if not isinstance(semantics, str) or semantics not in RULE_SETS:
        raise ValueError(
            f"Unknown semantics {semantics!r}. Use 'tensorflow' for the bits of TensorFlow's CPU, "
            "'xla' for those of jit_compile=True, or 'cann' for CANN's."
        )
    return semantics


def beside(expected: str) -> list[str]:
    """The rule sets that a result from a 950 is held against, if that one is expected."""
    return [rules for rules in RULE_SETS if rules in (TENSORFLOW, CANN, expected)]
