"""For each op in the list, our public function and TensorFlow's own op."""

import functools

import samebits
from samebits import native, ops
from samebits.tf import installed


def _public_function(op):
    module = vars(ops.module_of(op))
    (name,) = set(module) & set(samebits.__all__)
    return getattr(samebits, name)


OURS = {op: _public_function(op) for op in native.ops()}
STOCK = {name: functools.partial(installed.stock_op, op) for name, op in native.ops().items()}
