"""What a user has chosen besides the rules. It lives in the environment, so children share it."""

from __future__ import annotations

import contextlib
import os
import re
from typing import Iterable, Iterator, NamedTuple, Union

from samebits.errors import SamebitsError
from samebits.reports import listed
from samebits.runtime import native

FOLLOW_PRECISION_VARIABLE = "SAMEBITS_FOLLOW_PRECISION"
OPS_VARIABLE = "SAMEBITS_OPS"
PORTED_VARIABLE = "SAMEBITS_PORTED"
ALL = "all"

# "all", names with commas between them, or a list of names.
OpNames = Union[str, Iterable[str]]


class Choices(NamedTuple):
    follows_precision: bool
    ops: tuple[str, ...]  # those of TensorFlow's that go to our kernels


def current() -> Choices:
    return Choices(os.environ.get(FOLLOW_PRECISION_VARIABLE, "") not in ("", "0"), tuple(ops()))


def follow_precision() -> None:
    os.environ[FOLLOW_PRECISION_VARIABLE] = "1"


def is_ported() -> bool:
    """Whether the user has said that the program drives the adapter itself."""
    return os.environ.get(PORTED_VARIABLE, "") not in ("", "0")


def say_it_is_ported() -> None:
    os.environ[PORTED_VARIABLE] = "1"


def default_ops() -> list[str]:
    return [op.name for op in native.ops().values() if op.is_default]


def ops(names: OpNames | None = None) -> list[str]:
    """Those named, or else those chosen so far. Raises SamebitsError for a bad list."""
    if names is None:
        try:
            return ops(os.environ.get(OPS_VARIABLE) or default_ops())
        except SamebitsError as error:
            raise SamebitsError(f"{OPS_VARIABLE}: {error}") from None
    parts = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    words = re.findall(r"[^,\s]+", ",".join(map(str, parts)))
    if not words:
        raise SamebitsError(f"No op is named. Choose from {listed(native.ops())}, or say {ALL}.")
    usage = f"Put commas between several, or say {ALL}."
    named = [native.op_named(word, usage).name for word in words if word.lower() != ALL]
    return list(native.ops()) if len(named) < len(words) else native.in_order(named)


@contextlib.contextmanager
def unless_it_fails() -> Iterator[None]:
    """Takes back a choice of ops made in a block that raises."""
    before = os.environ.get(OPS_VARIABLE, "")
    try:
        yield
    except BaseException:
        os.environ[OPS_VARIABLE] = before
        raise


def choose_ops(names: OpNames) -> None:
    os.environ[OPS_VARIABLE] = ",".join(ops(names))
