"""A form of a call that the simulator lacks, or the 950 does, fails to compile."""

import subprocess

import pytest

from samebits.native import toolchain

FRAME = """
#include "kernel_operator.h"
using namespace AscendC;
using namespace AscendC::Reg;
constexpr CastTrait kWiden{RegLayout::ZERO, SatMode::UNKNOWN, MaskMergeMode::ZEROING};
constexpr CastTrait kNarrow{RegLayout::ZERO, SatMode::SAT, MaskMergeMode::ZEROING, RoundMode::CAST_RINT};
constexpr DivSpecificMode kFlushing{MaskMergeMode::ZEROING, false, DivAlgo::PRECISION_1ULP_FTZ_TRUE}, kByFlag{};
void Kernel(float* ub, LocalTensor<float> local, GlobalTensor<float> global, uint32_t count) {
  RegTensor<float> f; RegTensor<half> h; RegTensor<bfloat16_t> b;
  RegTensor<uint32_t> u; RegTensor<int32_t> i; MaskReg m;
  %s;
}
"""
# Each refused form, beside the nearest one that works.
FORMS = {
    "Mul<float, MaskMergeMode::MERGING>(f, f, f, m)": "Mul<float, MaskMergeMode::ZEROING>(f, f, f, m)",
    "Mul<half>(f, f, f, m)": "Mul<half>(h, h, h, m)",
    "Muls(b, b, bfloat16_t{}, m)": "Muls(h, h, half{}, m)",
    "And(f, f, f, m)": "And(u, u, u, m)",
    "ShiftRights(u, u, 1, m)": "ShiftRights(u, u, int16_t{1}, m)",
    "ShiftLefts(i, i, int16_t{1}, m)": "ShiftLefts(u, u, int16_t{1}, m)",
    "Sub(f, f, f, m)": "Sub(i, i, i, m)",
    "MulAddDst(h, h, h, m)": "MulAddDst(f, f, f, m)",
    "Arange(u, 0)": "Arange(i, 0)",
    "Div<half, &kFlushing>(h, h, h, m)": "Div<float, &kFlushing>(f, f, f, m)",
    "Div(f, f, f, m)": "Div<float, &kFlushing>(f, f, f, m)",
    "Div<float, &kByFlag>(f, f, f, m)": "Div<float, &kFlushing>(f, f, f, m)",
    "Cast<half, float, kWiden>(h, f, m)": "Cast<half, float, kNarrow>(h, f, m)",
    "Cast<float, half, kNarrow>(f, h, m)": "Cast<float, half, kWiden>(f, h, m)",
    "LoadAlign<float, LoadDist::DIST_BRC_B16>(f, ub)": "LoadAlign<float, LoadDist::DIST_BRC_B32>(f, ub)",
    "LoadAlign(f, ub, m)": "StoreAlign(ub, f, m)",
    "Gather(f, ub, i, m)": "Gather(f, ub, u, m)",
    "UpdateMask<float>(64U)": "UpdateMask<float>(count)",
    "SetCtrlSpr<53, 53>(1)": "SetCtrlSpr<48, 48>(1)",
    "DataCopyPad(local, global, {}, {true, 0, 2, 1.0F})": "DataCopyPad(local, global, {}, {})",
    "NdDmaLoopInfo<1> padded{{1}, {1}, {8}, {2}, {2}}": "NdDmaLoopInfo<1> plain{{1}, {1}, {8}}",
}


def compile_errors(statements):
    includes = [f"-I{toolchain.source_root()}", f"-I{toolchain.source_root()}/kernels/sim/include"]
    command = [*toolchain.compiler(), "-std=c++17", "-fsyntax-only", *includes, "-x", "c++", "-"]
    result = subprocess.run(command, input=FRAME % statements, capture_output=True, text=True)
    return result.stderr if result.returncode else ""


def test_the_neighbours_compile():
    assert not compile_errors(";\n".join(FORMS.values()))


@pytest.mark.parametrize("form", FORMS)
def test_it_is_refused(form):
    assert "error" in compile_errors(form)
