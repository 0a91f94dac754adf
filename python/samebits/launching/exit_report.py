"""What `samebits run` prints on standard error when the program ends."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from samebits import counters, run_folder
from samebits.launching import auditing, node_log, xla

TOOK_OVER = "took-over"


def lines(folder: Path) -> list[str]:
    settings = run_folder.settings(folder)
    if (folder / node_log.FILE_NAME).exists():
        title = f"{settings['route']}, {settings['semantics']} rules"
        return [title, *node_log.read(folder / node_log.FILE_NAME).lines()]
    launches = counters.launches()
    report = [
        f"{settings['route']}, {settings['semantics']} rules",
        "launches: " + ", ".join(f"{op} {count}" for op, count in launches.items()),
    ]
    if not (folder / TOOK_OVER).exists():
        report.append(
            "no kernel was launched: samebits never took over a TensorFlow in this program."
        )
    elif not any(launches.values()):
        report.append(f"no kernel was launched: no {' or '.join(launches)} reached samebits.")
    compiled = counters.read(counters.COMPILED_BY_XLA)
    return report + [f"warning: {xla.warning(op)}" for op in compiled if compiled[op]]


def print_once(folder: Path) -> None:
    if run_folder.claim(folder, "reported"):
        text = "".join(f"samebits: {line}\n" for line in lines(folder) + auditing.finish(folder))
        # Not sys.stderr, which the program may have replaced or closed.
        with contextlib.suppress(OSError):
            os.write(2, text.encode(errors="replace"))
