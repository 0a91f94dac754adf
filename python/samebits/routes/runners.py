"""Runs functions of tensors on NumPy arrays: the one way in which checks and witnesses call ops."""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Optional, Sequence

from samebits.tf import installed

# Takes its inputs one by one, and returns a list of results.
Function = Callable[..., Any]
Shapes = Sequence[Optional[Sequence[int]]]


class Runner:
    """On the CPU: eagerly, or in a Session if the program has left eager mode."""

    compiles = False  # whether a graph of static shapes takes another path than a dynamic one

    def __init__(self) -> None:
        self._session: Any = None

    def prepare(self, function: Function, dtype: str, shapes: Shapes) -> Function:
        """The function, on arrays of that type and those shapes. None stands for any shape."""
        tf = installed.tensorflow()

        def on_cpu(*inputs: Any) -> Any:
            with tf.device("/CPU:0"):
                return function(*map(tf.convert_to_tensor, inputs))

        if not tf.executing_eagerly():
            return self._in_session(on_cpu, dtype, shapes)
        return lambda *arrays: [result.numpy() for result in on_cpu(*arrays)]

    def close(self) -> None:
        if self._session is not None:
            self._session.close()
            self._session = None

    def _in_session(
        self, function: Function, dtype: str, shapes: Shapes, config: Any = None
    ) -> Function:
        """One Session serves all, because the graph engine stops with its last Session."""
        v1 = installed.tensorflow().compat.v1
        if self._session is None:
            self._session = v1.Session(graph=v1.Graph(), config=config)
        # The inputs are placeholders, because TensorFlow's graph optimizer rewrites nodes whose
        # operands are constants.
        with self._session.graph.as_default():
            feeds = [v1.placeholder(dtype, shape) for shape in shapes]
            results = function(*feeds)
        return lambda *arrays: self._session.run(results, dict(zip(feeds, arrays)))


class SessionRunner(Runner):
    """For an adapter, which takes only graphs."""

    compiles = True

    def __init__(self, config: Any) -> None:
        super().__init__()
        self._config = config

    def prepare(self, function: Function, dtype: str, shapes: Shapes) -> Function:
        return self._in_session(function, dtype, shapes, self._config)


class FunctionRunner(Runner):
    """For npu_device, which takes each tf.function."""

    compiles = True

    def __init__(self, device: Callable[[], str | None]) -> None:
        """The function opens npu_device and gives its name, unless the program has done so."""
        super().__init__()
        self._device = device

    def prepare(self, function: Function, dtype: str, shapes: Shapes) -> Function:
        tf = installed.tensorflow()
        # Without a signature, every shape would be a new graph for GE to compile.
        signature = [tf.TensorSpec(shape, dtype) for shape in shapes]
        # By keyword, because in a ported program npu_device's tf.function takes it no other way.
        graph = tf.function(
            lambda *inputs: function(*inputs), input_signature=signature, autograph=False
        )

        def run(*arrays: Any) -> list[Any]:
            inputs, device = list(map(tf.convert_to_tensor, arrays)), self._device()
            concrete = graph.get_concrete_function()
            with tf.device(device) if device else contextlib.nullcontext():
                results = concrete(*inputs)
            return [result.numpy() for result in results]

        return run
