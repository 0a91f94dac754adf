"""The outcome of a run, as a function of its folder. It needs no TensorFlow."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from samebits.base.terms import TENSORFLOW, XLA
from samebits.native.run_folder import Ended, RunFolder, Started
from samebits.tools.audit.reading import audit_of
from samebits.tools.audit.report import AuditReport
from samebits.tools.compare import text, variables
from samebits.tools.compare.contents import NAMES, TEXT, Content
from samebits.tools.compare.watch import Obstacle, Unseen

OUTPUT, ERRORS = "standard output", "standard error"
NO_FILES = (OUTPUT, ERRORS, NAMES)


class Printed(NamedTuple):
    output: str
    errors: str


@dataclass(repr=False)
class Run:
    semantics: str
    status: int  # negative for a signal
    # The last mebibyte of each.
    output: str
    errors: str
    audit: AuditReport


class Outcome(NamedTuple):
    """A run, and all that it left behind."""

    run: Run
    variables: variables.LastValues
    contents: dict[str, Content]  # by name, without the signs of zeros
    unseen: list[Unseen]
    obstacles: list[str]
    chose_its_rules: bool
    folder: Path

    def text(self, key: str) -> bytes | None:
        content = self.contents.get(key)
        is_text = content is not None and content.form == TEXT
        return (self.folder / content.digest).read_bytes() if content and is_text else None


def read(folder: RunFolder) -> Outcome:
    log = folder.log
    (started,), (ended,), (printed,) = log.of(Started), log.of(Ended), log.of(Printed)
    contents: dict[str, Content] = {}
    for content in log.of(Content):
        key = os.fsdecode(text.unsigned(os.fsencode(content.name)))
        contents[f"{key} #{len(contents)}" if key in contents else key] = content
    audit = audit_of(folder)
    run = Run(started.semantics or audit.baselines[-1], ended.status, *printed, audit)
    expected = {started.semantics} if started.semantics else {TENSORFLOW, XLA}
    has_chosen = not expected.issuperset(audit.rules)
    limits = log.of(Unseen), list(dict.fromkeys(one.reason for one in log.of(Obstacle)))
    return Outcome(run, variables.read(folder), contents, *limits, has_chosen, folder.path)
