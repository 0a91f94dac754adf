"""Breaks the real kernel source, one way at a time. Each mutant compiles, and is caught as named."""

import ctypes
import itertools
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from integration.support.variants import edited
from samebits import SamebitsError, native
from samebits.base.bits import FORMATS
from samebits.base.differences import compare
from samebits.native import libraries, toolchain
from samebits.ops import rules
from samebits.ops.values import crossed
from samebits.tools.check import cases
from tests.support import on_bits

BUFFERS, KERNEL, PIPELINE = "device/buffers.h", "device/elementwise.h", "device/pipeline.h"
FLAT, DRIVER = "device/flat.h", "device/broadcast.h"
LOOP, TABLE = "device/vector_loop.h", "device/index_table.h"
RELU, UNDERFLOW = "ops/relu6_grad.h", "ops/underflow.h"
DIV, QUOTIENT, PLAIN_RELU = "ops/div_no_nan.h", "ops/quotient.h", "ops/relu_grad.h"
LATER_OPS = (DIV, QUOTIENT, PLAIN_RELU)
TABLE_BARRIER = "Reg::LocalMemBar<Reg::MemType::VEC_STORE, Reg::MemType::VEC_LOAD>();"


def lock(pipe):
    return f"AscendC::Mutex::Lock<{pipe}>(Mutex());"


def unlock(pipe):
    return f"AscendC::Mutex::Unlock<{pipe}>(Mutex());"


def no_mutex(pipe):
    return (lock(pipe), "", unlock(pipe), "")


def unguarded(name):
    return (
        f"{name}.EndVectorWork();",
        "",
        f"{name}.BeginVectorWork();",
        f"{name}.BeginVectorWork(); {name}.EndVectorWork();",
    )


