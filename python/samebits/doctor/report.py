"""Runs every examination, whatever fails, and says which failures are in the route's way."""

from __future__ import annotations

import platform
import sys
from typing import Callable, NamedTuple

import samebits
from samebits import route, tables
from samebits.doctor import examinations
from samebits.errors import SamebitsError

_EVERY_ROUTE = ("simulator", "direct", "adapter")
_ON_THE_NPU = ("direct", "adapter")
# The topic, its examination, and the routes that need it.
_TOPICS = (
    ("TensorFlow", examinations.tensorflow, _EVERY_ROUTE),
    ("compiler", examinations.host_compiler, _EVERY_ROUTE),
    ("cache", examinations.build_cache, _EVERY_ROUTE),
    ("CANN", examinations.toolkit, _ON_THE_NPU),
    ("chip", examinations.chip, _ON_THE_NPU),
    ("adapter", examinations.adapter, ("adapter",)),
    ("package", examinations.package, ("adapter",)),
    ("route", examinations.chosen_route, _EVERY_ROUTE),
)


class Finding(NamedTuple):
    topic: str
    verdict: str  # "ok", "PROBLEM", or "unused" for a failure that this route does not mind
    text: str

    def __str__(self) -> str:
        head = f"{self.topic:<12}{self.verdict:<9}"
        lines = map(tables.printable, self.text.strip().expandtabs().splitlines())
        return head + f"\n{' ' * len(head)}".join(lines)


def _attempt(examine: Callable[[], str]) -> tuple[bool, str]:
    try:
        return True, examine()
    except SamebitsError as error:
        return False, str(error)
    except Exception as error:  # A broken machine is what the doctor is for.
        return False, f"Could not tell: {error!r}. Please report this."


def print_report() -> bool:
    """Prints each line as it is known. True if nothing is in the way."""
    host = f"Python {platform.python_version()} at {sys.executable}, {platform.machine()}"
    print(Finding("samebits", "ok", f"{samebits.__version__}, {host}"), flush=True)
    is_known, name = _attempt(lambda: route.choose().name)
    problems = []
    for topic, examine, needed_by in _TOPICS:
        passed, text = _attempt(examine)
        verdict = "ok" if passed else "unused"
        if not passed and (name if is_known else "simulator") in needed_by:
            verdict = "PROBLEM"
            problems.append(topic)
        print(Finding(topic, verdict, text), flush=True)
    if problems:
        print(f"\nTo fix, in this order: {', '.join(problems)}.")
    else:
        print(f"\nNo problem found for the {name} route. Next: samebits check")
    return not problems
