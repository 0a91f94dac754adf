"""`samebits compare`: makes the runs in a temporary folder, and concludes from them."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path
from typing import Sequence

from samebits import native
from samebits.base.errors import SamebitsError
from samebits.base.settings import Settings
from samebits.tools.compare.conclusion import conclude
from samebits.tools.compare.trial import Trials
from samebits.tools.compare.verdict import CompareReport
from samebits.tools.run.program import refuse_what_would_run_nothing


def compare(settings: Settings, program: Sequence[str | os.PathLike[str]]) -> CompareReport:
    """As `samebits.compare`."""
    if isinstance(program, (str, os.PathLike)):
        program = [os.fspath(program)]
    words = [str(word) for word in program]
    refuse_what_would_run_nothing(words, ["samebits", "compare"])
    settings = settings._replace(ops=native.audited_ops(settings))
    scratch = ""
    try:
        scratch = tempfile.mkdtemp(prefix="samebits-compare-")
        return conclude(Trials(settings, words, Path(scratch).absolute()).run, settings.semantics)
    except OSError as error:
        raise SamebitsError(f"Cannot work in a temporary folder: {error}. Set TMPDIR.") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
