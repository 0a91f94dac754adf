"""The two rule sets."""

# In the order of the C interface.
RULE_SETS = ("tensorflow", "cann")
OWNERS = {"tensorflow": "TensorFlow's", "cann": "CANN's"}


def validated(semantics: str) -> str:
    if not isinstance(semantics, str) or semantics not in RULE_SETS:
        raise ValueError(
            f"Unknown semantics {semantics!r}. Use 'tensorflow' for the bits of TensorFlow's CPU, "
            "or 'cann' for the vendor's operator specification."
        )
    return semantics
