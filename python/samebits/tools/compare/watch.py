"""Answers file_watch.cc during one run. Each file goes into a journal before it changes."""

from __future__ import annotations

import collections
import contextlib
import os
import re
import shutil
import socket
import struct
import threading
import uuid
from pathlib import Path
from typing import NamedTuple

import psutil

from samebits.base import events, messages
from samebits.native import cache
from samebits.tools.compare.journal import Journal

_ADDRESS_BYTES, _QUESTION_BYTES, _PT_INTERP = 108, 1 << 18, 3


class Unseen(NamedTuple):
    """Something that the program does, whose effects we can neither compare nor undo."""

    is_a_connection: bool
    what: str


class Obstacle(NamedTuple):
    """To any further run."""

    reason: str


class Changed(NamedTuple):
    path: str
    was_there: bool
    source: str  # where its bytes are
    start: int  # of those that this run added


class Watch:
    """`first` is the first run's journal, and `anyway` lets a run do what we cannot undo."""

    def __init__(self, folder: str, journal: Journal, first: Journal, anyway: bool) -> None:
        self._folder, self._journal, self._first, self._anyway = folder, journal, first, anyway
        # file_watch.cc reads its first letter.
        self.name = ("F" if journal is first else "L") + uuid.uuid4().hex
        # Our own are the runs' folders, and the glue, which a program builds at its first use.
        runs, built = os.path.dirname(os.path.realpath(folder)), os.path.realpath(cache.root())
        self._ignored = (f"{runs}/", f"{built}/glue-", "/proc/", "/sys/")
        # What a later run appends goes to a copy, so its journal must keep the whole file.
        self._appended = journal.appended if journal is first else {}
        self._log_copies: dict[str, str] = {}
        self._processes: set[psutil.Process] = set()
        self._starts: collections.Counter[str] = collections.Counter()
        self._servers: dict[str, str] = {}  # by port
        self._own_ports: set[str] = set()
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._listener.bind(f"\0{self.name}".ljust(_ADDRESS_BYTES, "\0"))
        self._listener.listen()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def end(self) -> list[Changed]:
        """What a later run has left running is killed, since one plain run would not have it."""
        self._listener.shutdown(socket.SHUT_RDWR)
        for process in list(self._processes):
            with contextlib.suppress(psutil.Error):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    self._stop(f"the program left {process.name()} running")
                    if self._journal is not self._first:
                        process.kill()
        self._thread.join()
        self._listener.close()
        for port in sorted(self._servers.keys() - self._own_ports):
            self._unseen(f"connects to {self._servers[port]}, port {port}", is_a_connection=True)
        grown = self._appended.items()
        found = {p: Changed(p, True, self._log_copies.get(p, p), was.st_size) for p, was in grown}
        found.update((p, Changed(p, bool(was), p, 0)) for p, was in self._journal.before.items())
        return list(found.values())

    def _serve(self) -> None:
        with contextlib.suppress(OSError):  # The run has ended.
            while True:
                with self._listener.accept()[0] as line:
                    try:
                        self._hear(line)
                    except ConnectionError:  # That process has been killed.
                        pass
                    except Exception as error:
                        self._stop(f"samebits could not watch a file: {error!r}")

    def _hear(self, line: socket.socket) -> None:
        peer = line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        process, user, _ = struct.unpack("3i", peer)
        if user != os.geteuid():  # We change files for no other user.
            line.send(self._unseen("has a process of another user").encode())
            return
        with contextlib.suppress(psutil.Error):
            self._processes.add(psutil.Process(process))
        question = os.fsdecode(line.recv(_QUESTION_BYTES))
        if question:
            line.send(os.fsencode(self._answer(process, *question.split("\0"))))

    def _answer(self, process: int, kind: str, first: str, second: str) -> str:
        try:
            if kind.startswith("start"):
                program = (
                    shutil.which(first, path=second) if second else shutil.which(first.rstrip("/"))
                )
                return self._before_a_start(process, program, kind == "start") if program else "+"
            if kind == "listen":
                self._own_ports.add(second)
            elif kind == "try to connect" and (first.startswith("127.") or first == "::1"):
                # The program's own server may begin to listen only after its client has tried.
                self._servers[second] = first
            elif kind.endswith("connect"):
                if second not in self._own_ports:
                    return self._unseen(f"connects to {first}, port {second}", is_a_connection=True)
            else:
                return self._before_a_change(kind, first, second)
        except OSError as error:
            return self._stop(f"cannot keep a copy of {error.filename or first}: {error.strerror}")
        return "+"

    def _before_a_start(self, process: int, program: str, has_our_settings: bool) -> str:
        """Processes start in the same order in each run, so that gives each its random numbers."""
        name = os.fsencode(os.path.basename(program))[:100].hex()
        self._starts[name] += 1
        Path(self._folder, f"process-{process}").write_text(f"{name}-{self._starts[name]}")
        if _may_write_unseen(program, has_our_settings):
            return self._unseen(f"starts {program}, whose files samebits cannot watch")
        return "+"

    def _before_a_change(self, kind: str, first: str, second: str) -> str:
        journal = self._journal
        follows_links = kind in ("read", "write", "append")
        path = os.path.realpath(first) if follows_links else _without_links(first)
        if kind == "read":
            is_shared = path in self._first.appended and not (
                path in self._first.before or path in journal.before
            )
            return "+" + (self._copy_of_log(path) if is_shared else "")
        if kind == "move":
            ends = (path, _without_links(second))
            inside = [str(one)[len(end) :] for end in ends for one in _inside(end)]
            for one in (end + rest for rest in ("", *inside) for end in ends):
                if not self._is_ignored(one):
                    journal.note(one)
        elif self._is_ignored(path) or self._is_ignored(first):
            pass
        elif kind == "made":
            journal.before.setdefault(path, None)
        elif kind != "name" and Path(path).is_fifo() and path not in journal.before:
            return self._unseen(f"writes into the pipe {path}")
        elif kind != "append" or not os.path.isfile(path) or path in self._first.before:
            journal.note(path)
        elif path not in journal.before:
            self._appended.setdefault(path, self._first.appended.get(path) or os.stat(path))
            return "+" + ("" if journal is self._first else self._copy_of_log(path))
        return "+"

    def _copy_of_log(self, path: str) -> str:
        """Other programs may append to this file too, so only the first run ever touches it."""
        if path not in self._log_copies:
            copy = f"{self._folder}/appended-{len(self._log_copies)}"
            shutil.copyfile(path, copy)
            os.truncate(copy, (self._first.appended.get(path) or os.stat(path)).st_size)
            self._log_copies[path] = copy
        return self._log_copies[path]

    def _is_ignored(self, path: str) -> bool:
        # Other programs share Python's caches, unless one is in a folder that this run has made.
        package, is_cached = os.path.dirname(path).partition("/__pycache__")[0], is_compiled(path)
        is_a_device = path.startswith("/dev/") and not path.startswith("/dev/shm/")
        is_shared = is_cached and self._journal.before.get(package, True) is not None
        return not path or path.startswith(self._ignored) or is_a_device or is_shared

    def _unseen(self, what: str, is_a_connection: bool = False) -> str:
        events.append(self._folder, Unseen(is_a_connection, what))
        return "+" if self._anyway else self._stop(f"the program {what}")

    def _stop(self, reason: str) -> str:
        """The first run goes on all the same."""
        events.append(self._folder, Obstacle(reason))
        if self._journal is not self._first:
            events.append(self._folder, messages.Message(messages.STOP, reason))
        return "-"


