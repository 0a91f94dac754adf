"""Runs ops on raw bits, with proof of whose kernel it was."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable, Iterator, Sequence

import numpy as np

from samebits import routes
from samebits.base.bits import Array, Format
from samebits.base.errors import SamebitsError
from samebits.base.settings import Settings
from samebits.routes.route import Route
from samebits.routes.runners import Function, Runner, Shapes
from samebits.tf import installed

Kernel = Callable[[Array, Array], Array]


def on_bits(runner: Runner, function: Function, form: Format, shapes: Shapes) -> Function:
    """As `runner.prepare`, from bits to bits."""
    numbers = installed.tensorflow().as_dtype(form.name).as_numpy_dtype
    prepared = runner.prepare(function, form.name, shapes)

    def run(*inputs: Array) -> list[Array]:
        results = prepared(*(np.asarray(bits).view(numbers) for bits in inputs))
        return [np.asarray(result, numbers).view(form.bits) for result in results]

    return run


def for_any_shapes(runner: Runner, op: Callable[[Any, Any], Any], form: Format) -> Kernel:
    run = on_bits(runner, lambda x, y: [op(x, y)], form, (None, None))
    return lambda x, y: run(x, y)[0]


@contextlib.contextmanager
def _naming_failures(op: str, form: Format) -> Iterator[None]:
    try:
        yield
    except installed.tensorflow().errors.OpError as error:
        raise SamebitsError(f"{op} failed in {form.name}: {error.message}") from error


@contextlib.contextmanager
def proven(route: Route, op: str, form: Format) -> Iterator[None]:
    """Raises SamebitsError if the op fails within the block, or the wrong kernel answers."""
    with _naming_failures(op, form), route.proving(op):
        yield


def _convolved(images: Any) -> Any:
    """In float32, which every TensorFlow can convolve. The result is not compared."""
    tf = installed.tensorflow()
    weights = np.ones((1, 1, int(images.shape[-1]), 16), np.float32)
    return tf.cast(tf.nn.conv2d(tf.cast(images, "float32"), weights, 1, "SAME"), images.dtype)


class OurKernels:
    """Our side of a comparison, on this process's route. Close it afterwards."""

    def __init__(self, settings: Settings) -> None:
        routes.refuse_to_pass_over_a_chip(settings)
        self.route = routes.started(settings)
        self.runner = self.route.runner()
        self.kernel = functools.lru_cache(maxsize=None)(self._kernel)

    def close(self) -> None:
        self.runner.close()

    def _kernel(self, op: str, form: Format, semantics: str) -> Kernel:
        emit = self.route.emitters[op]
        run = for_any_shapes(self.runner, lambda x, y: emit(x, y, semantics), form)
        return proven(self.route, op, form)(run)

    def in_a_static_graph(
        self, op: str, form: Format, semantics: str, pairs: Sequence[tuple[Array, Array]]
    ) -> list[Array]:
        """The result for each pair of inputs, from one graph that knows all their shapes.

        Results of four dimensions also feed a convolution, so that the graph engine labels their
        tensors NHWC as it does in a real model. It picks a kernel by that label too.
        """
        emit, inputs = self.route.emitters[op], [bits for pair in pairs for bits in pair]

        def nodes(*feeds: Any) -> list[Any]:
            results = [emit(x, y, semantics) for x, y in zip(feeds[::2], feeds[1::2])]
            return results + [_convolved(z) for z in results if len(z.shape) == 4]

        with proven(self.route, op, form):
            graph = on_bits(self.runner, nodes, form, [bits.shape for bits in inputs])
            return graph(*inputs)[: len(pairs)]

    def chained(self, op: str, form: Format, x: Array, y: Array) -> Array:
        """op(op(x, y), y) in float32, under the default rules, with nothing between the two."""
        with _naming_failures(op, form):
            result = self.route.run_chained(self.runner, op, form.decode(x), form.decode(y))
        return form.raw_bits(result)
