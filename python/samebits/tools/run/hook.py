"""What site/sitecustomize.py calls inside the user's program."""

from __future__ import annotations

from pathlib import Path
from types import ModuleType

from samebits.base import messages, settings
from samebits.base.errors import SamebitsError
from samebits.native import counters
from samebits.ops.enabling import enable
from samebits.tf import glue, installed, repeatable
from samebits.tools.audit import table
from samebits.tools.audit.findings import PORTED_REASON
from samebits.tools.run import last_values

# Those of the audits that this process is part of, each with how to sample for it.
_tables: list[tuple[table.Table, str, int]] = []


def before_tensorflow(module: ModuleType) -> None:
    """A process that has TensorFlow but not an audit's table is one that the audit has missed."""
    with messages.stopping_the_program():
        for path, samples, limit_bytes in [] if _tables else settings.read().audits:
            try:
                _tables.append((counters.mapped(table.Table, Path(path)), samples, limit_bytes))
            except FileNotFoundError:  # That run's launcher will see that its folder has gone.
                continue
            except OSError as error:
                raise SamebitsError(f"Cannot audit a process of this program: {error}") from error


def after_import(module: ModuleType) -> None:
    if module.__name__ == "tensorflow":
        _take_over(settings.read())
    elif module.__name__ == "numpy.random":
        repeatable.seed_numpy(module)
    else:
        messages.note_gap(PORTED_REASON)


def _take_over(chosen: settings.Settings) -> None:
    with messages.stopping_the_program():
        enable(chosen.semantics)
        for shared, samples, limit_bytes in _tables:
            table.attach(shared, installed.version(), samples, limit_bytes)
            glue.watch_other_kernels()
    if chosen.outcome_folder:
        repeatable.seed_tensorflow()
        last_values.keep_in(Path(chosen.outcome_folder))