def is_compiled(path: str) -> bool:
    """Whether it is Python's cache of a module, or the folder of those."""
    return bool(re.search(r"/__pycache__(/[^/]*\.pyc(\.\d+)?)?$", path))


def _without_links(path: str) -> str:
    """Apart from its last part."""
    folder, name = os.path.split(path.rstrip("/"))
    return os.path.normpath(os.path.join(os.path.realpath(folder), name))


def _inside(path: str) -> list[Path]:
    return [] if os.path.islink(path) or not os.path.isdir(path) else sorted(Path(path).rglob("*"))


def _may_write_unseen(program: str, has_our_settings: bool) -> bool:
    """We see a program that the system's loader starts, and that calls the C library."""
    # Python asks ldconfig where libraries are.
    if not (shutil.which(program) and os.path.basename(program) != "ldconfig"):
        return False
    with open(program, "rb") as file:
        start = file.read(8192)
    if not has_our_settings or os.stat(program).st_mode & 0o6000:  # as with set-user-ID
        return True
    if not start.startswith(b"\x7fELF"):
        interpreter = start[2:].split()[:1] if start.startswith(b"#!") else []
        return any(
            _may_write_unseen(os.fsdecode(one), True)
            for one in interpreter
            if one != os.fsencode(program)
        )
    place, size, count = struct.unpack_from("<Q14xHH", start.ljust(64), 32)
    has_a_loader = any(
        start[place + size * n :][:4] == struct.pack("<I", _PT_INTERP) for n in range(count)
    )
    return not has_a_loader or b"Go\0\0" in start  # Go makes its own system calls.
