"""`pytest --samebits`: audits the session, and gives each finding to the test that was running.

pytest loads this wherever samebits is installed, so without the flag it imports nothing more.
"""

from __future__ import annotations

from typing import Any, Generator

import pytest

_MARK = "samebits_accept"
_NAME = "samebits-auditor"
_OUTSIDE = "outside the tests"


def pytest_addoption(parser: Any) -> None:
    # Each level is a flag of its own. One flag with an optional value would swallow the path in
    # `--samebits tests`.
    flags = {
        "--samebits": ("training", "fail if CANN's rules could change training, or cannot tell"),
        "--samebits=training": ("training", "the same"),
        "--samebits=any": ("any", "also fail if only a tiny value or the sign of a zero differs"),
    }
    group = parser.getgroup("samebits")
    for flag, (level, text) in flags.items():
        group.addoption(flag, dest="samebits", action="store_const", const=level, help=text)
    group.addoption("--samebits-strict", action="store_true", help="the same as --samebits")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> None:
    """A conftest.py may work as it is imported."""
    _start(early_config, early_config.known_args_namespace)


def pytest_configure(config: Any) -> None:
    text = "let this test's findings pass; with patterns, only those of the nodes that match"
    config.addinivalue_line("markers", f"{_MARK}(*patterns): {text}")
    _start(config, config.option)


def _start(config: Any, options: Any) -> None:
    level = options.samebits or ("training" if options.samebits_strict else None)
    if level and not config.pluginmanager.has_plugin(_NAME):
        config.pluginmanager.register(_Auditor(config, level), _NAME)


class _Auditor:
    """Whatever becomes of a test's own report, the tally has its findings, and gives the status."""

    def __init__(self, config: Any, level: str) -> None:
        from samebits.base.errors import SamebitsError
        from samebits.tools.run import suite_audit

        try:
            self._audit = suite_audit.SuiteAudit(level)
        except SamebitsError as error:
            raise pytest.UsageError(f"samebits: {error}") from error
        config.add_cleanup(self._audit.close)
        self._tally = self._audit.tally
        self._item: Any = None
        self._first_users: dict[Any, Any] = {}  # of the fixtures that are set up

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: Any) -> None:
        if session.config.pluginmanager.has_plugin("dsession"):  # xdist's workers audit themselves.
            self._audit.close(_OUTSIDE)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        self._audit.end_part(_OUTSIDE)
        self._tally.tests.append(item.nodeid)
        self._item = item
        yield
        self._audit.end_part(item.nodeid, _accepted_by(item))

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> None:
        self._first_users[fixturedef] = self._item

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        """A shared fixture is torn down with some later test, whose marks say nothing of it."""
        item = self._first_users.pop(fixturedef, None)
        if item is not None:
            self._audit.end_part(item.nodeid, _accepted_by(item))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        result = (yield).get_result()
        if call.when == "setup" and result.passed:  # The fixtures count as a part of the call.
            return
        failure = self._audit.end_part(item.nodeid, _accepted_by(item))
        if failure is None:
            return
        text = f"{failure.text}\nIf the test does this on purpose, mark it {_MARK}."
        if result.passed and not hasattr(result, "wasxfail"):
            result.outcome, result.longrepr, failure.is_shown = "failed", text, True
        else:
            result.sections.append(("samebits", text))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._tally.add_from_a_worker(getattr(node, "workeroutput", {}).get("samebits"))

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        self._audit.close(_OUTSIDE)
        if hasattr(session.config, "workeroutput"):
            session.config.workeroutput["samebits"] = self._tally.for_the_controller()
            return
        # As for a script, a failure of the session's own comes before the gate's status.
        failed_itself = session.testsfailed > sum(one.is_shown for one in self._tally.failures)
        if session.exitstatus == 0 or (session.exitstatus == 1 and not failed_itself):
            status = 0 if session.config.option.collectonly else self._tally.status
            session.exitstatus = status or session.exitstatus

    def pytest_terminal_summary(self, terminalreporter: Any, config: Any) -> None:
        if not config.option.collectonly:
            terminalreporter.section("samebits")
            for line in self._tally.lines():
                terminalreporter.write_line(line)


def _accepted_by(item: Any) -> list[str]:
    return [pattern for mark in item.iter_markers(_MARK) for pattern in mark.args or ["*"]]
