"""Where the nodes of our ops went on the adapter route, which has no launches to count.

The package's parser plugin and the glue each add a line "PLACE OP NODE" for every node they see.
The plugin also adds "rules OP NAME", and "kept OP MODE NODE" for a node that it holds to float32
under a mode of lower precision. The glue adds "graph LISTING" for a graph that has one of our nodes
on the host. A line "note TEXT" says why samebits itself left some work there.
"""

from __future__ import annotations

import atexit
import collections
import contextlib
import os
import tempfile
from pathlib import Path
from typing import Collection, Iterable, Mapping, NamedTuple

from samebits import notices, tables
from samebits.reports import counted
from samebits.routes.adapter.split_graph import SplitGraph
from samebits.runtime import counters, native, run_folder

VARIABLE = "SAMEBITS_NODE_LOG"
_MODE_VARIABLE = "SAMEBITS_LOWERING_MODE"  # for the plugin
FILE_NAME = "nodes"
_NAMES_SHOWN = 5
_NOTE, _WARNED = "note ", "warned "
# Of precision_mode and precision_mode_v2, those that lower the type of a float32 node.
_LOWERING_MODES = ("allow_mix_precision", "force_fp16", "force_lowerprecision", "mixed_", "fp16")
_IN_NO_GRAPH = "an adapter takes no eager call, and TensorFlow computes constant nodes beforehand"
_noted: set[str] = set()


class Placement(NamedTuple):
    """The distinct names of nodes, by op."""

    ours: dict[str, set[str]]  # handed to the graph engine, and mapped to our kernels
    builtin: dict[str, set[str]]  # handed over too, but of a type that we lack
    host: dict[str, set[str]]  # left on the host by the adapter, or folded there

    def lines(self) -> list[str]:
        lines = [
            f"nodes handed to our kernels: {_counts(self.ours)}",
            f"nodes left on the host: {_counts(self.host)}",
        ]
        if any(self.host.values()):
            lines.append(f"warning: these ran on the host, not on the NPU: {_names(self.host)}.")
        if any(self.builtin.values()):
            lines.append(
                "warning: these have a type that samebits lacks, and went to CANN's own op: "
                f"{_names(self.builtin)}"
            )
        if not any(self.ours.values()):
            lines.append("no node reached our kernels on the NPU.")
        return lines


def of_this_run() -> Path | None:
    """The log that the processes of a `samebits run` share, or None outside one."""
    folder = run_folder.current()
    return folder and folder / FILE_NAME


def start() -> None:
    """Has the plugin and the glue log from here on, in this process and its children."""
    path = of_this_run()
    if path is not None:
        path.touch()
        os.environ[VARIABLE] = str(path)
    elif not os.path.exists(os.environ.get(VARIABLE, "")):
        handle, os.environ[VARIABLE] = tempfile.mkstemp(prefix="samebits-nodes-")
        os.close(handle)
        atexit.register(_remove, os.environ[VARIABLE], os.getpid())


def read(path: Path | None = None) -> Placement:
    """Says where an adapter has put the nodes of our ops so far in this program.

    Args:
        path: Another log to read instead.

    Returns:
        The names of nodes by op, as `.ours`, `.builtin` and `.host`. Empty without an adapter.

    Raises:
        SamebitsError: The kernel library cannot be built or loaded.
    """
    places: dict[str, dict[str, set[str]]] = {
        place: {op: set() for op in native.ops()} for place in Placement._fields
    }
    for line in _lines(path):
        with contextlib.suppress(KeyError, ValueError):  # a note, or cut short by a full disk
            place, op, node = line.split(" ", 2)
            places[place][op].add(node)
    shown = counters.worth_showing({op: any(p[op] for p in places.values()) for op in native.ops()})
    return Placement(*({op: place[op] for op in shown} for place in places.values()))


def _add(line: str) -> None:
    if line not in _noted:
        _noted.add(line)
        with contextlib.suppress(OSError), open(os.environ[VARIABLE], "a") as log:
            log.write(f"{line}\n")


def note(reason: str) -> None:
    """Keeps it for the report, once."""
    _add(_NOTE + reason)


def warn_once(text: str) -> None:
    """Once for all the processes that share the log."""
    if _WARNED + text not in _lines(None):
        _add(_WARNED + text)
        notices.say(f"warning: {text}")


def note_precision(options: Mapping[str, object]) -> None:
    """Takes those with which a program starts the graph engine."""
    modes = [str(options.get(name)) for name in ("precision_mode", "precision_mode_v2")]
    os.environ[_MODE_VARIABLE] = next((one for one in modes if one.startswith(_LOWERING_MODES)), "")


def report(path: Path | None, supported_ops: Collection[str]) -> list[str]:
    def after(start: str) -> list[str]:
        return sorted({line[len(start) :] for line in _lines(path) if line.startswith(start)})

    placement = read(path)
    notes = _why_on_host(placement, after("graph "), after(_NOTE), supported_ops)
    kept = collections.Counter(line.split(" ")[1] for line in after("kept ") if " " in line)
    notes += [
        f"under {mode}, {counted(count, 'node')} of ours stayed in float32. Casts to and from "
        "16-bit neighbours may cost several times the op. With --follow-precision they take the "
        "mode's type, under the same rules"
        for mode, count in kept.items()
    ]
    return placement.lines() + [f"note: {text}." for text in notes]


def _why_on_host(
    placement: Placement, listings: list[str], our_notes: list[str], supported_ops: Collection[str]
) -> list[str]:
    on_host = {name for names in placement.host.values() for name in names}
    reasons: dict[str, str | None] = {}
    for graph in map(SplitGraph, listings):
        for node in graph.nodes:
            if node.name in on_host and not graph.is_on_npu(node) and not reasons.get(node.name):
                reasons[node.name] = graph.why_on_host(node, supported_ops)
    names_by_reason = collections.defaultdict(set)
    for name in on_host:
        names_by_reason[reasons.get(name, _IN_NO_GRAPH)].add(name)
    unexplained = names_by_reason.pop(None, set())
    notes = [f"{_listed(names)}: {reason}" for reason, names in sorted(names_by_reason.items())]
    if unexplained and not our_notes:
        notes.append(f"{_listed(unexplained)}: samebits cannot tell why the adapter left these")
    return notes + (our_notes if on_host else [])


def rules(path: Path | None) -> set[str]:
    """The rule sets of the nodes that the plugin took."""
    return {line.split(" ")[-1] for line in _lines(path) if line.startswith("rules ")}


def _lines(path: Path | None) -> list[str]:
    try:
        return Path(path or os.environ[VARIABLE]).read_text(errors="replace").split("\n")
    except (KeyError, FileNotFoundError):
        return []


def _remove(path: str, owner: int) -> None:
    if os.getpid() == owner:
        with contextlib.suppress(OSError):
            os.remove(path)


def _counts(nodes: dict[str, set[str]]) -> str:
    return tables.counts({op: len(names) for op, names in nodes.items()})


def _names(nodes: dict[str, set[str]]) -> str:
    return _listed(name for names in nodes.values() for name in names)


def _listed(nodes: Iterable[str]) -> str:
    names = sorted(map(tables.printable, nodes))
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
