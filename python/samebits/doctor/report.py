"""Runs every examination, whatever fails, and says which failures are in the route's way."""

from __future__ import annotations

import platform
import sys
from typing import Callable, NamedTuple

import samebits
from samebits import routes, tables
from samebits.doctor import examinations
from samebits.errors import SamebitsError

_TOPICS = {
    "TensorFlow": examinations.tensorflow,
    "compiler": examinations.host_compiler,
    "cache": examinations.build_cache,
    "CANN": examinations.toolkit,
    "chip": examinations.chip,
    "adapter": examinations.adapter,
    "package": examinations.operator_package,
    "route": examinations.chosen_route,
}
_EVERY_ROUTE_NEEDS = ("TensorFlow", "compiler", "cache", "route")


class Line(NamedTuple):
    topic: str
    # "ok", "warning", "PROBLEM", or "unused" for a failure that this route does not mind.
    verdict: str
    text: str

    def __str__(self) -> str:
        head = f"{self.topic:<12}{self.verdict:<9}"
        lines = map(tables.printable, self.text.strip().expandtabs().splitlines())
        return head + f"\n{' ' * len(head)}".join(lines)


def _attempt(examine: Callable[[], str]) -> tuple[str, str]:
    """The verdict, if the route needs this topic, and the text."""
    try:
        return "ok", examine()
    except examinations.Caution as caution:
        return "warning", str(caution)
    except SamebitsError as error:
        return "PROBLEM", str(error)
    except Exception as error:  # A broken machine is what the doctor is for.
        return "PROBLEM", f"Could not tell: {error!r}. Please report this."


def print_report() -> bool:
    """Prints each line as it is known. True if nothing is in the way."""
    host = f"Python {platform.python_version()} at {sys.executable}, {platform.machine()}"
    print(Line("samebits", "ok", f"{samebits.__version__}, {host}"), flush=True)
    verdict, name = _attempt(lambda: routes.choose().name)
    needed = _EVERY_ROUTE_NEEDS + (routes.choose().needs if verdict == "ok" else ())
    problems = []
    for topic, examine in _TOPICS.items():
        verdict, text = _attempt(examine)
        if verdict == "PROBLEM" and topic in needed:
            problems.append(topic)
        elif verdict == "PROBLEM":
            verdict = "unused"
        print(Line(topic, verdict, text), flush=True)
    if problems:
        print(f"\nTo fix, in this order: {', '.join(problems)}.")
    else:
        print(f"\nNo problem found for the {name} route. Next: samebits check")
    return not problems
