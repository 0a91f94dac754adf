"""Inside an audited program: starts the audit, and gives the kernels' news the user's lines.

No kernel calls Python. It leaves its news (kernels/audit/news.h), and the thread that ran the op or
the step takes it afterwards, while the program's own frames are still on its stack.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import threading
from pathlib import Path
from typing import Any, NamedTuple

from samebits import native
from samebits.base import events
from samebits.native.run_folder import Started
from samebits.native.table import Table
from samebits.ops import neighbours
from samebits.tf import accounting, glue, installed, lines, trails, xla
from samebits.tools.audit import origins

# The kinds of node that an audit looks out for, besides ops, as tf_ops names them.
_KINDS = "float32 convolution", "float32 MatMul", "IsFinite", "taken from XLA"
CONVOLUTION, MATMUL, IS_FINITE, FROM_XLA = _KINDS
# What is new, as in kernels/audit/news.h and samebits.h.
FIRST_SEEN, _NEW_SOURCE, _SOURCE_HAS_GONE, _NAN_HAS_REACHED = -1, -2, -3, -4
EXAMPLE_STEP, EXAMPLE_KINDS = 16, 3
_MOST_NANS = 16  # that a process tells of in one part of a run


class News(NamedTuple):
    thread: int
    what: int  # one of those above, or a cause and a kind of example
    key: int
    op: str
    detail: Any
    node: str


class Located(NamedTuple):
    """The user's line for some news."""

    key: int
    what: int
    place: dict[str, Any]
    fed_by: dict[str, Any] | None
    node: str


class Reached(NamedTuple):
    """A NaN has reached a variable or a result."""

    origin: dict[str, Any]
    what: str


_tables: dict[Path, Table] = {}  # by folder
_told: dict[Path, tuple[int, set[str]]] = {}  # the part of that run, and the NaNs told of in it
_left_for: dict[int, list[News]] = {}  # a thread that was still in its eager op


def prepare(table: Table, other_ops: bool, sample_limit: int = 0) -> None:
    """Makes a new table that of an audit."""
    table.watches_other_ops, table.sample_limit = other_ops, sample_limit
    names = [*native.ops(), *(row.op for row in neighbours.NEIGHBOURS), *_KINDS]
    for watched, op in zip(table.watched_types, names):
        watched.name = op.encode()


def start(folder: Path, table: Table) -> None:
    """From here on, this process's calls are audited."""
    for started in events.read(folder, Started):
        glue.take_over_to_look(started.ops)
    xla.switch(glue.load().library, folder, off=True)
    glue.watch_other_kernels()
    if table.watches_other_ops:
        glue.watch_ops(neighbours.with_conditions())
    lines.watch_graphs(_catch_up)
    lines.watch_eager_ops(_catch_up, _is_on)
    lines.watch_layers()
    table.tensorflow_version = installed.version().encode()[:31]
    trails.start()
    _tables[folder] = table
    native.library().samebits_audit_start(ctypes.byref(table), os.fsencode(folder))
    accounting.start(neighbours.with_conditions())


def stop(folder: Path, table: Table) -> bool:
    """Returns False if another thread may still be writing to the table."""
    is_free = native.library().samebits_audit_stop(ctypes.byref(table))
    _catch_up()
    del _tables[folder]
    _told.pop(folder, None)
    xla.switch(glue.load().library, folder, off=False)
    return bool(is_free)


def _is_on() -> int:
    return len(_tables)


@functools.lru_cache(maxsize=None)
def _news_flag() -> ctypes.c_void_p:
    return ctypes.c_void_p.from_address(native.library().samebits_audit_news_flag())


def _catch_up(eager_op: str | None = None) -> None:
    """`eager_op` is the one that this thread has just run."""
    if not (_news_flag().value or _left_for):
        return
    size, thread = ctypes.c_uint64(), threading.get_ident()
    records = native.library().samebits_audit_take_news(ctypes.byref(size))
    taken = events.decoded(News, ctypes.string_at(records, size.value))
    for news in _left_for.pop(thread, []) + taken:
        if news.thread != thread and news.thread in lines.threads_in_an_eager_op:
            _left_for.setdefault(news.thread, []).append(news)
            continue
        # If the line cannot be found, the finding is still reported without it.
        with contextlib.suppress(Exception):
            _take(news, eager_op if news.thread == thread else None)


def _take(news: News, eager_op: str | None) -> None:
    if news.what == _SOURCE_HAS_GONE:
        return origins.forget_source(news.key)
    if news.what == _NAN_HAS_REACHED:
        return _tell_of_a_nan(news.op, origins.of_trail(news.detail))
    # An eager op may run functions too, as an iterator does those of its dataset.
    is_its_own = eager_op and (news.op in eager_op or eager_op in news.op or news.op == "_Arg")
    eager = lines.of_eager_call(eager_op) if eager_op and is_its_own else None
    if news.what == _NEW_SOURCE:
        return origins.add_source(news.key, news.op, news.node, news.detail, eager)
    op = None if eager else lines.running_node(news.node)
    place = eager.place if eager else lines.Place() if op is None else lines.of_node(op)
    fed_by = news.detail and origins.of_trail(news.detail)
    if not fed_by and op is not None and news.what != FIRST_SEEN:
        fed_by = origins.of_first_input(op)
    for folder in list(_tables):
        located = Located(news.key, news.what, origins.described(place), fed_by, news.node)
        events.append(folder, located)


def _tell_of_a_nan(what: str, origin: origins.Described | None) -> None:
    for folder, table in list(_tables.items()):
        if folder not in _told or _told[folder][0] != table.part:
            _told[folder] = table.part, set()
        told, key = _told[folder][1], f"{what} {origin}"
        if origin and key not in told and sum(one.startswith(what) for one in told) < _MOST_NANS:
            told.add(key)
            events.append(folder, Reached(origin, what))
