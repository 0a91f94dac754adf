"""Who may start the graph engine (GE) in this process.

GE keeps the options of its first start, stops for all its users when one of them ends, and joins
a distributed job under whatever rank the environment names. So samebits starts it only for a
program that has made no choice of its own, in only one way, and in only one process of a rank.
"""

from __future__ import annotations

import dis
import json
import os
import sys
import traceback
import types
import weakref
from typing import Any, Callable

from samebits.routes.adapter import node_log
from samebits.routes.adapter.installation import Adapter
from samebits.runtime import choices, environment, processes

# The two ways into GE. npu_bridge has only the first.
SESSIONS, DEVICE = "Sessions", "npu_device.open()"
# Ends every error that comes from our guess that a program does not drive the adapter itself.
IF_PORTED = (
    "If the program drives the adapter itself, say so with `samebits run --ported`, or with "
    f"{choices.PORTED_VARIABLE}=1."
)


def device_id(way: str) -> str:
    """The device that an adapter takes from the environment. Only Sessions read DEVICE_ID."""
    physical = os.environ.get("DEVICE_ID") if way == SESSIONS else None
    return os.environ.get("ASCEND_DEVICE_ID") or (f"{physical} (DEVICE_ID)" if physical else "0")


class Engine:
    """`prepare(way, device)` is called before any work goes to GE, whoever sends it."""

    def __init__(self, adapter: Adapter, prepare: Callable[[str, int | None], None]) -> None:
        self.adapter, self._prepare = adapter, prepare
        self.our_way: str | None = None  # once samebits has imported the adapter, and used it so
        # Those on the NPU, and those that samebits sent there. Each holds GE until it is deleted.
        self.sessions: weakref.WeakSet[Any] = weakref.WeakSet()
        self.our_sessions: weakref.WeakSet[Any] = weakref.WeakSet()
        self._is_ported = choices.is_ported()
        if os.environ.get("RANK_ID") or self.is_ported():
            _claim()  # already, because it may start its helpers before its own first work

    def is_ported(self) -> bool:
        """Whether the program is said to drive the adapter, or imports it now or further down."""
        self._is_ported = (
            self._is_ported
            or (self.our_way is None and self.adapter.name in sys.modules)
            or _running_code_imports(self.adapter.name)
        )
        return self._is_ported

    def is_ours_to_start(self, way: str) -> bool:
        """If not, the exit report gives the reason beside any node that stayed on the host."""
        if self.our_way not in (None, way):
            reason = f"the NPU went to {self.our_way}, which came first and cannot share it"
        elif choices.is_ported():
            reason = "with --ported, the program chooses what goes to the NPU"
        elif self.is_ported():
            reason = f"the program imports {self.adapter.name}, so it chooses what goes to the NPU"
        elif _is_claimed_by_an_ancestor():
            reason = "a child process leaves its parent's NPU and rank alone"
        else:
            return True
        node_log.note(reason)
        return False

    def before_work(self, way: str, device: int | None) -> None:
        """`device` is None if the environment decides."""
        self._prepare(way, device)
        _claim()


def _running_code_imports(package: str) -> bool:
    def imports(code: types.CodeType) -> bool:
        names = [name for name in code.co_names if name.partition(".")[0] == package]
        steps = dis.get_instructions(code) if names else ()
        if any(step.opname == "IMPORT_NAME" and step.argval in names for step in steps):
            return True
        return any(imports(inner) for inner in code.co_consts if isinstance(inner, types.CodeType))

    stacks = map(traceback.walk_stack, sys._current_frames().values())
    return any(imports(frame.f_code) for stack in stacks for frame, _ in stack)


def _place() -> list[str]:
    return [os.environ.get("RANK_ID", ""), device_id(SESSIONS)]


def _claim() -> None:
    if not _is_claimed_by_an_ancestor():
        os.environ[environment.OWNER_VARIABLE] = json.dumps([os.getpid(), *_place()])


def _is_claimed_by_an_ancestor() -> bool:
    """A child that was given a rank or a device of its own is free."""
    claim = os.environ.get(environment.OWNER_VARIABLE)
    if not claim:
        return False
    (owner, owners_rank, owners_device), (rank, device) = json.loads(claim), _place()
    same_place = rank == owners_rank if rank else device == owners_device
    return same_place and owner != os.getpid() and processes.is_running(owner)
