"""Our side of a comparison, with proof that it was our kernel that ran."""

from __future__ import annotations

from samebits import counters, glue
from samebits.errors import SamebitsError
from samebits.parity import evaluate
from samebits.parity.formats import Array, Format


def our_kernel(op: str, form: Format, semantics: str) -> evaluate.Kernel:
    loaded = glue.load()
    kernel = evaluate.on_bits(lambda x, y: loaded.ops[op](x, y, semantics), form)

    def run_and_prove(x: Array, y: Array) -> Array:
        before = counters.launches()[op]
        try:
            bits = kernel(x, y)
        except loaded.tf.errors.OpError as error:
            raise SamebitsError(f"{op} failed in {form.name}: {error.message}") from error
        if counters.launches()[op] == before:
            raise SamebitsError(f"{op} gave a result, but our kernel was not launched.")
        return bits

    return run_and_prove
