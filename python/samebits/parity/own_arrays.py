"""`samebits check OP FILE...`: our kernels on a user's arrays, and the rules of their result."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Sequence

from samebits import glue, installed, native, route
from samebits.errors import SamebitsError
from samebits.parity import array_files, subject
from samebits.parity.cases import Case
from samebits.parity.check import judge
from samebits.parity.compare import Difference, compare
from samebits.parity.formats import FORMATS, Array, Format
from samebits.parity.reference import Question, Reference
from samebits.parity.report import CheckReport, Row
from samebits.semantics import RULE_SETS

# The references take some tens of bytes for each.
MAX_ELEMENTS = 1 << 27
_MAX_ARRAY_BYTES = 4 * MAX_ELEMENTS
_OWNERS = {"tensorflow": "TensorFlow's", "cann": "CANN's"}


class Given(NamedTuple):
    source: str  # for messages
    array: Array


@dataclass(repr=False)
class ArraysReport(CheckReport):
    # By rule set, how the user's result differs from it. Empty if there is no result.
    result: dict[str, Difference | None]
    between_rule_sets: Difference | None

    @property
    def follows(self) -> list[str]:
        return [rules for rules, difference in self.result.items() if difference is None]

    @property
    def ok(self) -> bool:
        return super().ok and self.result.get("tensorflow") is None

    def as_dict(self) -> dict[str, Any]:
        between = self.between_rule_sets
        mismatches = {rules: found.elements if found else 0 for rules, found in self.result.items()}
        return {
            **super().as_dict(),
            "rule_sets_differ": between.causes if between else {},
            "result": {"follows": self.follows, "mismatches": mismatches} if self.result else None,
        }

    def _details(self) -> list[str]:
        details = super()._details()
        for rules, difference in self.result.items():
            if difference is not None:
                details.append(f"Your result against {_OWNERS[rules]} rules: {difference.message}")
        if not self.result:
            between = self.between_rule_sets
            found = between.message if between else "no element differs."
            details.append(f"CANN's rules against TensorFlow's: {found}")
        return details

    def _verdict(self) -> str:
        ours = CheckReport(self.route, self.rows)._verdict()
        if not self.result or not self.elements:
            return ours
        if len(self.follows) == len(RULE_SETS):
            follows = "both rule sets, which agree on these inputs"
        elif self.follows:
            follows = f"{_OWNERS[self.follows[0]]} rules"
        else:
            follows = "neither rule set"
        return f"Our kernels: {ours}\nYour result follows {follows}."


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


def check(
    op_name: str, paths: Sequence[Path], result: Path | None = None, dtype: str | None = None
) -> ArraysReport:
    route.choose()
    op = _op_named(op_name)
    given = _read_inputs(op, paths)
    if result is not None:
        given[2:] = [_read_npy(result)]
    form = _common_format(op, given, dtype)
    shape = _output_shape(op, *given[:2])
    theirs = _shaped(given[2], shape).view(form.bits) if given[2:] else None
    name = " and ".join(map(str, paths))
    case = Case(name, given[0].array.view(form.bits), given[1].array.view(form.bits))
    inputs = dict(zip(op.inputs, (case.x, case.y)))

    installed.require_tensorflow()
    rows, expected = [], {}
    with Reference() as reference:
        chosen = glue.reported_route()
        for semantics in RULE_SETS:
            question = Question(op, form, semantics, case)
            reference.ask(question)
            ours = subject.our_kernel(op.name, form, semantics)(case.x, case.y)
            answer = reference.answer()
            rows.append(Row(op.name, form.name, semantics))
            rows[-1].add(case.name, answer, judge(question, ours, answer))
            expected[semantics] = answer.bits
    differences = {
        rules: compare(theirs, bits, form, inputs)
        for rules, bits in expected.items()
        if theirs is not None
    }
    between = compare(expected["cann"], expected["tensorflow"], form, inputs)
    return ArraysReport(chosen, rows, differences, between)
