"""Bit-for-bit comparison, with a message that ends the search."""

from __future__ import annotations

from typing import Mapping, NamedTuple, Sequence

import numpy as np

from samebits.parity.formats import Array, Format, bits_of

EXAMPLES = 5


class Difference(NamedTuple):
    elements: int  # that differ
    causes: dict[str, int]
    message: str


def differing(actual: Array, expected: Array, form: Format) -> Array:
    """Flat indices where the bits differ. Any NaN equals any NaN, and that is the one exception."""
    actual, expected = actual.reshape(-1), expected.reshape(-1)
    places = np.flatnonzero(actual != expected)
    return places[~(form.is_nan(actual[places]) & form.is_nan(expected[places]))]


def likely_causes(actual: Array, expected: Array, inputs: Sequence[Array], form: Format) -> Array:
    """A name for each pair of elements that differ."""
    if not form.is_float:
        return np.full(actual.shape, "value")
    smaller = np.minimum(form.magnitude(actual), form.magnitude(expected))
    larger = np.maximum(form.magnitude(actual), form.magnitude(expected))
    # A flush makes a zero of something no larger than the smallest normal number.
    flushed = (smaller == 0) & (larger <= form.bits(form.min_normal))
    for operand in inputs:
        flushed |= form.is_subnormal(operand)
    tests = {
        "sign of zero": larger == 0,
        "NaN": larger > form.bits(form.infinity),
        "subnormal": flushed,
        "rounding": np.maximum(actual, expected) - np.minimum(actual, expected) == 1,
        "infinity": larger == form.bits(form.infinity),
    }
    return np.select(list(tests.values()), list(tests), "value")


def compare(
    actual: Array, expected: Array, form: Format, inputs: Mapping[str, Array] | None = None
) -> Difference | None:
    """Takes bits of one shape; the named `inputs` broadcast to it. None means the same."""
    places = differing(actual, expected, form)
    if places.size == 0:
        return None
    shape = actual.shape
    got, wanted = actual.reshape(-1)[places], expected.reshape(-1)[places]
    operands = {
        name: np.broadcast_to(bits.reshape(()) if bits.size == 1 else bits, shape).flat[places]
        for name, bits in (inputs or {}).items()
    }
    causes = likely_causes(got, wanted, list(operands.values()), form)
    names, firsts, counts = np.unique(causes, return_index=True, return_counts=True)
    by_cause = {str(names[i]): int(counts[i]) for i in np.argsort(-counts, kind="stable")}
    lines = [
        f"{places.size:,} of {actual.size:,} {form.name} elements differ. Likely cause: "
        + ", ".join(f"{cause} ({count:,})" for cause, count in by_cause.items())
    ]
    # The first few, and the first of each cause.
    for i in sorted({*range(min(EXAMPLES, places.size)), *firsts}):
        index = [int(position) for position in np.unravel_index(places[i], shape)] if shape else []
        given = "".join(f"{name} {form.show(bits[i])}, " for name, bits in operands.items())
        results = f"got {form.show(got[i])}, expected {form.show(wanted[i])}"
        lines.append(f"  at {index}: {given}{results}: {causes[i]}")
    return Difference(int(places.size), by_cause, "\n".join(lines))


def assert_same_bits(actual: object, expected: object) -> None:
    __tracebackhide__ = True
    if hasattr(actual, "row_splits") or hasattr(expected, "row_splits"):
        _assert_same_ragged(actual, expected)
        return
    got, wanted = (np.asarray(v.numpy() if hasattr(v, "numpy") else v) for v in (actual, expected))
    if got.dtype.name != wanted.dtype.name:
        raise AssertionError(
            f"The types differ: got {got.dtype.name}, expected {wanted.dtype.name}."
        )
    if got.shape != wanted.shape:
        raise AssertionError(
            f"The shapes differ: got {list(got.shape)}, expected {list(wanted.shape)}."
        )
    if got.dtype.kind == "c":
        got, wanted = (np.stack([v.real, v.imag], axis=-1) for v in (got, wanted))
    (got, form), (wanted, _) = bits_of(got), bits_of(wanted)
    difference = compare(got, wanted, form)
    if difference is not None:
        raise AssertionError(difference.message)


def _assert_same_ragged(actual: object, expected: object) -> None:
    __tracebackhide__ = True
    splits = [np.asarray(getattr(v, "row_splits", ())).tolist() for v in (actual, expected)]
    if splits[0] != splits[1]:
        raise AssertionError(
            f"The ragged rows differ: got splits {splits[0]}, expected {splits[1]}."
        )
    assert_same_bits(*(getattr(v, "values") for v in (actual, expected)))  # noqa: B009