# name: (the violation, its file, the changed file, old text, new text, ...)
MUTANTS = {
    "loads do not wait": ("pipe-race", LOOP, BUFFERS, *no_mutex("PIPE_MTE2")),
    "vector work does not wait": ("pipe-race", LOOP, BUFFERS, *no_mutex("PIPE_V")),
    "stores do not wait": ("pipe-race", BUFFERS, BUFFERS, *no_mutex("PIPE_MTE3")),
    "x is released early": ("pipe-race", BUFFERS, PIPELINE, "x.EndVectorWork();", "", "y.EndVectorWork();", "", "__ubuf__ Bits* z_tile", "x.EndVectorWork(); y.EndVectorWork(); __ubuf__ Bits* z_tile"),
    "z is released early": ("pipe-race", BUFFERS, PIPELINE, *unguarded("z")),
    "no barrier after the index table": ("pipe-race", LOOP + "|" + TABLE, TABLE, TABLE_BARRIER, ""),
    "a barrier that compiles to nothing": ("pipe-race", LOOP + "|" + TABLE, TABLE, TABLE_BARRIER, "", "first = false;", "first = false; AscendC::PipeBarrier<PIPE_V>();"),
    "the slots share memory": ("pipe-race", BUFFERS, BUFFERS, "slot_ * plan_.buffer_elements * kBytes", "0"),
    "no barrier at exit": ("leftover-sync", BUFFERS, KERNEL, "AscendC::PipeBarrier<PIPE_ALL>();", ""),
    "a store keeps its mutex": ("leftover-sync", BUFFERS, BUFFERS, unlock("PIPE_MTE3"), ""),
    "a load keeps its mutex": ("hang", BUFFERS, BUFFERS, unlock("PIPE_MTE2"), ""),
    "two tensors share mutexes": ("hang", BUFFERS, DRIVER, "plan.inputs[1], 1)", "plan.inputs[1], 0)"),
    "the wrong pipe unlocks": ("unpaired-sync", BUFFERS, BUFFERS, unlock("PIPE_MTE3"), unlock("PIPE_V")),
    "reserved mutex ids": ("parameter-range", BUFFERS, BUFFERS, "(number * kSlots)", "(20 + number * kSlots)"),
    "a length in elements": ("parameter-range", BUFFERS, BUFFERS, "plan_.slice_elements * kBytes;", "plan_.slice_elements;"),
    "the stored buffer is the next one": ("uninitialized", BUFFERS, FLAT, "pipeline.z.Store(", "pipeline.z.NextSlot(); pipeline.z.Store("),
    "the last register is dropped": ("uninitialized", BUFFERS, PIPELINE, "(row_elements + kLanes - 1) / kLanes", "row_elements / kLanes"),
    "half an index table": ("uninitialized", LOOP, TABLE, "entries / kIndexLanes", "entries / kIndexLanes / 2"),
    "a register too many": ("out-of-bounds", LOOP, LOOP, "i < registers", "i <= registers"),
    "a tail too long": ("out-of-bounds", BUFFERS, DRIVER, "run_slices - first", "run_slices - first + 1"),
    "a gap in bytes": ("out-of-bounds", BUFFERS, BUFFERS, "* kBytes / kBlockBytes", "* kBytes"),
    "a tail too short": ("never-written", BUFFERS, DRIVER, "z.Store(tile.z_offset, tile.slices)", "z.Store(tile.z_offset, tile.slices - 1)"),
    "every tile stored twice": ("written-twice", BUFFERS, DRIVER, "z.Store(", "z.Store(tile.z_offset, 1); pipeline.z.Store("),
    "shares overlap": ("core-race", BUFFERS, DRIVER, "begin = FirstTile(plan, core)", "begin = FirstTile(plan, core) - (core == 1 ? 1 : 0)"),
    "rows without their padding": ("misaligned", LOOP, BUFFERS, "return plan_.row_pitch;", "return plan_.padded_rows != 0 ? plan_.slice_elements : plan_.row_pitch;"),
    "a flat share past the end": ("out-of-bounds", BUFFERS, FLAT, "Smaller(begin + share, plan.elements)", "begin + share"),
    "flat shares overlap": ("core-race", BUFFERS, FLAT, "Smaller(begin + share, plan", "Smaller(begin + share + 1, plan"),
    "a flat buffer shorter than its registers": ("out-of-bounds", LOOP, FLAT, "(count + kLanes - 1) & ~(kLanes - 1)", "(count + 15) & ~15U"),
    "no InitSocState": ("core-state", BUFFERS, KERNEL, "  AscendC::InitSocState();", ""),
    "saturation is not restored": ("core-state", BUFFERS, KERNEL, "kNoSaturationBit>(callers_mode)", "kNoSaturationBit>(1)"),
    "saturation is left alone": ("undocumented", "ops/arithmetic.h", KERNEL, "kNoSaturationBit>(1)", "kNoSaturationBit>(callers_mode)"),
    "a float comparison with zero": ("undocumented", RELU, RELU, "CompareSize<T, CMPMODE::GT, G::kLowest - 1>(positive, f, all);", "Reg::Compares<T, CMPMODE::GT>(positive, (Reg::RegTensor<T>&)f, T{}, all);"),
    "the inputs are swapped": ("mismatch", "", LOOP, "Op::Apply(z_value, x_value, y_value", "Op::Apply(z_value, y_value, x_value"),
    "a wrong stride": ("mismatch", "", DRIVER, "strides[i] *= plan.dims[axis]", "strides[i] *= plan.dims[axis] / 2"),
    "<= for <": ("mismatch", "", RELU, "CMPMODE::LT", "CMPMODE::LE"),
    "> for >= at the underflow": ("mismatch", "", UNDERFLOW, "CMPMODE::GE>(kept, twice", "CMPMODE::GT>(kept, twice"),
    "no correction": ("undocumented", QUOTIENT, QUOTIENT, "Reg::Add((Floats&)q, (Floats&)q, (Floats&)step, all);", ""),
    "a remainder that is not fused": ("undocumented", QUOTIENT, QUOTIENT, "Reg::MulAddDst((Floats&)a, (Floats&)q, (Floats&)minus_b, all);", "Multiply<float>(minus_b, minus_b, q, all); Reg::Add((Floats&)a, (Floats&)a, (Floats&)minus_b, all);"),
    "only a low quotient is corrected": ("undocumented", QUOTIENT, QUOTIENT, "Reg::And(step, a, constants.sign, all);", "Reg::Duplicate(step, 0U);"),
    "a quotient just under 1 stays": ("undocumented", QUOTIENT, QUOTIENT, "CMPMODE::GE>(is_off", "CMPMODE::GT>(is_off"),
    "2^-126 is flushed": ("mismatch", "", QUOTIENT, "kLeastNormal - 1>", "kLeastNormal>"),
    "just under 2^-126 is kept": ("mismatch", "", QUOTIENT, "kLeastNormal - 1>", "kLeastNormal - 2>"),
    "just under 2^128 overflows": ("mismatch", "", QUOTIENT, "LT, kLeastInfinite>", "LT, kLeastInfinite - 1>"),
    "just over 2^128 does not": ("mismatch", "", QUOTIENT, "LT, kLeastInfinite>", "LT, kLeastInfinite + 2>"),
    "bfloat16's least normal quotient is flushed": ("undocumented", QUOTIENT, QUOTIENT, "1.0F + 0x1p-20F", "1.0F"),
    "float16's ties are not restored": ("undocumented", QUOTIENT, QUOTIENT, "kSnap = 0x1p-12F - 0x1p-36F", "kSnap = 0"),
    "float16's factor is not 1": ("mismatch", "", DIV, "Multiply<T>(factor, factor, constants.least, all);", ""),
    "a subnormal is divided by": ("mismatch", "", DIV, "kReadAsZero>(y_counts", "0>(y_counts"),
    "a NaN divisor is lost": ("mismatch", "", DIV, "Reg::Select(size, y_size, size, holds);", ""),
    "an infinite feature is masked": ("mismatch", "", PLAIN_RELU, "F::kExponent + 1>", "F::kExponent>"),
}  # fmt: skip

