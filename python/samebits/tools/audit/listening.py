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
from samebits.base.terms import CAUSES, CREATED, HIDDEN
from samebits.native.run_folder import Started
from samebits.native.table import Table
from samebits.ops import neighbours
from samebits.tf import accounting, glue, installed, lines, xla
from samebits.tools.audit import advice
from samebits.tools.audit.origins import Origins, described

# The kinds of node that an audit looks out for, besides ops, as tf_ops names them.
CONVOLUTION, IS_FINITE, FROM_XLA = _KINDS = "float32 convolution", "IsFinite", "taken from XLA"
FIRST_SEEN, _MADE_NAN = -1, -2


class News(NamedTuple):
    thread: int
    what: int  # one of the two above, or the index of a cause
    key: int
    op: str
    node: str


class Located(NamedTuple):
    """The user's line for some news."""

    key: int
    what: int
    place: dict[str, Any]
    fed_by: dict[str, Any] | None
    node: str


_folders: list[Path] = []
_origins = Origins()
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
    glue.watch_ops(advice.NAN_MAKERS, can_make_nan=True)
    if table.watches_other_ops:
        glue.watch_ops(neighbours.with_conditions(), can_make_nan=False)
    lines.watch_graphs(_before_a_step, _catch_up)
    lines.watch_eager_ops(_catch_up)
    lines.watch_layers()
    table.tensorflow_version = installed.version().encode()[:31]
    _folders.append(folder)
    native.library().samebits_audit_start(ctypes.byref(table), os.fsencode(folder))
    accounting.start(neighbours.with_conditions())


def stop(folder: Path, table: Table) -> bool:
    """Returns False if another thread may still be writing to the table."""
    is_free = native.library().samebits_audit_stop(ctypes.byref(table))
    _catch_up()
    _folders.remove(folder)
    xla.switch(glue.load().library, folder, off=False)
    return bool(is_free)


def _before_a_step() -> None:
    _catch_up()
    _origins.forget_the_step()


@functools.lru_cache(maxsize=None)
def _news_flag() -> ctypes.c_void_p:
    return ctypes.c_void_p.from_address(native.library().samebits_audit_news_flag())


def _catch_up(after_an_eager_op: bool = False) -> None:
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
            is_eager = after_an_eager_op and news.thread == thread
            _locate(news, lines.of_eager_call() if is_eager else None)


def _locate(news: News, eager: lines.Place | None) -> None:
    if news.what == _MADE_NAN:
        _origins.add_maker(news.op, news.node, eager)
        return
    op = None if eager else lines.running_node(news.node)
    place = eager or (lines.Place() if op is None else lines.of_node(op))
    fed_by = None
    if news.what != FIRST_SEEN:
        fed_by = _origins.feeder_of(op, eager, CAUSES[news.what] in (HIDDEN, CREATED))
    for folder in _folders:
        events.append(folder, Located(news.key, news.what, described(place), fed_by, news.node))
