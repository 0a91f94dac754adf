"""`samebits compare`: makes the runs in a temporary folder, and concludes from them."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from pathlib import Path
from typing import Sequence

from samebits import native
from samebits.base import messages
from samebits.base.errors import SamebitsError
from samebits.base.settings import Settings
from samebits.tools.compare.conclusion import conclude
from samebits.tools.compare.trial import Trials
from samebits.tools.compare.verdict import CompareReport
from samebits.tools.run.program import refuse_what_would_run_nothing

_RUN = "{run}"


def compare(
    settings: Settings, program: Sequence[str | os.PathLike[str]], anyway: bool
) -> CompareReport:
    """As `samebits.compare`."""
    if isinstance(program, (str, os.PathLike)):
        program = [os.fspath(program)]
    words = [str(word) for word in program]
    refuse_what_would_run_nothing(words, ["samebits", "compare"])
    settings = settings._replace(ops=native.audited_ops(settings))
    # The code after -c may have those braces for a purpose of its own.
    first = words.index("-c") + 2 if words[0].startswith("-") and "-c" in words else 0
    scratch, folder = "", None
    try:
        if any(_RUN in word for word in words[first:]):
            folder = os.path.abspath(tempfile.mkdtemp(prefix="run-", dir="."))
            words[first:] = [word.replace(_RUN, folder) for word in words[first:]]
            messages.say(f"{_RUN} is {folder}, which will keep the first run's files")
        scratch = os.path.abspath(tempfile.mkdtemp(prefix="samebits-compare-"))
        with contextlib.closing(Trials(settings, words, Path(scratch), anyway)) as trials:
            report = conclude(trials.run, settings.semantics)
    except OSError as error:
        raise SamebitsError(f"Cannot work in a temporary folder: {error}. Set TMPDIR.") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    report.folder = folder
    return report
