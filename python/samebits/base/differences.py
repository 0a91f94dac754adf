"""Bit-for-bit comparison, with a message that ends the search."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any, Mapping, NamedTuple, Sequence

import numpy as np

from samebits.base import terms
from samebits.base.bits import Array, Format, bits_of

EXAMPLES = 5


class Difference(NamedTuple):
    elements: int  # that differ
    causes: dict[str, int]
    message: str
    nans: int = 0  # of those elements, where one of the two is a NaN


def differing(actual: Array, expected: Array, form: Format) -> Array:
    """Flat indices where the bits differ. Any NaN equals any NaN, and that is the one exception."""
    actual, expected = actual.reshape(-1), expected.reshape(-1)
    places = np.flatnonzero(actual != expected)
    if not places.size:
        return places
    return places[~(form.is_nan(actual[places]) & form.is_nan(expected[places]))]


def causes_of(actual: Array, expected: Array, form: Format) -> Array:
    """For each pair of elements that differ, the place of the cause in CAUSES."""
    number = terms.CAUSES.index
    if not form.is_float:
        return np.full(actual.shape, number(terms.VALUE))
    got, wanted, infinity = (
        form.magnitude(actual),
        form.magnitude(expected),
        form.bits(form.infinity),
    )
    tests = {
        terms.HIDDEN: (wanted >= infinity) & (got < infinity),
        terms.CREATED: (got >= infinity) & (wanted < infinity),
        terms.SIGN_OF_ZERO: (got | wanted) == 0,
        terms.SUBNORMAL: np.maximum(got, wanted) <= form.bits(form.min_normal),
    }
    return np.select(list(tests.values()), list(map(number, tests)), number(terms.VALUE))


class Comparison:
    """Of two results of that shape, piece by piece, in memory that does not grow with them."""

    def __init__(self, form: Format, shape: Sequence[int], with_examples: bool = True) -> None:
        self._form, self._shape, self._with_examples = form, tuple(shape), with_examples
        self._seen = self._nans = 0
        self._counts: Counter[str] = Counter()
        self._examples: list[str] = []

    def add(self, actual: Array, expected: Array, inputs: Mapping[str, Array]) -> None:
        """The next elements in row-major order, as bits. The named inputs broadcast to them."""
        form, places = self._form, differing(actual, expected, self._form)
        before, self._seen = self._seen, self._seen + actual.size
        if not places.size:
            return
        got, wanted = actual.reshape(-1)[places], expected.reshape(-1)[places]
        found = causes_of(got, wanted, form)
        self._nans += int(np.sum(form.is_nan(got) | form.is_nan(wanted)))
        # The examples are the first few differences, and the first one of each cause.
        shown = set(range(min(EXAMPLES - sum(self._counts.values()), places.size)))
        for number, cause in enumerate(terms.CAUSES):
            members = np.flatnonzero(found == number)
            if members.size:
                shown.update([] if self._counts[cause] else [members[0]])
                self._counts[cause] += members.size
        for i in sorted(shown) if self._with_examples else ():
            place = np.unravel_index(before + places[i], self._shape) if self._shape else ()
            given = ""
            for name, bits in inputs.items():
                spread = np.broadcast_to(bits.reshape(()) if bits.size == 1 else bits, actual.shape)
                given += f"{name} {form.show(spread.flat[places[i]])}, "
            hint = ", in the last bit" if abs(int(got[i]) - int(wanted[i])) == 1 else ""
            self._examples.append(
                f"  at {list(map(int, place))}: {given}got {form.show(got[i])}, "
                f"expected {form.show(wanted[i])}: {terms.CAUSES[found[i]]}{hint}"
            )

    def difference(self) -> Difference | None:
        """None means the same."""
        by_cause, elements = dict(self._counts.most_common()), sum(self._counts.values())
        counts = ", ".join(f"{cause} ({count:,})" for cause, count in by_cause.items())
        title = f"{elements:,} of {self._seen:,} {self._form.name} elements differ."
        message = "\n".join([f"{title} Likely cause: {counts}", *self._examples])
        return Difference(elements, by_cause, message, self._nans) if elements else None


def compare(
    actual: Array, expected: Array, form: Format, inputs: Mapping[str, Array] | None = None
) -> Difference | None:
    """Takes bits of one shape; the named `inputs` broadcast to it. None means the same."""
    comparison = Comparison(form, actual.shape)
    comparison.add(actual, expected, inputs or {})
    return comparison.difference()


def assert_same_bits(actual: object, expected: object) -> None:
    __tracebackhide__ = True
    if _are_collections(actual, expected):
        _assert_same_entries(actual, expected)
        return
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


def _are_collections(actual: object, expected: object) -> bool:
    """Whether they hold arrays, and are not just arrays written as lists."""
    if isinstance(actual, Mapping) or isinstance(expected, Mapping):
        return True
    are_lists = isinstance(actual, (list, tuple)) and isinstance(expected, (list, tuple))
    return are_lists and any(_shape_as_written(one) is None for one in (actual, expected))


def _shape_as_written(value: Any) -> tuple[int, ...] | None:
    """Of a number or of even lists of numbers. None for anything else."""
    if not isinstance(value, (list, tuple)):
        return None if isinstance(value, Mapping) or len(getattr(value, "shape", ())) else ()
    first, *others = set(map(_shape_as_written, value)) or {()}
    return None if first is None or others else (len(value), *first)


def _assert_same_entries(actual: Any, expected: Any) -> None:
    __tracebackhide__ = True
    if isinstance(actual, Mapping) != isinstance(expected, Mapping):
        raise AssertionError(
            f"The kinds differ: got {type(actual).__name__}, expected {type(expected).__name__}."
        )
    got, wanted = (
        dict(v) if isinstance(v, Mapping) else dict(enumerate(v)) for v in (actual, expected)
    )
    if got.keys() != wanted.keys():
        extra, missing = (
            [key for key in a if key not in b] for a, b in ((got, wanted), (wanted, got))
        )
        raise AssertionError(f"The entries differ: missing {missing}, and not expected {extra}.")
    for key in wanted:
        try:
            assert_same_bits(got[key], wanted[key])
        except AssertionError as error:
            inner = re.sub(
                r"^In entry (?=\[)|^", lambda found: "" if found[0] else ": ", str(error), count=1
            )
            raise AssertionError(f"In entry [{key!r}]{inner}") from None


def _assert_same_ragged(actual: object, expected: object) -> None:
    __tracebackhide__ = True
    splits = [np.asarray(getattr(v, "row_splits", ())).tolist() for v in (actual, expected)]
    if splits[0] != splits[1]:
        raise AssertionError(
            f"The ragged rows differ: got splits {splits[0]}, expected {splits[1]}."
        )
    assert_same_bits(*(getattr(v, "values") for v in (actual, expected)))  # noqa: B009
