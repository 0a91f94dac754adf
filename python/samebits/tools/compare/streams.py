"""The standard input, output and error of the runs of a program."""

from __future__ import annotations

import contextlib
import hashlib
import os
import select
import stat
import subprocess
import threading
from pathlib import Path
from typing import IO

from samebits.base import screen
from samebits.native.run_folder import RunFolder
from samebits.tools.compare import contents
from samebits.tools.run.process import GRACE_SECONDS

LOOK_SECONDS = 0.5
_KEPT_BYTES, _PIECE_BYTES = 1 << 20, 1 << 16


class Stream:
    """Reads one of the program's streams as it comes."""

    def __init__(self, name: str, pipe: IO[bytes] | None) -> None:
        self._name, self._digest, self._size = name, hashlib.sha256(), 0
        self._start, self._end = bytearray(), bytearray()
        self._thread = threading.Thread(target=self._read, args=[pipe], daemon=True)
        self._thread.start()

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            for piece in iter(lambda: os.read(pipe.fileno(), _PIECE_BYTES), b""):
                self._digest.update(piece)
                self._size += len(piece)
                self._end += piece
                del self._end[:-_KEPT_BYTES]
                self._start += piece if self._size <= contents.MAX_TEXT_BYTES else b""

    def last_line(self) -> str:
        lines = self._end[-400:].decode(errors="replace").strip().splitlines()
        return screen.shortened(lines[-1], 60) if lines else ""

    def keep_in(self, folder: RunFolder) -> str:
        """Returns its end."""
        # A process that the program left running may keep the pipe open. The audit reports that.
        self._thread.join(GRACE_SECONDS)
        if self._size <= contents.MAX_TEXT_BYTES:
            contents.keep_text(folder, self._name, bytes(self._start))
        else:
            folder.add(contents.Content(contents.BYTES, self._digest.hexdigest(), self._name))
        return self._end.decode(errors="replace")


class Input:
    """Gives every run the same standard input. A pipe may never end, so it is read only as fast as
    a run takes it, and what was read is kept for the later runs."""

    def __init__(self, scratch: Path) -> None:
        self._start: int | None = None
        self._is_pipe, self._kept, self.failure = False, scratch / "input", ""
        with contextlib.suppress(OSError):
            mode = os.fstat(0).st_mode
            self._is_pipe = stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)
            self._start = os.lseek(0, 0, os.SEEK_CUR) if stat.S_ISREG(mode) else None

    def for_next_run(self) -> int:
        if self._start is not None:
            os.lseek(0, self._start, os.SEEK_SET)
            return 0
        return subprocess.PIPE if self._is_pipe else subprocess.DEVNULL

    def feed(self, pipe: IO[bytes], has_ended: threading.Event) -> None:
        os.set_blocking(pipe.fileno(), False)
        try:
            with contextlib.suppress(BrokenPipeError), pipe, open(self._kept, "a+b") as kept:
                sent = 0
                while not has_ended.is_set():
                    piece = os.pread(kept.fileno(), _PIECE_BYTES, sent)
                    if piece and select.select([], [pipe], [], LOOK_SECONDS)[1]:
                        sent += os.write(pipe.fileno(), piece)
                    elif not piece and select.select([0], [], [], LOOK_SECONDS)[0]:
                        if not kept.write(os.read(0, _PIECE_BYTES)):
                            return
                        kept.flush()
        except OSError as error:
            self.failure = f"Cannot keep the program's input: {error.strerror}. Set TMPDIR."
