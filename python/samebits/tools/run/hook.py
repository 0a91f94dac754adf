"""What site/sitecustomize.py calls inside the user's program."""

from __future__ import annotations

from pathlib import Path
from types import ModuleType

from samebits.base import messages
from samebits.base.errors import SamebitsError
from samebits.base.settings import Settings
from samebits.base.settings import read as read_settings
from samebits.native import counters
from samebits.ops.enabling import enable
from samebits.tf import glue, repeatable
from samebits.tools.audit import table
from samebits.tools.audit.findings import PORTED_REASON
from samebits.tools.run import last_values


def after_import(module: ModuleType) -> None:
    if module.__name__ == "tensorflow":
        _take_over(read_settings())
    elif module.__name__ == "numpy.random":
        repeatable.seed_numpy(module)
    else:
        messages.note_gap(PORTED_REASON)


def _take_over(settings: Settings) -> None:
    with messages.stopping_the_program():
        enable(settings.semantics)
        for path, samples, limit_bytes in settings.audits:
            try:
                table.attach(counters.mapped(table.Table, Path(path)), samples, limit_bytes)
            except FileNotFoundError:  # That run's launcher will see that its folder has gone.
                continue
            except OSError as error:
                raise SamebitsError(f"Cannot audit a process of this program: {error}") from error
            glue.watch_other_kernels()
    if settings.outcome_folder:
        repeatable.seed_tensorflow()
        last_values.keep_in(Path(settings.outcome_folder))