# One tile, many tiles, rows, gathers, and several runs.
SHAPES = [
    ((101,), (101,)),
    ((9001,), (9001,)),
    ((30, 123), (30, 1)),
    ((900, 3), (3,)),
    ((4, 1, 700), (4, 3, 700)),
]
SMALL_CHIP = (16384, 0, 2)
# Only the checked build is wanted here.
OTHER_BUILDS = '#include "kernels/runtime/host_kernels.h"\n' + "".join(
    f"samebits::HostKernel samebits::{isa}::FindKernel(KernelId) {{ return {{}}; }}\n"
    for isa in ("portable", "avx2", "avx512")
)


def compile_unit(root, unit, output):
    flags = [f"-I{root}", f"-I{root}/kernels/sim/include", *libraries.kernel_flags(), "-O0"]
    toolchain.run([*toolchain.compiler(), *flags, "-c", unit, "-o", output], "a mutant")
    return output


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    shared = tmp_path_factory.mktemp("shared")
    (shared / "other_builds.cc").write_text(OTHER_BUILDS)
    units = [unit for unit in libraries.kernel_units() if not unit.name.startswith("host_kernels")]
    with ThreadPoolExecutor(2) as pool:
        objects = list(
            pool.map(
                lambda unit: compile_unit(toolchain.source_root(), unit, shared / f"{unit.stem}.o"),
                [*units, shared / "other_builds.cc"],
            )
        )

    def mutant(changed=None, *replacements):
        root = tmp_path_factory.mktemp("mutant")
        shutil.copytree(
            toolchain.source_root() / "kernels", root / "kernels", copy_function=shutil.copyfile
        )
        if changed:
            path = root / "kernels" / changed
            path.write_text(edited(path.read_text(), replacements))
        if changed not in (None, *LATER_OPS):  # which would double the time to compile
            path = root / "kernels/ops/op_list.h"
            path.write_text(edited(path.read_text(), (", DivNoNan, ReluGrad>", ">")))
        kernels = compile_unit(
            root, root / "kernels/runtime/host_kernels_observed.cc", root / "kernels.o"
        )
        toolchain.run(
            [
                *toolchain.compiler(),
                "-shared",
                "-Wl,-Bsymbolic",
                kernels,
                *objects,
                "-o",
                root / "mutant.so",
            ],
            "a mutant",
        )
        return ctypes.CDLL(str(root / "mutant.so")).samebits_run

    return mutant


def trials():
    random = np.random.RandomState(0)
    for form in (FORMATS["float32"], FORMATS["float16"]):
        for shapes in SHAPES:
            yield (
                "MulNoNan",
                form,
                "tensorflow",
                *(cases.mixed_values(random, shape, form) for shape in shapes),
            )
        special = crossed("", cases.special_values(form), cases.special_values(form)).operands()
        yield ("Relu6Grad", form, "cann", *special)
        yield ("MulNoNan", form, "tensorflow", *special)


def later_trials():
    """The cases of `samebits check`, so this shows that it would find these mistakes."""
    for op, dtype in itertools.product(
        ("DivNoNan", "ReluGrad"), ("float32", "float16", "bfloat16")
    ):
        for case in cases.standard_cases(native.ops()[op], FORMATS[dtype]):
            if case.name == "random bits":
                break
            yield (op, FORMATS[dtype], "tensorflow", *case.operands())


def first_violation(run, calls):
    for op, form, semantics, x, y in calls:
        try:
            bits = on_bits.run(op, form, semantics, x, y, "sim-checked", SMALL_CHIP, run)
        except SamebitsError as violation:
            return str(violation)
        if compare(bits, rules.apply(op, x, y, form, semantics), form):
            return "mismatch"
    return None


def test_the_unbroken_kernels_have_no_violation(build):
    assert first_violation(build(), [*trials(), *later_trials()]) is None


@pytest.mark.parametrize("name", MUTANTS)
def test_mutant(build, name):
    rule, file, *change = MUTANTS[name]
    expected = (
        rule
        if rule == "mismatch"
        else rf"sim-checked: {rule} on core \d+ at kernels/({file}):\d+: "
    )
    calls = later_trials() if change[0] in LATER_OPS else trials()
    assert re.match(expected, str(first_violation(build(*change), calls)))
