"""How we change private parts of other libraries, and what happens if such a part has moved.

No patch fails in silence. One that is `needed` stops the work, and one that is only `watching`
makes every audit incomplete.
"""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable, Iterator

from samebits.base import messages
from samebits.base.errors import SamebitsError


def replace(owner: Any, name: str, value: Any) -> Any:
    """Returns the old value. There must be one, or nothing would ever look at the new one."""
    original = getattr(owner, name)
    setattr(owner, name, value)
    return original


def wrap(owner: Any, name: str, around: Callable[..., Any]) -> Any:
    """Has each call of that function go to `around`, with the original as a first argument."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        return around(original, *arguments, **keywords)

    setattr(owner, name, wrapper)
    return wrapper


@contextlib.contextmanager
def needed(purpose: str) -> Iterator[None]:
    """For a block or a function without which results could be wrong."""
    try:
        yield
    except (AttributeError, ImportError) as error:
        raise SamebitsError(_failure(purpose, error)) from error


@contextlib.contextmanager
def watching(purpose: str) -> Iterator[None]:
    """For a block or a function without which we would only see less. The program goes on."""
    try:
        yield
    except (AttributeError, ImportError) as error:
        messages.warn_once(f"{_failure(purpose, error)}.")
        messages.note_gap(f"samebits could not {purpose}")


def _failure(purpose: str, error: Exception) -> str:
    return f"samebits cannot {purpose}, because a private part that it needs has changed: {error}"
