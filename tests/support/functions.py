"""For each op in the list, our public function and TensorFlow's own op."""

import functools

import samebits
from samebits import native, ops
from samebits.tf import installed

_BY_MODULE = {getattr(samebits, name).__module__: name for name in samebits.__all__}
OURS = {op: getattr(samebits, _BY_MODULE[ops.module_of(op).__name__]) for op in native.ops()}
STOCK = {name: functools.partial(installed.stock_op, op) for name, op in native.ops().items()}
