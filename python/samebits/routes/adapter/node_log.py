"""Where the nodes of our ops went on the adapter route, which has no launches to count."""

from __future__ import annotations

import atexit
import collections
import os
import shutil
import tempfile
from pathlib import Path
from typing import Collection, Iterable, NamedTuple

from samebits import native
from samebits.base import events, screen
from samebits.base.screen import counted
from samebits.base.settings import Settings, pass_on
from samebits.base.settings import read as read_settings
from samebits.native import counters

_NAMES_SHOWN = 5
IN_A_DATASET = "a tf.data pipeline runs on the host"
_IN_NO_GRAPH = "an adapter takes no eager call, and TensorFlow computes constant nodes beforehand"


class Placement(NamedTuple):
    """The distinct names of nodes, by op."""

    ours: dict[str, set[str]]  # handed to the graph engine, and mapped to our kernels
    builtin: dict[str, set[str]]  # handed over too, but of a type that we lack
    host: dict[str, set[str]]  # left on the host by the adapter, or folded there

    def worth_showing(self, counts: counters.Counters, settings: Settings) -> Placement:
        used = {op: any(place[op] for place in self) for op in native.ops()}
        shown = counts.worth_showing(used, settings)
        return Placement(*({op: place[op] for op in shown} for place in self))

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


class Placed(NamedTuple):
    """An event of the adapter route.

    kind      detail                      text       from
    ours, builtin, host: the op           the node   our plugin, or for the host the glue
    rules     the op                      its rules  our plugin
    kept      the op                      the node   our pass, for one that keeps a Cast of 16 bits
    left      its owner, and host's ops   the node   the glue
    why       the reason                  the node   samebits, for one that it keeps on the host
    note, trains: nothing                 a reason for that, or the side that ran a training step
    """

    kind: str
    detail: str
    text: str


class NodeLog:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._written: set[Placed] = set()

    @staticmethod
    def start(settings: Settings) -> NodeLog:
        """Has the plugin and the glue log from here on, in this process and its children."""
        folder = next(filter(os.path.isdir, (settings.run_folder, settings.node_log)), None)
        if folder is None:
            folder = tempfile.mkdtemp(prefix="samebits-nodes-")
            atexit.register(_remove, folder, os.getpid())
            events.Log.create(Path(folder))
        pass_on(node_log=folder)
        return NodeLog(folder)

    def note(self, reason: str) -> None:
        """Keeps for the report why samebits left some work on the host."""
        self._write(Placed("note", "", reason))

    def note_node(self, name: str, reason: str) -> None:
        self._write(Placed("why", reason, name))

    def note_training(self, on_npu: bool) -> None:
        self._write(Placed("trains", "", "npu" if on_npu else "host"))

    def training_sides(self) -> list[str]:
        return [side for _, side in self._entries("trains")]

    def _write(self, event: Placed) -> None:
        if event not in self._written:
            self._written.add(event)
            events.append(self._folder, event)

    def placement(self) -> Placement:
        """For every op."""
        found = Placement({}, {}, {})
        for place, nodes in found._asdict().items():
            nodes.update((op, set()) for op in native.ops())
            for op, node in self._entries(place):
                nodes[op].add(node)
        return found

    def rules(self) -> set[str]:
        """The rule sets of the nodes that the plugin took."""
        return {rules for _, rules in self._entries("rules")}

    def notes(self, supported_ops: Collection[str]) -> list[str]:
        """On why nodes stayed on the host, and on those that stayed in float32."""
        reasons = {name: _why_left(facts, supported_ops) for facts, name in self._entries("left")}
        ours = {name: reason for reason, name in self._entries("why")}
        our_notes = [note for _, note in self._entries("note")]
        notes = _why_on_host(self.placement(), reasons, ours, our_notes)
        kept = len(self._entries("kept"))
        if kept:
            notes.append(
                f"{counted(kept, 'node')} of ours stayed in float32, because only some neighbours "
                "compute in 16 bits. The Casts to and from those may cost several times the op. "
                "With --follow-precision such nodes take the type that CANN's own would"
            )
        return [f"note: {text}." for text in notes]

    def _entries(self, kind: str) -> list[tuple[str, str]]:
        """The detail and the text of each distinct event of that kind."""
        placed = events.read(self._folder, Placed) if self._folder else []
        return sorted({(one.detail, one.text) for one in placed if one.kind == kind})


def placement() -> Placement:
    """Says where an adapter has put the nodes of our ops so far in this program.

    Returns:
        The names of nodes by op, as `.ours`, `.builtin` and `.host`. Empty without an adapter.

    Raises:
        SamebitsError: The kernel library cannot be built or loaded.
    """
    settings = read_settings()
    return (
        NodeLog(settings.node_log).placement().worth_showing(counters.of_this_process(), settings)
    )


def _why_left(facts: str, supported_ops: Collection[str]) -> str | None:
    """`facts` are the op that holds the node, and then the ops on the host in its graph."""
    owner, *ops = facts.split()
    if "Dataset" in owner or "Iterator" in owner:
        return IN_A_DATASET
    if owner == "marked":
        return "the program asks for that, as with without_npu_compile_scope"
    if "MakeIterator" in ops:
        return "a run that initializes an iterator stays on the host as a whole"
    # The adapter's own ops, and the functions of a program, are in no list.
    lacking = [op for op in ops if op not in (*supported_ops, "GeOp", "NpuCall") and op[:1] != "_"]
    if not (supported_ops and lacking):
        return None
    return (
        f"{screen.listed(lacking)} cannot go to the NPU. Where such an op cuts a graph into parts, "
        "a Session takes only the largest, unless mix_compile_mode is on"
    )


def _why_on_host(
    placement: Placement, reasons: dict[str, str | None], kept: dict[str, str], our_notes: list[str]
) -> list[str]:
    on_host = {name for names in placement.host.values() for name in names}
    names_by_reason = collections.defaultdict(set)
    for name in on_host:
        # TensorFlow puts a prefix before the names in a function that it inlines.
        endings = (name.split("/", count)[-1] for count in range(name.count("/") + 1))
        ours = next((kept[one] for one in endings if one in kept), None)
        names_by_reason[ours or reasons.get(name, _IN_NO_GRAPH)].add(name)
    unexplained = names_by_reason.pop(None, set())
    notes = [f"{_listed(names)}: {reason}" for reason, names in sorted(names_by_reason.items())]
    if unexplained and not our_notes:
        notes.append(f"{_listed(unexplained)}: samebits cannot tell why the adapter left these")
    return notes + (our_notes if on_host else [])


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


def _counts(nodes: dict[str, set[str]]) -> str:
    return screen.counts({op: len(names) for op, names in nodes.items()})


def _names(nodes: dict[str, set[str]]) -> str:
    return _listed(name for names in nodes.values() for name in names)


def _listed(nodes: Iterable[str]) -> str:
    names = sorted(map(screen.printable, nodes))
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
