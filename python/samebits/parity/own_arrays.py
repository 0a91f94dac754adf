"""`samebits check OP FILE...`: our kernels on a user's arrays, and the rules of their result."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple, Sequence

import numpy as np

from samebits import glue, installed, native, route
from samebits.errors import SamebitsError
from samebits.parity import array_files, subject
from samebits.parity.arrays_report import ArraysReport
from samebits.parity.cases import Case
from samebits.parity.check import judge
from samebits.parity.compare import compare
from samebits.parity.formats import FORMATS, Array, Format
from samebits.parity.reference import Question, Reference
from samebits.parity.report import Row
from samebits.semantics import RULE_SETS

# The references take some tens of bytes for each.
MAX_ELEMENTS = 1 << 27
_MAX_ARRAY_BYTES = 4 * MAX_ELEMENTS


class Given(NamedTuple):
    source: str  # for messages
    array: Array


def _op_named(name: str) -> native.Op:
    for op in native.ops().values():
        if op.name.lower() == name.lower().replace("_", ""):
            return op
    raise SamebitsError(
        f"Unknown op {name!r}. Use `samebits check OP X.npy Y.npy` or `samebits check OP XY.npz`, "
        f"where OP is {' or '.join(native.ops())}."
    )


def _read_npy(path: Path) -> Given:
    return Given(str(path), array_files.read_npy(path, _MAX_ARRAY_BYTES))


def _read_inputs(op: native.Op, paths: Sequence[Path]) -> list[Given]:
    """The two inputs, and then the result if an archive holds one."""
    if len(paths) == 2:
        return [_read_npy(path) for path in paths]
    if len(paths) != 1 or paths[0].suffix == ".npy":
        raise SamebitsError(
            f"{op.name} takes {' and '.join(op.inputs)}: give two .npy files or one .npz. "
            "A result goes after --result."
        )
    arrays = array_files.read_npz(paths[0], 3 * _MAX_ARRAY_BYTES)
    # Never by their order alone, since swapped inputs would give a wrong answer and no error.
    for names in (op.inputs, ("x", "y"), ("x1", "x2"), ("arr_0", "arr_1")):
        if all(name in arrays for name in names):
            wanted = [*names, *[name for name in ("result", "arr_2") if name in arrays][:1]]
            return [Given(f"{paths[0]} ({name})", arrays[name]) for name in wanted]
    raise SamebitsError(
        f"{paths[0]} holds {list(arrays)}. Name the inputs {' and '.join(op.inputs)}, as in "
        f"numpy.savez(file, {op.inputs[0]}=..., {op.inputs[1]}=...)."
    )


def _format_of(given: Given, op: native.Op, dtype: str | None) -> Format:
    stored = given.array.dtype
    is_raw = stored.kind in "uV" or stored.name == "int16"
    if dtype is not None and is_raw and stored.itemsize == FORMATS[dtype].size:
        name = dtype
    else:  # The .npy format has no bfloat16, so ml_dtypes saves it as two opaque bytes.
        name = "bfloat16" if (stored.kind, stored.itemsize) == ("V", 2) else stored.name
    if dtype not in (None, name):
        raise SamebitsError(f"{given.source} holds {name}, which cannot be read as {dtype} bits.")
    if name not in op.dtypes:
        fix = "If these are raw bits, name their type with --dtype" if is_raw else "Convert it"
        raise SamebitsError(
            f"{given.source} holds {name}, and {op.name} takes {', '.join(op.dtypes)}. {fix}."
        )
    return FORMATS[name]


def _common_format(op: native.Op, given: Sequence[Given], dtype: str | None) -> Format:
    first, *others = (_format_of(one, op, dtype) for one in given)
    for other, form in zip(given[1:], others):
        if form != first:
            raise SamebitsError(
                f"{given[0].source} holds {first.name} and {other.source} holds {form.name}. "
                f"{op.name} needs one type throughout."
            )
    return first


def _output_shape(op: native.Op, x: Given, y: Given) -> tuple[int, ...]:
    try:
        shape = native.output_shape(op.name, x.array.shape, y.array.shape)
    except SamebitsError as error:
        raise SamebitsError(f"{x.source} and {y.source}: {error}") from None
    if array_files.element_count(shape) > MAX_ELEMENTS:
        raise SamebitsError(
            f"{x.source} and {y.source} give a result of shape {list(shape)}, which is too large. "
            f"Check at most {MAX_ELEMENTS:,} elements at a time."
        )
    return shape


def _shaped(result: Given, shape: tuple[int, ...]) -> Array:
    # A dump from a device is often flat.
    if result.array.shape not in (shape, (array_files.element_count(shape),)):
        raise SamebitsError(
            f"{result.source} has shape {list(result.array.shape)}, and these inputs give "
            f"{list(shape)}."
        )
    return result.array.reshape(shape)


def check_files(
    op_name: str, paths: Sequence[Path], result: Path | None = None, dtype: str | None = None
) -> ArraysReport:
    op = _op_named(op_name)
    given = _read_inputs(op, paths)
    if result is not None:
        given[2:] = [_read_npy(result)]
    return _check(op, given, dtype)


def check_arrays(op_name: str, x: object, y: object, result: object = None) -> ArraysReport:
    op = _op_named(op_name)
    arrays = map(np.asarray, (x, y) if result is None else (x, y, result))
    return _check(op, list(map(Given, (*op.inputs, "result"), arrays)), None)


def _check(op: native.Op, given: Sequence[Given], dtype: str | None) -> ArraysReport:
    form = _common_format(op, given, dtype)
    shape = _output_shape(op, *given[:2])
    theirs = form.raw_bits(_shaped(given[2], shape)) if given[2:] else None
    x, y = (form.raw_bits(one.array) for one in given[:2])
    case = Case(f"{given[0].source} and {given[1].source}", x, y)
    inputs = dict(zip(op.inputs, (x, y)))

    route.choose()
    installed.require_tensorflow()
    rows, ours, expected = [], {}, {}
    with Reference() as reference:
        chosen = glue.reported_route()
        for rules in RULE_SETS:
            question = Question(op, form, rules, case)
            reference.ask(question)
            ours[rules] = subject.our_kernel(op.name, form, rules)(x, y)
            answer = reference.answer()
            expected[rules] = answer.bits
            rows.append(Row(op.name, form.name, rules))
            rows[-1].add(case.name, answer, judge(question, ours[rules], answer))
    return ArraysReport(
        chosen,
        rows,
        {rules: form.decode(bits) for rules, bits in ours.items()},
        {rules: form.decode(bits) for rules, bits in expected.items()},
        {
            rules: compare(theirs, bits, form, inputs)
            for rules, bits in expected.items()
            if theirs is not None
        },
        compare(expected["cann"], expected["tensorflow"], form, inputs),
    )
