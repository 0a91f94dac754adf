"""Keeps the import paths working under which earlier releases named their classes."""

from __future__ import annotations

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "samebits.audit.live": "samebits.tools.audit.live",
    "samebits.audit.report": "samebits.tools.audit.findings",
    "samebits.commands.main": "samebits.cli.commands",
    "samebits.comparing.report": "samebits.tools.compare.verdict",
    "samebits.direct": "samebits.routes.direct",
    "samebits.dumps.report": "samebits.tools.check.dumps",
    "samebits.errors": "samebits.base.errors",
    "samebits.parity.arrays_report": "samebits.tools.check.arrays",
    "samebits.parity.audit_report": "samebits.tools.audit.findings",
    "samebits.parity.report": "samebits.tools.check.tally",
    "samebits.scanning.report": "samebits.tools.scan.nodes",
}
FOLDERS = {name.rpartition(".")[0] for name in MOVED} - {"samebits"}


class Finder:
    """Python asks it for a module that no file has. Such a module is the one at its new place."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name in MOVED or name in FOLDERS:
            return ModuleSpec(name, self, is_package=name in FOLDERS)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in MOVED:
            sys.modules[module.__name__] = importlib.import_module(MOVED[module.__name__])
        for name in MOVED:  # so that a folder has its modules as attributes
            if name.startswith(f"{module.__name__}."):
                importlib.import_module(name)
