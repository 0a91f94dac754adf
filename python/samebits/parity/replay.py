"""`samebits check DIR`: our kernels against the results in a recording."""

from __future__ import annotations

import functools
import os
from pathlib import Path

from samebits import glue, route
from samebits.parity import recording, subject
from samebits.parity.check import judge
from samebits.parity.report import CheckReport, Row


def replay(path: str | os.PathLike[str]) -> CheckReport:
    route.choose()
    files = recording.files(Path(path))
    # A bad file is refused before the seconds that TensorFlow takes. Only one is in memory at once.
    for file in files:
        recording.read(file)
    chosen = glue.reported_route()
    our_kernel = functools.lru_cache(maxsize=None)(subject.our_kernel)
    rows: dict[tuple[str, str, bool, str], Row] = {}
    for file in files:
        question, answer = recording.read(file)
        op, form, semantics, case, _ = question
        ours = our_kernel(op.name, form, semantics)(case.x, case.y)
        key = (op.name, form.name, answer.from_tensorflow, answer.tensorflow_version)
        row = rows.setdefault(key, Row(op.name, form.name, semantics))
        row.add(case.name, answer, judge(question, ours, answer))
    return CheckReport(chosen, [rows[key] for key in sorted(rows)])
