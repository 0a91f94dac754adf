"""Opens npu_device for a program that does not open it itself.

It must be open before any TensorFlow work. But opening fixes its options and TensorFlow's, which
the program may still want to set, so it waits for the first work.
"""

from __future__ import annotations

import functools
import importlib
from typing import Any, Callable

from samebits.errors import SamebitsError


def open_on_first_use(before_opening: Callable[[], None]) -> None:
    from tensorflow.python.eager import context

    earlier = context.context_safe()
    if earlier is not None and earlier._context_handle is not None:
        raise SamebitsError(
            "enable() came too late: TensorFlow has started, and npu_device must be opened first. "
            "Restart, and call enable() before any other TensorFlow work."
        )
    package: Any = importlib.import_module("npu_device")
    module: Any = importlib.import_module("npu_device.npu_device")
    open_device = module.open

    # Given any other class of context, open() would replace it and lose the program's seed.
    class Context(module._ContextWithDefaultDevice):
        waiting = True

        def ensure_initialized(self) -> None:
            if self.opens_now():
                open_after_start().as_default()
            super().ensure_initialized()

        def device(self, name: str | None) -> Any:
            if self.opens_now():
                # Once open, the adapter ignores the program's device scopes. So does the first.
                self.ensure_initialized()
                name = self.default_device
            return super().device(name)

        def opens_now(self) -> bool:
            # A program that left eager mode reaches the NPU through its Sessions.
            return bool(self.waiting and context.default_execution_mode == context.EAGER_MODE)

    current: Any = Context()
    if earlier is not None:
        vars(current).update(
            {name: value for name, value in vars(earlier).items() if name != "_thread_local_data"}
        )

    @functools.wraps(open_device)
    def open_after_start(*arguments: Any, **options: Any) -> Any:
        current.waiting = False
        before_opening()
        current.ensure_initialized()
        return open_device(*arguments, **options)

    package.open = module.open = open_after_start
    context._set_context(current)
