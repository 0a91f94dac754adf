"""An audit as a gate: which of its findings and omissions count, and the status that they give."""

from __future__ import annotations

from fnmatch import fnmatchcase
from typing import Any

from samebits.base.report import status_of
from samebits.tools.audit.findings import Findings
from samebits.tools.audit.parts import GRAVE


def accepts(audit: Findings, name: str | None) -> bool:
    # An eager call's name has brackets, which a glob would take for a set of characters.
    return name is not None and any(name == p or fnmatchcase(name, p) for p in audit.accept)


def unaccepted(audit: Findings, named: list[Any]) -> list[Any]:
    return [one for one in named if not accepts(audit, one.name)]


def accepted(audit: Findings) -> dict[str, int]:
    findings = sum(len(node.findings) for node in audit.nodes if accepts(audit, node.name))
    findings += sum(accepts(audit, hit.name) for hit in audit.hits)
    omissions = sum(accepts(audit, omission.name) for omission in audit.not_examined)
    return {"findings": findings, "not_examined": omissions}


def is_complete(audit: Findings) -> bool:
    return not status_of(audit.calls, unaccepted(audit, audit.omissions), ())


def failing(audit: Findings, fail_on: str) -> list[str]:
    """The findings that count at that level."""
    if fail_on not in ("training", "any"):
        raise ValueError(f"Unknown level {fail_on!r}. Use 'training' or 'any'.")
    nodes = (audit if fail_on == "any" else audit.without_overflows()).nodes
    pairs = [(node, found) for node in unaccepted(audit, nodes) for found in node.findings]
    ours = [f"{n.name}: {one.cause}" for n, one in pairs if fail_on == "any" or one.cause in GRAVE]
    hits = [hit for hit in unaccepted(audit, audit.hits) if fail_on == "any" or not hit.is_tiny]
    return ours + [f"{hit.name}: CANN's {hit.op} differs here" for hit in hits]


def exit_status(audit: Findings, fail_on: str) -> int:
    return status_of(audit.calls, unaccepted(audit, audit.omissions), failing(audit, fail_on))
