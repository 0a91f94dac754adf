"""The vendor's two adapters, which hand TensorFlow's graphs to CANN: which one is installed, and
what we change inside npu_device. Nothing here imports an adapter before it is asked to.
"""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
import threading
from pathlib import Path
from typing import Any, Callable, NamedTuple

from samebits.base.errors import SamebitsError
from samebits.tf import installed, patches

BRIDGE, DEVICE = "npu_bridge", "npu_device"
TENSORFLOW_FOR = {BRIDGE: "1.15", DEVICE: "2.6"}
JIT_COMPILE = "jit_compile=True"
_DEVICE_MODULE = "npu_device.npu_device"
_OPEN = "open npu_device for this program"


class Adapter(NamedTuple):
    name: str
    folder: Path

    @property
    def is_stand_in(self) -> bool:
        """An imitation declares itself with this file, so that no report takes it for an NPU."""
        return (self.folder / "STAND_IN").exists()

    def is_imported(self) -> bool:
        """An adapter that is still importing TensorFlow has loaded nothing of CANN's yet."""
        module = sys.modules.get(self.name)
        return module is not None and not getattr(module.__spec__, "_initializing", False)


def find() -> Adapter | None:
    # Of the supported versions, only TensorFlow 1.15 has tensorflow_core.
    names = (BRIDGE, DEVICE) if _folder("tensorflow_core") else (DEVICE, BRIDGE)
    folders = ((name, _folder(name)) for name in names)
    return next((Adapter(name, folder) for name, folder in folders if folder), None)


def _folder(package: str) -> Path | None:
    try:
        spec = importlib.util.find_spec(package)
    except ValueError:  # find_spec raises this for a module that is in sys.modules without a spec.
        return None
    # A plain folder of that name is found too, but has no origin.
    return Path(spec.origin).parent if spec is not None and spec.origin else None


def marking(attribute: str) -> Any:
    """A context in which each new node gets this attribute, for an adapter's graph engine."""
    v1 = installed.tensorflow().compat.v1
    return v1.get_default_graph()._attr_scope({attribute: v1.AttrValue(b=True)})


def filter_variable(variable: str, change: Callable[[str], str]) -> None:
    """Whatever the program sets that environment variable to, CANN reads `change` of it."""
    putenv, unsetenv = os.putenv, os.unsetenv

    def put(name: Any, value: Any) -> None:
        putenv(name, change(os.fsdecode(value)) if os.fsdecode(name) == variable else value)

    def unset(name: Any) -> None:
        if os.fsdecode(name) == variable:
            put(name, "")
        else:
            unsetenv(name)

    # Before Python 3.9, os.environ has its own references to the two functions.
    for holder in (os, os.environ, os.environb):
        vars(holder).update(putenv=put, unsetenv=unset)


class NpuDevice:
    """Calls `before_opening(device, options)` whenever npu_device opens, whoever opens it.
    It opens with the options that this returns. `on_xla` hears how the program asks for XLA."""

    def __init__(
        self, before_opening: Callable[[int, Any], Any], on_xla: Callable[[str], None]
    ) -> None:
        self._before_opening, self._on_xla = before_opening, on_xla
        self._lock = threading.RLock()
        self._compiled: dict[int, Any] = {}  # the bodies whose jit_compile npu_device has dropped

    @staticmethod
    def opened_so_far() -> list[int]:
        return list(getattr(sys.modules.get(_DEVICE_MODULE), "_npu_device_instances", ()))

    @patches.needed(_OPEN)
    def watch(self, on_first_eager_work: Callable[[], None]) -> None:
        from tensorflow.python.eager import context, def_function
        from tensorflow.python.framework import ops

        has_told, jit = False, context.Context.optimizer_jit

        def set_jit(current: Any, is_on: bool) -> None:
            if is_on:
                self._on_xla("set_jit")
            jit.fset(current, is_on)

        def start_context(original: Any, current: Any) -> None:
            nonlocal has_told
            original(current)
            # If the program opens npu_device itself, that starts a context, so this is in time to
            # watch it.
            self._watch_opening()
            # Work in a Graph, as an Estimator's is, reaches the NPU through its Session.
            if not has_told and ops.executing_eagerly_outside_functions():
                with self._lock:
                    if not has_told:
                        has_told = True
                        on_first_eager_work()

        patches.wrap(context.Context, "ensure_initialized", start_context)
        patches.wrap(def_function.Function, "_initialize", self._use_function)
        context.Context.optimizer_jit = jit.setter(set_jit)

    def _use_function(self, _original: Any, *arguments: Any, **options: Any) -> Any:
        """Only a use counts, because Keras makes compiled functions as it is imported."""
        function = arguments[0]
        if function._jit_compile or id(_unwrapped(function._python_function)) in self._compiled:
            self._on_xla(JIT_COMPILE)
        return _original(*arguments, **options)

    def _make_function(
        self, original: Any, func: Any = None, *arguments: Any, **options: Any
    ) -> Any:
        def decorate(body: Any) -> Any:
            if options.get("jit_compile") or options.get("experimental_compile"):
                self._compiled[id(_unwrapped(body))] = body
            return original(body, *arguments, **options)

        return decorate if func is None else decorate(func)

    @patches.needed(_OPEN)
    def open(self, if_options_change: str) -> str:
        """Returns its name. It does not become the default. The message is for a later open()."""
        from tensorflow.python.eager.context import context as current_context

        context, package = current_context(), importlib.import_module(DEVICE)
        module: Any = importlib.import_module(_DEVICE_MODULE)
        self._watch_opening()
        # open() would replace TensorFlow's context, which has the program's seed and settings, and
        # an op running in it, unless that is of the adapter's class.
        its_class = patches.replace(module, "_ContextWithDefaultDevice", type(context))
        options, name = module.global_options().as_dict(), str(module.open().name())

        def open_again(original: Any, *arguments: Any, **keywords: Any) -> Any:
            if module.global_options().as_dict() != options:
                raise SamebitsError(if_options_change)
            if type(context) is not its_class:
                # as_default() needs that class. There, these two attributes are properties.
                thread_data = vars(context).pop("_thread_local_data")
                context.__class__, context.default_device = its_class, ""
                context._thread_local_data = thread_data
            return original(*arguments, **keywords)

        patches.replace(package, "open", patches.wrap(module, "open", open_again))
        return name

    def _watch_opening(self) -> None:
        """Only the innermost call knows the device for sure."""
        backends = getattr(sys.modules.get(_DEVICE_MODULE), "_npu_device_backends", None)
        if backends is None or hasattr(backends.Open, "__wrapped__"):
            return

        def open_device(
            original: Any, handle: Any, name: str, device: int, options: Any, *others: Any
        ) -> Any:
            return original(handle, name, device, self._before_opening(device, options), *others)

        patches.wrap(backends, "Open", open_device)
        # as_default() puts these in the place of tf.function and of its call. The first drops
        # jit_compile, and the second inlines a compiled function.
        module = sys.modules[_DEVICE_MODULE]
        patches.wrap(module, "npu_compat_function", self._make_function)
        patches.wrap(module, "_never_nested_function_call", self._use_function)


def _unwrapped(body: Any) -> Any:
    from tensorflow.python.util import tf_decorator

    inner = tf_decorator.unwrap(body)[1]
    return getattr(inner, "__func__", inner)
