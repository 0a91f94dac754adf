"""Under `samebits compare`, notices a program that hangs for want of a second thread.

Python code that TensorFlow calls holds one of its threads. If that is the only one, and the code
waits for more of TensorFlow's work, neither goes on. Then two of Python's threads wait inside
TensorFlow. If the code only waits for its input, one does.
"""

from __future__ import annotations

import sys
import threading
import time
from typing import Any, Callable, NamedTuple

from samebits.base import events

_STALL_SECONDS = 5


class Stalled(NamedTuple):
    reason: str


class StallWatch:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._running: set[object] = set()
        self._thread: threading.Thread | None = None

    def around(self, callback: Callable[..., Any], *arguments: Any) -> Any:
        if self._thread is None or not self._thread.is_alive():
            self._thread = threading.Thread(target=self._watch, daemon=True)
            self._thread.start()
        token = object()
        self._running.add(token)
        try:
            return callback(*arguments)
        finally:
            self._running.discard(token)

    def _watch(self) -> None:
        while True:
            running, start = set(self._running), time.process_time()
            time.sleep(_STALL_SECONDS)
            is_idle = time.process_time() - start < 0.05 * _STALL_SECONDS
            modules = [str(one.f_globals.get("__name__")) for one in sys._current_frames().values()]
            waiting = sum(module.startswith(("tensorflow", "samebits.tf.")) for module in modules)
            if is_idle and running & self._running and waiting > 1:
                events.append(self._folder, Stalled("the program hangs with one inter-op thread"))
