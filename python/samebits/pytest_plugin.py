"""`pytest --samebits`: audits each test, and fails those with a finding.

pytest loads this wherever samebits is installed, so without the flag it imports nothing more.
"""

from __future__ import annotations

import collections
from typing import Any, Generator

import pytest

import samebits

_MARK = "samebits_accept"
_REASONS_SHOWN = 10


def pytest_addoption(parser: Any) -> None:
    # Each level is a flag of its own. One flag with an optional value would swallow the path in
    # `--samebits tests`.
    flags = {
        "--samebits": ("training", "fail each test in which CANN's rules could change training"),
        "--samebits=training": ("training", "the same"),
        "--samebits=any": ("any", "also fail a test in which only the sign of a zero would differ"),
    }
    for flag, (level, text) in flags.items():
        parser.getgroup("samebits").addoption(
            flag, dest="samebits", action="store_const", const=level, help=text
        )
    parser.getgroup("samebits").addoption(
        "--samebits-strict",
        action="store_true",
        help="also fail a test whose ops could not be examined, as under XLA",
    )


def pytest_configure(config: Any) -> None:
    text = "let this test's findings pass; with patterns, only those of the nodes that match"
    config.addinivalue_line("markers", f"{_MARK}(*patterns): {text}")
    level, is_strict = config.getoption("samebits"), config.getoption("samebits_strict")
    if level or is_strict:
        config.pluginmanager.register(_Auditor(level or "training", is_strict))


class _Auditor:
    def __init__(self, level: str, is_strict: bool) -> None:
        self._level, self._is_strict = level, is_strict
        self._audit: Any = None  # from a test's setup, whose fixtures may train, to its end
        self._tests: collections.Counter[str] = collections.Counter()
        self._omissions: list[str] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        self._audit = samebits.auditing().__enter__()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        result = (yield).get_result()
        if self._audit is None or (call.when == "setup" and result.passed):
            return
        audit, self._audit = self._audit, None
        audit.__exit__(None)
        if call.when != "call":
            return
        report = audit.report
        report.accept = [p for mark in item.iter_markers(_MARK) for p in mark.args or ["*"]]
        missed = [
            str(one) for one in report.omissions if report.calls or "no call" not in one.reason
        ]
        has_failed = report.exit_status(self._level) == 1
        if has_failed or (self._is_strict and len(missed) > report.accepted["not_examined"]):
            text = f"{report.text()}\nIf the test does this on purpose, mark it {_MARK}."
            if result.passed:
                result.outcome, result.longrepr = "failed", text
            else:
                result.sections.append(("samebits", text))
        # The audit is stored on the test's result as plain data, which xdist can send to the main
        # process.
        result.samebits = {
            "counts": {
                "audited": 1,
                "called": bool(report.calls),
                "failed": has_failed,
                "accepted": bool(report.accepted["findings"]),
            },
            "missed": missed,
            "ops": report.ops,
        }

    def pytest_runtest_logreport(self, report: Any) -> None:
        if hasattr(report, "samebits"):
            self._tests.update(
                {key: int(count) for key, count in report.samebits["counts"].items()}
            )
            self._omissions += [f"{report.nodeid}: {why}" for why in report.samebits["missed"]]
            self._ops = report.samebits["ops"]

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        from samebits.base import screen

        tests, write = self._tests, terminalreporter.write_line
        terminalreporter.section("samebits")
        if not tests["audited"]:
            write("No test was audited.")
            return
        write(
            f"{tests['called']:,} of {screen.counted(tests['audited'], 'test')} called "
            f"{screen.listed(self._ops, 'or')}. {tests['failed']:,} had a finding that fails. "
            f"{tests['accepted']:,} had an accepted finding."
        )
        write(
            "Not examined: other ops, child processes, and work outside the tests and their setup."
        )
        for line in self._omissions[:_REASONS_SHOWN]:
            write(f"Not examined in {screen.printable(line)}")
        if self._omissions[_REASONS_SHOWN:]:
            write(f"Not examined: {len(self._omissions) - _REASONS_SHOWN:,} more.")
