"""Run folders that no program has made, for testing verdicts without TensorFlow."""

import hashlib
import io

import numpy as np

from samebits import native
from samebits.base.terms import CAUSES, RULE_SETS
from samebits.native.run_folder import Ended, RunFolder, Started
from samebits.tools.audit import listening


def audited(inside, causes=(), calls=1, semantics="tensorflow", status=0, events=(), ran=None):
    """Of a run with one node, "n". A status of None is for one that never ended."""
    folder = RunFolder.create(inside)
    listening.prepare(folder.table, other_ops=False)
    folder.add(Started(native.default_ops(), semantics, "a route"))
    folder.counts.add("Relu6Grad", RULE_SETS.index(ran or semantics or "tensorflow"), calls)
    row = folder.table.rows[0]
    row.key, row.name, row.op = 1, b"n", native.op_index("Relu6Grad")
    row.calls = row.elements = calls
    for cause in causes:
        tally = row.causes[CAUSES.index(cause)]
        tally.elements = tally.calls = tally.example_call = tally.example_order = 1
    for event in events:
        folder.add(event)
    if status is not None:
        folder.add(Ended(status, f"the program ended with status {status}" if status else ""))
    return folder


def add_outcome(folder, w=None, output="", errors="", written=None):
    """`w` is the value of the one variable, and `written` has the bytes of files by their paths."""
    from samebits.tools.compare import contents, outcome
    from samebits.tools.run.last_values import Saved

    if w is not None:
        data = np.float32([w]).tobytes()
        (folder.path / "values").write_bytes(data)
        digest = hashlib.sha256(data).hexdigest()
        folder.add(Saved("values", "float32", [1], 0, len(data), digest, False, "w"))
    folder.add(outcome.Printed(output, errors))
    names = "".join(f"{path}\n" for path in written or {})
    for name, text in zip(outcome.NO_FILES, (output, errors, names)):
        contents.keep_text(folder, name, text.encode())
    for path, data in (written or {}).items():
        contents.keep(folder, path, io.BytesIO(data))
    return outcome.read(folder)
