"""Keeps a project's own modules, such as an html.py beside its script, apart from those we import.

This is imported before that protection starts, so it needs only what TensorFlow imports anyway.
"""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Iterator

_STANDARD = os.path.dirname(os.__file__)


def _is_standard(entry: str) -> bool:
    return entry == _STANDARD or os.path.basename(entry) == "lib-dynload"


def prefer_libraries() -> None:
    """For a process that is ours alone: the standard library comes first, and this folder last."""
    here = ("", os.getcwd())
    sys.path.sort(key=lambda entry: (not _is_standard(entry), entry in here))


@contextlib.contextmanager
def apart_from_the_program() -> Iterator[None]:
    """In the block, a name of the standard library means its module. Afterwards it means whatever
    it meant to the program before."""
    standard = list(filter(_is_standard, sys.path))
    ahead = sys.path[: sys.path.index(standard[0])] if standard else []
    clashes = _modules_in(ahead) & _modules_in(standard)

    def clashing_modules() -> list[str]:
        return [name for name in list(sys.modules) if name.partition(".")[0] in clashes]

    before = {name: sys.modules[name] for name in clashing_modules()}
    for name, module in before.items():
        if not (getattr(module, "__file__", None) or _STANDARD).startswith(_STANDARD):
            del sys.modules[name]
    added = standard if clashes else []
    sys.path[:0] = added
    try:
        yield
    finally:
        for entry in added:
            sys.path.remove(entry)
        for name in clashing_modules():
            del sys.modules[name]
        sys.modules.update(before)


def _modules_in(folders: list[str]) -> set[str]:
    found = set()
    for folder in folders:
        with contextlib.suppress(OSError):
            for name in os.listdir(folder or "."):
                is_package = "." not in name and os.path.exists(
                    f"{folder or '.'}/{name}/__init__.py"
                )
                if is_package or name.endswith((".py", ".so")):
                    found.add(name.partition(".")[0])
    return found
