"""Python runs this at the start of every process of a `samebits run`, through PYTHONPATH.

It imports as little as it can, so the program sees what it would see without it.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))
PACKAGE = os.path.normpath(f"{HERE}/../../..")


def _call_the_hook(function: str, module: ModuleType) -> None:
    import importlib.util

    # samebits is loaded by its path, because a child may be another Python, in which it is not
    # installed.
    if "samebits" not in sys.modules:
        spec: Any = importlib.util.spec_from_file_location("samebits", f"{PACKAGE}/__init__.py")
        sys.modules["samebits"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["samebits"])
    with importlib.import_module("samebits.base.imports").apart_from_the_program():
        getattr(importlib.import_module("samebits.tools.run.hook"), function)(module)


class _Loader:
    """Stands in for a module's own loader, until that has to run the module."""

    def __init__(self, own: Any) -> None:
        self._own = own

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own, name)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return next, (iter([self._own]),)  # A pickle holds the module's own loader, and not this.

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._own
        if module.__name__ == "tensorflow":
            _call_the_hook("before_tensorflow", module)
        self._own.exec_module(module)
        replay: Any = sys.modules.get("samebits_replay")
        if replay and module.__name__ in replay.AFTER_IMPORT:
            replay.after_import(module)
        else:
            _call_the_hook("after_import", module)


class TensorFlowWatcher:
    """Calls the hook when the program's own import of one of these modules finishes."""

    def __init__(self, *names: str) -> None:
        self._names = names

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._names:
            return None
        others = (f for f in sys.meta_path if f is not self and hasattr(f, "find_spec"))
        spec: Any = next(filter(None, (f.find_spec(name, path, target) for f in others)), None)
        if spec is not None and spec.loader is not None:
            spec.loader = _Loader(spec.loader)
        return spec


def _run_the_next_sitecustomize() -> None:
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


def watch_imports() -> None:
    """pytest's plugin calls this too, for its own process."""
    watched = ["tensorflow", "npu_bridge", "npu_device"]
    # The settings are searched as text, because importing json here would slow every Python's
    # start.
    settings = os.environ.get("SAMEBITS_SETTINGS", "")
    if '"audits"' in settings:  # Keras may come after TensorFlow. These are in tf/lines.py too.
        watched += ["keras.src.ops.operation", "keras.engine.base_layer_v1"]
        watched += [f"{name}.engine.base_layer" for name in ("keras", "keras.src", "tf_keras.src")]
    if "samebits_replay" in sys.modules:  # under `samebits compare`
        watched += [*sys.modules["samebits_replay"].AFTER_IMPORT, "numpy.random"]
    # Under nested runs, a watcher is there already. Two of them would ask each other without end.
    others = [finder for finder in sys.meta_path if type(finder).__name__ != "TensorFlowWatcher"]
    sys.meta_path[:] = [TensorFlowWatcher(*watched), *others]


if __name__ == "sitecustomize":
    if "REPLAY_FOR_SAMEBITS" in os.environ:
        __import__("samebits_replay").start()
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
    watch_imports()
    _run_the_next_sitecustomize()
