"""The outcome of a run, as a function of its folder. It needs no TensorFlow."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from typing import NamedTuple

from samebits.base.terms import TENSORFLOW, XLA
from samebits.native.run_folder import Ended, RunFolder, Started
from samebits.tools.audit.reading import audit_of
from samebits.tools.audit.report import AuditReport
from samebits.tools.compare import files, variables

OUTPUT, ERRORS = "standard output", "standard error"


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
    contents: dict[bytes, files.Content]  # of its two streams and its files
    written_late: set[str]  # the files that it changed after the rule sets first differed
    read: set[str]  # recent files that it read as it found them
    elsewhere: set[str]  # where else it may have put results
    chose_its_rules: bool


def read(folder: RunFolder) -> Outcome:
    log = folder.log
    (started,), (ended,), (printed,) = log.of(Started), log.of(Ended), log.of(Printed)
    contents: dict[bytes, files.Content] = {}
    late = set()
    for path, content in files.kept(folder):
        # The key leaves numbers out, so that one run's "exp1/result" is compared with the next
        # one's "exp2/result".
        key = re.sub(rb"\d+", b"*", os.fsencode(files.steady_name(content.name)))
        while key in contents:
            key += b"+"
        contents[key] = content
        late.update([path] if path and not content.is_early else [])
    audit = audit_of(folder)
    run = Run(started.semantics or audit.baselines[-1], ended.status, *printed, audit)
    expected = {started.semantics} if started.semantics else {TENSORFLOW, XLA}
    has_chosen = not expected.issuperset(audit.rules)
    use = files.FileUse(folder)
    return Outcome(run, variables.read(folder), contents, late, use.read, use.elsewhere, has_chosen)
