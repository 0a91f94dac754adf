"""A further op costs its arithmetic, its entry in the list, and its Python module.

docs/internals/architecture.md walks through these same edits.
"""

import json

from integration.support.variants import variant
from tests.support.programs import command, script

# Mul in float16 alone, which needs no flushing, so that the list's choice of types is tried too.
ARITHMETIC = """
#include "kernels/ops/arithmetic.h"

namespace samebits::on_core {

template <typename T, Semantics kSemantics>
struct Arithmetic<Mul, T, kSemantics> {
  using Bits = typename Format<T>::Bits;
  struct Constants {};

  __simd_callee__ inline static void Prepare(Constants&) {}

  __simd_callee__ inline static void Apply(Register<T>& z, Register<T>& x, Register<T>& y,
                                           Constants&, Reg::MaskReg& all) {
    Multiply<T>(z, x, y, all);
  }
};

}  // namespace samebits::on_core
"""
ENTRY = """
struct Mul {
  static constexpr OpSpec kSpec{
      "Mul", {"x", "y"}, "z", 0b0010, ShapeRule::kBroadcast, {0, 0.5}, kOnRequest};
};

using Ops ="""
MODULE = """
from samebits.ops.mul_no_nan import HARD_INPUTS, gradient

CAVEAT, THRESHOLDS, WORKLOADS = None, (), {}


def rules(arithmetic, x, y):
    return arithmetic.multiply(arithmetic.read(x), arithmetic.read(y))
"""
EDITS = {
    "kernels/ops/mul.h": ARITHMETIC,
    "kernels/ops/ops.h": ('relu6_grad.h"', 'relu6_grad.h"\n#include "kernels/ops/mul.h"'),
    "kernels/ops/op_list.h": ("using Ops =", ENTRY, "ReluGrad>;", "ReluGrad, Mul>;"),
    "python/samebits/ops/mul.py": MODULE,
}


def test_a_new_op_passes_parity_and_is_launched_modelled_and_packaged(tmp_path):
    env = variant(tmp_path, EDITS)
    checked = {**env, "SAMEBITS_BACKEND": "sim-checked"}
    report = json.loads(command("check", "--json", "--ops", "Mul", env=checked).stdout)
    references = [row["reference"].split()[0] for row in report["rows"]]
    assert references == ["TensorFlow", "NumPy", "TensorFlow"]
    assert all(row["elements"] > 100_000 for row in report["rows"])
    assert (report["mismatches"], report["departures"]) == (0, 0)

    text = "import tensorflow as tf; print((tf.constant([-0.0, 2], tf.float16) * 3).numpy())"
    result = command("run", "--ops", "Mul", script(tmp_path, text), env=env)
    assert result.stdout == "[-0.  6.]\n"
    assert "launches: MulNoNan 0, Relu6Grad 0, Mul 1\n" in result.stderr

    bench = command("bench", "--json", "--op", "Mul", "--shapes", "9x3", "3", env=env)
    (timed,) = json.loads(bench.stdout)["results"]
    assert (timed["modelled_seconds"] > 0, timed["modelled_vendor_seconds"]) == (True, None)

    command("package", "--source-only", tmp_path / "project", env=env)
    assert list((tmp_path / "project").rglob("samebits_mul.cpp"))
