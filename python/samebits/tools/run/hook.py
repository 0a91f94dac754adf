"""What site/sitecustomize.py calls inside the user's program."""

from __future__ import annotations

import sys
from pathlib import Path
from types import ModuleType

from samebits.base import messages, settings
from samebits.base.errors import SamebitsError
from samebits.native import table
from samebits.ops.enabling import enable
from samebits.tf import glue, lines, repeatable
from samebits.tools.audit import children, listening
from samebits.tools.audit.findings import PORTED_REASON
from samebits.tools.run import last_values, stalls

_tables: dict[Path, table.Table] = {}  # by folder, of the audits that this process is part of
_started: set[Path] = set()


def before_tensorflow(module: ModuleType) -> None:
    """A process that has TensorFlow but not an audit's table is one that the audit has missed."""
    with messages.stopping_the_program():
        for folder in set(map(Path, settings.read().audits)) - set(_tables):
            try:
                _tables[folder] = table.mapped(folder)
                if folder not in children.OF_THIS_PROCESS:
                    children.hold(folder)
            except FileNotFoundError:  # That run's launcher will see that its folder has gone.
                continue
            except OSError as error:
                raise SamebitsError(f"Cannot audit a process of this program: {error}") from error


def leave(folder: Path) -> None:
    """Ends this process's part in that audit."""
    mapped = _tables.pop(folder, None)
    if mapped is not None and folder in _started:
        listening.stop(folder, mapped)


def after_import(module: ModuleType) -> None:
    if module.__name__ == "tensorflow":
        _take_over(settings.read())
    elif module.__name__ == "numpy.random":
        repeatable.seed_numpy(module, _entropy_for("NumPy"))
    elif module.__name__ in lines.LAYER_CLASSES:
        lines.watch_layers()
    else:
        messages.note_gap(PORTED_REASON)


def _entropy_for(purpose: str) -> repeatable.Entropy:
    return lambda bits: sys.modules["samebits_replay"].generator(purpose).getrandbits(bits)


def _take_over(chosen: settings.Settings) -> None:
    with messages.stopping_the_program():
        if not glue.chosen():  # Only the launcher chooses rules for a program.
            enable(chosen.semantics if chosen.run_folder and chosen.semantics else None)
        for folder in set(_tables) - _started:
            _started.add(folder)
            listening.start(folder, _tables[folder])
    if chosen.outcome_folder:
        if "samebits_replay" in sys.modules:  # The program may have dropped its setting.
            repeatable.seed_tensorflow(_entropy_for("TensorFlow"))
        repeatable.hide_determinism_from_keras()
        last_values.keep_in(Path(chosen.outcome_folder))
        repeatable.watch_callbacks(stalls.StallWatch(chosen.outcome_folder).around)
