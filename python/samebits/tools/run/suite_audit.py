"""One audit of a whole test suite, from inside its process, read in parts: one for each test."""

from __future__ import annotations

import os
import sys
from typing import Sequence

from samebits import native, routes
from samebits.base import settings
from samebits.native.run_folder import Ended, RunFolder, Started
from samebits.tf import adapters
from samebits.tools.audit import listening, live, reading
from samebits.tools.audit.children import Children
from samebits.tools.run import hook
from samebits.tools.run.site import sitecustomize
from samebits.tools.run.suite_tally import Failure, Tally


class SuiteAudit:
    """It leaves the import of TensorFlow to the tests, which may want to configure it first."""

    def __init__(self, level: str) -> None:
        chosen = settings.read()
        live.require_tensors(chosen)
        self.tally = Tally(level, native.audited_ops(chosen))
        self._folder, self._process = RunFolder.create(), os.getpid()
        self._folder.add(Started(self.tally.ops, "", str(routes.choose(chosen).info)))
        listening.prepare(self._folder.table, other_ops=False)
        self._parts: reading.Parts | None = reading.Parts(self._folder)
        self._children = Children(self._folder)
        sitecustomize.watch_imports()
        if "tensorflow" in sys.modules:
            hook.before_tensorflow(sys.modules["tensorflow"])
        for name in filter(sys.modules.__contains__, ("tensorflow", *adapters.TENSORFLOW_FOR)):
            hook.after_import(sys.modules[name])

    def end_part(self, name: str, accept: Sequence[str] = ()) -> Failure | None:
        """Adds to the tally what has happened since the last part."""
        return self.tally.add(name, self._parts.next(accept)) if self._parts else None

    def close(self, last_part: str = "") -> None:
        if self._parts is not None and os.getpid() == self._process:
            hook.leave(self._folder.path)
            self._children.release()
            self._folder.add(Ended(0, ""))
            self.end_part(last_part)
            self._parts = None
            self._folder.delete()
