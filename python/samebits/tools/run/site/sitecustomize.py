"""Python runs this at the start of every process of a `samebits run`, through PYTHONPATH.

It imports as little as it can, so the program sees what it would see without it.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))
PACKAGE = os.path.normpath(f"{HERE}/../../..")


def _hook() -> Any:
    import importlib.util

    # By its path, because a child may be another Python, in which samebits is not installed.
    if "samebits" not in sys.modules:
        spec: Any = importlib.util.spec_from_file_location("samebits", f"{PACKAGE}/__init__.py")
        sys.modules["samebits"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["samebits"])
    return importlib.import_module("samebits.tools.run.hook")


class TensorFlowWatcher:
    """Calls the hook when the program's own import of one of these modules finishes."""

    def __init__(self, *names: str) -> None:
        self._names = names

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._names:
            return None
        others = (f for f in sys.meta_path if f is not self and hasattr(f, "find_spec"))
        spec: Any = next(filter(None, (f.find_spec(name, path, target) for f in others)), None)
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_call_the_hook(module: ModuleType) -> None:
            execute(module)
            _hook().after_import(module)

        spec.loader.exec_module = execute_and_call_the_hook
        found: ModuleSpec = spec
        return found


def _run_the_next_sitecustomize() -> None:
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
# Two watchers would ask each other without end. The other is that of an inner `samebits run`.
is_watched = any(type(finder).__name__ == "TensorFlowWatcher" for finder in sys.meta_path)
if not is_watched:
    watched = ["tensorflow", "npu_bridge", "npu_device"]
    # Under `samebits compare`. Reading the settings properly would take imports.
    if '"outcome_folder"' in os.environ.get("SAMEBITS_SETTINGS", ""):
        __import__("random").seed(0)
        watched.append("numpy.random")
    sys.meta_path.insert(0, TensorFlowWatcher(*watched))
_run_the_next_sitecustomize()
