"""Our side of a comparison, with proof that it was our kernel that ran."""

from __future__ import annotations

from samebits import counters, glue
from samebits.errors import SamebitsError
from samebits.launching import adapter, node_log
from samebits.parity import evaluate
from samebits.parity.formats import Array, Format


def our_kernel(op: str, form: Format, semantics: str) -> evaluate.Kernel:
    loaded = glue.load()
    on_adapter = loaded.route.name == "adapter"
    if on_adapter:
        adapter.start()
    kernel = evaluate.on_bits(lambda x, y: loaded.ops[op](x, y, semantics), form)

    def run_and_prove(x: Array, y: Array) -> Array:
        before = counters.launches()[op]
        try:
            bits = kernel(x, y)
        except loaded.tf.errors.OpError as error:
            raise SamebitsError(f"{op} failed in {form.name}: {error.message}") from error
        # Only our package has a kernel for a node that our plugin took.
        if not (node_log.read().ours[op] if on_adapter else counters.launches()[op] != before):
            raise SamebitsError(f"{op} gave a result, but our kernel was not launched.")
        return bits

    return run_and_prove
