"""`samebits check OP FILE...`: finds the inputs and the result among a user's files."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

from samebits.errors import SamebitsError
from samebits.files import npy
from samebits.parity.arrays import check
from samebits.parity.arrays_report import ArraysReport
from samebits.parity.operands import MAX_ELEMENTS, Named
from samebits.runtime import native
from samebits.runtime.semantics import RULE_SETS

MAX_ARRAY_BYTES = 4 * MAX_ELEMENTS


def _read_npy(path: Path) -> Named:
    return Named(str(path), npy.read_npy(path, MAX_ARRAY_BYTES))


def _read_inputs(op: native.Op, paths: Sequence[Path]) -> list[Named]:
    """The two inputs, and then the result if an archive holds one."""
    if len(paths) == 2:
        return [_read_npy(path) for path in paths]
    if len(paths) != 1 or paths[0].suffix == ".npy":
        raise SamebitsError(
            f"{op.name} takes {' and '.join(op.inputs)}: give two .npy files or one .npz. "
            "A result goes after --result."
        )
    arrays = npy.read_npz(paths[0], 3 * MAX_ARRAY_BYTES)
    # Never by their order alone, since swapped inputs would give a wrong answer and no error.
    for names in (op.inputs, ("x", "y"), ("x1", "x2"), ("arr_0", "arr_1")):
        if all(name in arrays for name in names):
            others = [name for name in arrays if name not in names]
            # The vendor calls a result y, and numpy.savez numbers the arrays that have no name.
            if others[1:] or not {*others} <= {"result", op.output, "y", "arr_0", "arr_2"}:
                raise SamebitsError(
                    f"{paths[0]} holds {others} beside the inputs, which would go unexamined. Keep "
                    "at most one, and name it result."
                )
            return [Named(f"{paths[0]} ({name})", arrays[name]) for name in (*names, *others)]
    raise SamebitsError(
        f"{paths[0]} holds {list(arrays)}. Name the inputs {' and '.join(op.inputs)}, as in "
        f"numpy.savez(file, {op.inputs[0]}=..., {op.inputs[1]}=...)."
    )


def check_files(
    op_name: str,
    paths: Sequence[Path],
    result: Path | None = None,
    dtype: str | None = None,
    expect: str | None = None,
) -> ArraysReport:
    op = native.op_named(
        op_name, "Use `samebits check OP X.npy Y.npy` or `samebits check OP XY.npz`."
    )
    given = _read_inputs(op, paths)
    if result is not None:
        if given[2:]:
            raise SamebitsError(f"There are two results: {given[2].source} and {result}. Give one.")
        given.append(_read_npy(result))
    if expect and not given[2:]:
        raise SamebitsError("--expect is for a result from elsewhere. Name it with --result.")
    return check(op, given, dtype, expect or RULE_SETS[0])
