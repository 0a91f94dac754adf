"""The one contract that every report keeps.

A report states how much it examined, what it did not examine and why, and what it found. One rule,
`status_of`, leads from those three to its verdict and its exit status.
"""

from __future__ import annotations

import html
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Sized

from samebits.base import screen

# The exit statuses of every check, and their names.
SAME, DIFFERENT, CANNOT_TELL = 0, 1, 2
OUTCOMES = ("same", "different", "cannot tell")


@dataclass
class Omission:
    """What a report did not examine: a node, a file, or with no name, some part of the work."""

    name: str | None
    op: str | None
    reason: str

    @staticmethod
    def because(reason: str) -> Omission:
        return Omission(None, None, reason)

    def __str__(self) -> str:
        if self.name is None:
            return self.reason
        return f"{self.name}{f' ({self.op})' if self.op else ''}: {self.reason}"


def status_of(examined: int, omissions: Sized, findings: Sized) -> int:
    """One finding proves a difference. "The same" needs proof for all, and something to prove."""
    if len(findings):
        return DIFFERENT
    return CANNOT_TELL if len(omissions) or not examined else SAME


class Report:
    """Prints on one screen, renders in a notebook, and is true if it is `ok`."""

    unit: ClassVar[str]  # what `examined` counts
    _wraps_lines: ClassVar[bool] = True

    # Each kind of report supplies these six.

    @property
    def examined(self) -> int:
        """How many of `unit` were examined."""
        raise NotImplementedError

    @property
    def omissions(self) -> list[Omission]:
        """What was not examined, and why."""
        raise NotImplementedError

    @property
    def findings(self) -> list[str]:
        """What differs, gravest first."""
        raise NotImplementedError

    def _verdicts(self) -> tuple[str, str, str]:
        """The sentence for each status. `verdict` picks one."""
        raise NotImplementedError

    def _blocks(self, full: bool) -> list[screen.Block]:
        raise NotImplementedError

    def _own_keys(self) -> dict[str, Any]:
        raise NotImplementedError

    # The status, the verdict and the JSON are derived from those six.

    @property
    def status(self) -> int:
        """0 for the same, 1 for different, and 2 if that cannot be told."""
        return status_of(self.examined, self.omissions, self.findings)

    @property
    def outcome(self) -> str:
        """The status in words: "same", "different" or "cannot tell"."""
        return OUTCOMES[self.status]

    @property
    def ok(self) -> bool:
        return self.status == SAME

    @property
    def complete(self) -> bool:
        """Whether something was examined, and nothing was left out."""
        return status_of(self.examined, self.omissions, ()) == SAME

    @property
    def verdict(self) -> str:
        return self._verdicts()[self.status]

    def __bool__(self) -> bool:
        return self.ok

    def as_dict(self) -> dict[str, Any]:
        """The report as JSON."""
        return {
            **self._own_keys(),
            **{key: getattr(self, key) for key in ("outcome", "ok", "complete", "verdict")},
            "examined": {self.unit: self.examined},
            "omissions": [asdict(omission) for omission in self.omissions],
        }

    def text(self, full: bool = False) -> str:
        """The report for a terminal.

        Args:
            full: Leave nothing out, and shorten or wrap no line.
        """
        wraps, indent = self._wraps_lines and not full, "  " if self._wraps_lines else ""
        lines: list[str] = []
        for block in self._blocks(full):
            if isinstance(block, screen.Table):
                table = screen.as_text(*(screen.fitted(block) if wraps else block))
                lines += [indent + line for line in table.split("\n")]
            else:
                lines += screen.wrapped(block) if wraps else [screen.printable(block)]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return self._as_html(self._blocks(False))

    def _as_html(self, blocks: list[screen.Block]) -> str:
        parts, verdict = [], self.verdict
        for block in filter(None, blocks):
            if isinstance(block, screen.Table):
                parts.append(screen.as_html(*block))
                continue
            text = html.escape(screen.printable(block))
            is_verdict = verdict.startswith(block) or block in verdict.split("\n")
            plain = f'<div style="white-space:pre-wrap">{text}</div>'
            parts.append(f"<p><b>{text}</b></p>" if is_verdict else plain)
        return "\n".join(parts)


class Description(Report):
    """A report that compares no bits, and so can never tell. Its command exits with 0."""

    _what_it_lacks: ClassVar[str]

    @property
    def omissions(self) -> list[Omission]:
        return [Omission.because(self._what_it_lacks)]

    @property
    def findings(self) -> list[str]:
        return []

    def _verdicts(self) -> tuple[str, str, str]:
        return "", "", f"Verdict: none, because {self._what_it_lacks}."
