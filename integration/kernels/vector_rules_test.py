"""The real kernels keep the rules for vector functions, and each rule has a sample that breaks it."""

import pytest

from integration.support.variants import copy_with_edits
from samebits.native import toolchain
from tools import vector_rules

FRAME = """
#include "kernel_operator.h"
struct Options { int a; };
__aicore__ inline void Plain() {}
__simd_vf__ inline void Other() {}
__simd_callee__ inline void Twice(uint16_t n) {
  for (uint16_t i = 0; i < n; ++i) { for (uint16_t j = 0; j < n; j++) {} }
}
"""
LOOP = "for (uint16_t {0} = 0; {0} < n; ++{0})"


def function(body="", parameters="__ubuf__ T* x, uint16_t n, float scale"):
    return f"template <typename T> __simd_vf__ inline void Sample({parameters}) {{ {body} }}"


SAMPLES = [
    (None, function(f"{LOOP.format('a')} {LOOP.format('b')} {{ Twice(n); }}")),
    (
        None,
        function("constexpr int k = sizeof(T) > 2 ? 8 / 2 : 1; if constexpr (k == 4 && k > 0) {}"),
    ),
    (None, function(parameters=", ".join(f"float p{i}" for i in range(16)))),
    ("argument-count", function(parameters=", ".join(f"float p{i}" for i in range(17)))),
    ("argument-count", function(parameters=", ".join(f"uint64_t p{i}" for i in range(9)))),
    ("argument-kind", function(parameters="float& scale")),
    ("argument-kind", function(parameters="T* x")),
    ("argument-kind", function(parameters="__gm__ float* x")),
    ("argument-kind", function(parameters="float table[4]")),
    ("argument-kind", function(parameters="Options options")),
    ("argument-kind", function(parameters="__ubuf__ Options* options")),
    ("argument-kind", function(parameters="void (*callback)()")),
    ("entry", "__simd_vf__ inline int Sample() { return 0; }"),
    ("entry", "struct Kernel { __simd_vf__ inline void Sample() {} };"),
    ("entry", "void Kernel() { asc_vf_call<Twice>(1); }"),
    ("loop-form", function("for (uint32_t i = 0; i < n; ++i) {}")),
    ("loop-form", function("for (uint16_t i = 1; i < n; ++i) {}")),
    ("loop-form", function("for (uint16_t i = 0; i < n; i += 2) {}")),
    ("loop-form", function(LOOP.format("i") + "{ n -= 1; }")),
    ("loop-form", function("while (n) {}")),
    ("loop-depth", function(" ".join(map(LOOP.format, "abcde")) + "{}")),
    ("loop-depth", function(" ".join(map(LOOP.format, "abc")) + "{ Twice(n); }")),
    ("branch", function("if (n) {}")),
    ("branch", function("uint16_t m = n ? 1 : 2;")),
    ("branch", function(LOOP.format("i") + "{ break; }")),
    ("branch", function(LOOP.format("i") + "{ continue; }")),
    ("branch", "__simd_callee__ inline void Sample(int n) { switch (n) {} }"),
    ("scalar-arithmetic", function("uint32_t m = n % 5;")),
    ("scalar-arithmetic", function("float m = scale * 2;")),
    ("call", function("Plain();")),
    ("call", function("Other();")),
    ("call", function("AscendC::GetBlockIdx();")),
    ("call", function("std::abs(*x);")),
    ("call", "__simd_callee__ inline void Sample() { Sample(); }"),
]


def kernels_in(root):
    return vector_rules.parse(root, root / "kernels/cann/entry.h")


@pytest.mark.parametrize(("rule", "sample"), SAMPLES)
def test_sample(tmp_path, rule, sample):
    (tmp_path / "sample.cc").write_text(FRAME + sample)
    violations = vector_rules.parse(toolchain.source_root(), tmp_path / "sample.cc").violations()
    assert [violation.rule for violation in violations] == ([rule] if rule else [])


def test_the_real_kernels_keep_every_rule():
    kernels = kernels_in(toolchain.source_root())
    assert not list(kernels.violations())
    checked = {
        function.spelling
        for mark in (vector_rules.ENTRY, vector_rules.CALLEE)
        for function in kernels.marked(mark)
    }
    assert checked >= {"VectorLoop", "AddIndexTerm", "Apply", "Test", "Multiply", "Divide", "Pass"}


def test_a_slip_in_a_real_kernel_is_seen_through_the_templates(tmp_path):
    mark = "__simd_callee__ inline static void Apply"
    copy_with_edits(tmp_path, {"kernels/ops/relu6_grad.h": (mark, "inline static void Apply")})
    (violation,) = kernels_in(tmp_path).violations()
    assert violation.rule == "call"
    assert "vector_loop.h" in violation.place
