"""An adapter takes only graphs, so its runners make one of every function."""

from __future__ import annotations

from typing import Any

from samebits.runtime import installed
from samebits.runtime.runner import Function, Runner, Shapes


class SessionRunner(Runner):
    compiles = True

    def __init__(self, config: Any) -> None:
        super().__init__()
        self._config = config

    def prepare(self, function: Function, dtype: str, shapes: Shapes) -> Function:
        return self._in_session(function, dtype, shapes, self._config)


class FunctionRunner(Runner):
    compiles = True

    def prepare(self, function: Function, dtype: str, shapes: Shapes) -> Function:
        tf = installed.tensorflow()
        # Without a signature, every shape would be a new graph for GE to compile.
        signature = [tf.TensorSpec(shape, dtype) for shape in shapes]
        # By keyword, because in a ported program npu_device's tf.function takes it no other way.
        graph = tf.function(
            lambda *inputs: function(*inputs), input_signature=signature, autograph=False
        )
        return lambda *arrays: [result.numpy() for result in graph(*arrays)]
