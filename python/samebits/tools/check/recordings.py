"""The files of a recording, and replaying them. docs/reference/formats.md has the format."""

from __future__ import annotations

import contextlib
import json
import os
import re
from pathlib import Path
from typing import Any, Iterator, NamedTuple

import numpy as np

from samebits import native, routes
from samebits.base.bits import FORMATS, Array
from samebits.base.errors import SamebitsError
from samebits.base.files import errors_naming, read_npz
from samebits.base.report import Omission
from samebits.base.settings import Settings
from samebits.base.terms import TENSORFLOW, validated
from samebits.ops.values import Case
from samebits.tools.check import folders
from samebits.tools.check.judge import Answer, Call, judge
from samebits.tools.check.kernels import OurKernels
from samebits.tools.check.reference import Expected
from samebits.tools.check.tally import CheckReport

FORMAT, VERSION = "samebits-recording", 2
# A recorder writes far less than this, so a larger file is no recording.
MAX_FILE_BYTES = 64 << 20
_STOCK, _STATEMENT = "TensorFlow CPU", "NumPy statement"
_NAME_LENGTH = 60


class WholeCall(NamedTuple):
    """The call of a program that a file holds a part of."""

    op: str
    dtype: str
    node: str
    call: int  # of this node, from 1
    reason: str
    # Of the whole output, and of the recorded part's first element in it.
    shape: list[int]
    start: list[int]
    input_shapes: list[list[int]] | None = None  # of the whole call


def write(
    folder: Path,
    rank: int,
    call: WholeCall,
    x: Array,
    y: Array,
    expected: Expected,
    semantics: str = TENSORFLOW,
) -> Path:
    """The file appears whole or not at all. Names sort by `rank`."""
    is_stock = expected.from_tensorflow and not expected.departures
    meta = {
        "format": FORMAT,
        # A reader of version 1 takes every result for that of TensorFlow's rules.
        **({"version": 1} if semantics == TENSORFLOW else {"version": 2, "semantics": semantics}),
        **call._asdict(),
        "reference": _STOCK if is_stock else _STATEMENT,
        "tensorflow": expected.tensorflow_version,
    }
    node = re.sub("[^A-Za-z0-9]+", "_", call.node)[-_NAME_LENGTH:].strip("_")
    while True:
        path = folder / f"{rank}-{node}-call{call.call}-{os.urandom(4).hex()}.npz"
        # Creating the partial file claims the name, so two recorders cannot both take it.
        partial = folder / f".{path.name}.partial"
        try:
            partial.touch(exist_ok=False)
        except FileExistsError:
            continue
        try:
            if not os.path.lexists(path):
                with open(partial, "wb") as file:
                    np.savez(file, meta=json.dumps(meta).encode(), x=x, y=y, expected=expected.bits)
                    file.flush()
                    os.fsync(file.fileno())
                partial.rename(path)
                return path
        finally:
            if partial.exists():
                partial.unlink()


def files(path: Path) -> list[Path]:
    """Those under a folder, or the one that is named."""
    return _survey(path)[0]


def _survey(path: Path) -> tuple[list[Path], list[Omission]]:
    """The recording's files, and all else there that could hold a call."""
    if path.is_file():
        return [path], []
    recorded, missed = [], []
    for found in folders.find(path):
        if isinstance(found, folders.Recorded):
            recorded.append(found.path)
        elif isinstance(found, folders.Unreadable):
            missed.append(Omission(str(found.path), None, found.reason))
        elif isinstance(found, folders.Dump):
            reason = "It is one of CANN's dumps. Check it by itself, and keep it apart."
            missed.append(Omission(str(found.path), None, reason))
    if not recorded:
        message = (
            "It holds no recording, which `samebits run --record` makes, and none of CANN's dumps, "
            "which are named TYPE.NODE.TASK.STREAM.TIME."
        )
        with errors_naming(path):
            raise SamebitsError(" ".join([message, *map(str, missed[:1])]))
    return recorded, missed


def _meta(arrays: dict[str, Array]) -> dict[str, Any]:
    stored = arrays.get("meta", np.zeros(0))
    meta = json.loads(stored.item()) if stored.dtype.kind in "SU" and stored.size == 1 else None
    if not isinstance(meta, dict) or meta.get("format") != FORMAT:
        raise SamebitsError(
            "It is not a samebits recording. For arrays of your own, name the op: "
            "samebits check OP FILE"
        )
    if meta["version"] > VERSION:
        raise SamebitsError(
            f"It has version {meta['version']} of the format, and this samebits reads up to "
            f"version {VERSION}. Upgrade to a newer samebits."
        )
    return meta


def read(path: Path) -> Call:
    arrays = read_npz(path, MAX_FILE_BYTES)
    with errors_naming(path):
        meta = _meta(arrays)
        op = native.ops().get(meta["op"])
        if op is None or meta["dtype"] not in op.dtypes:
            raise SamebitsError(
                f"This samebits has no {meta['dtype']} kernel for {meta['op']}. Try a newer one."
            )
        form = FORMATS[meta["dtype"]]
        x, y, expected = (arrays[name] for name in ("x", "y", "expected"))
        if any(bits.dtype != form.bits for bits in (x, y, expected)):
            raise ValueError(f"its arrays are not the bits of {form.name}")
        if native.output_shape(op.name, x.shape, y.shape) != expected.shape:
            raise ValueError("the shape of its result does not fit its inputs")
        case = Case(f"{path.name} (node {meta['node']}, call {meta['call']})", x, y)
        result = Expected(expected, meta["reference"] == _STOCK, 0, str(meta["tensorflow"]))
        return Call(op, form, case, {validated(meta.get("semantics", TENSORFLOW)): result})


def whole_call(path: Path) -> WholeCall:
    call = read(path)
    with errors_naming(path):
        meta = _meta(read_npz(path, MAX_FILE_BYTES))
        whole, part = meta["shape"], call.shape

        def guessed(piece: Array) -> list[int]:
            """For the first release's files. A part that is one step thick hides a broadcast."""
            axes = zip(piece.shape[::-1], part[::-1], whole[::-1])
            return [1 if piece.size == 1 or own != cut else size for own, cut, size in axes][::-1]

        shapes = meta.get("input_shapes") or [guessed(call.case.x), guessed(call.case.y)]
        return WholeCall(*(meta[key] for key in WholeCall._fields[:-1]))._replace(
            input_shapes=shapes
        )


def calls(path: Path) -> tuple[Iterator[Call], list[Omission]]:
    """Those of a folder or a file, one in memory at a time, and what else there could hold one.

    A bad file is refused at once, before the seconds that TensorFlow takes to start.
    """
    found, missed = _survey(path)
    for file in found:
        read(file)
    return map(read, found), missed


def replay(settings: Settings, path: Path) -> CheckReport:
    """As `samebits.replay`."""
    routes.choose(settings)
    recorded, missed = calls(path)
    with contextlib.closing(OurKernels(settings)) as ours:
        report = CheckReport(ours.route.describe(), [])
        report.missed = missed
        for call in recorded:
            (rules,) = call.known
            answer = Answer(rules, ours.kernel(call.op.name, call.form, rules))
            report.add(call, *judge(None, call, [answer]))
    report.rows.sort(key=lambda row: (row.op, row.dtype, row.semantics, row.reference))
    return report
