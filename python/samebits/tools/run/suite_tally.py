"""The gate of a test suite, and its summary, from the audits of its parts."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field

from samebits.base import screen
from samebits.base.report import CANNOT_TELL, DIFFERENT, status_of
from samebits.base.screen import counted
from samebits.tf import xla
from samebits.tools.audit import gate, text
from samebits.tools.audit.report import AuditReport

_PARTS_SHOWN, _REPORTS_SHOWN = 10, 2


@dataclass
class Failure:
    part: str
    status: int
    reason: str
    text: str
    is_shown: bool = False  # as the failure of its test


@dataclass
class Tally:
    level: str
    ops: list[str]
    calls: int = 0
    xla_was_off: bool = False
    tensorflow: str | None = None
    tests: list[str] = field(default_factory=list)
    called: list[str] = field(default_factory=list)  # the parts that had a call
    accepted: list[str] = field(default_factory=list)  # those with an accepted finding
    failures: list[Failure] = field(default_factory=list)

    def add(self, part: str, audit: AuditReport) -> Failure | None:
        """Unlike a whole audit, a part may have no call."""
        audit.fail_on = self.level
        self.calls += audit.calls
        self.xla_was_off |= audit.xla_was_off
        self.tensorflow = audit.tensorflow or self.tensorflow
        self.called += [part] * bool(audit.calls)
        self.accepted += [part] * bool(audit.accepted["findings"])
        missed, found = gate.unaccepted(audit, audit.omissions), gate.failing(audit, self.level)
        if not (missed or found):
            return None
        status, reason = (DIFFERENT, found[0]) if found else (CANNOT_TELL, str(missed[0]))
        self.failures.append(Failure(part, status, reason, audit.text()))
        return self.failures[-1]

    def for_the_controller(self) -> str:
        return json.dumps(asdict(self))

    def add_from_a_worker(self, sent: str | None) -> None:
        if sent is None:
            reason = "it ended without a report"
            self.failures.append(Failure("a worker", CANNOT_TELL, reason, ""))
            return
        other = Tally(**json.loads(sent))
        self.calls += other.calls
        self.xla_was_off |= other.xla_was_off
        self.tensorflow = other.tensorflow or self.tensorflow
        self.tests += other.tests
        self.called += other.called
        self.accepted += other.accepted
        self.failures += [Failure(**one) for one in json.loads(sent)["failures"]]

    def _with_status(self, status: int) -> dict[str, Failure]:
        return {one.part: one for one in self.failures if one.status == status}

    @property
    def status(self) -> int:
        return status_of(self.calls, self._with_status(CANNOT_TELL), self._with_status(DIFFERENT))

    def lines(self) -> list[str]:
        tests, found = set(self.tests), self._with_status(DIFFERENT)
        lines = [
            f"{len(tests.intersection(self.called)):,} of {counted(len(tests), 'test')} called "
            f"{screen.listed(self.ops, 'or')}. {len(tests.intersection(found)):,} had a finding "
            f"that fails. {len(tests.intersection(self.accepted)):,} had an accepted finding.",
            "Other ops were not examined.",
            *[xla.SWITCHED_OFF] * self.xla_was_off,
        ]
        unshown = [one for one in found.values() if not one.is_shown]
        for one in unshown[:_REPORTS_SHOWN]:
            lines += ["", f"{screen.printable(one.part)}:", one.text, ""]
        named = [f"Finding in {one.part}: {one.reason}" for one in unshown]
        missed = self._with_status(CANNOT_TELL).values()
        named += [f"Not examined in {one.part}: {one.reason}" for one in missed]
        shown, more = screen.first(named, _PARTS_SHOWN, False)
        verdict = (
            "The gate passes.",
            "The gate FAILS, for a finding.",
            "The gate FAILS, because a part was not examined."
            if missed
            else "The gate FAILS, because no call reached samebits.",
        )[self.status]
        return [
            *lines,
            *map(screen.printable, shown),
            *[f"{len(named) - len(shown):,} more."] * bool(more),
            verdict + text.on_tensorflow(self.tensorflow),
        ]
