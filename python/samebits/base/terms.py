"""The fixed names that reports and stored files use. Each list is in the order of the C++."""

DTYPES = ("float32", "float16", "bfloat16", "int32")
BACKENDS = ("sim", "sim-checked", "npu")

TENSORFLOW, CANN = RULE_SETS = ("tensorflow", "cann")
OWNERS = {TENSORFLOW: "TensorFlow's", CANN: "CANN's"}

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
            "or 'cann' for the vendor's operator specification."
        )
    return semantics
