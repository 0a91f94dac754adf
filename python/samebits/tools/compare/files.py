"""Learns which files a run writes and reads, and keeps enough of each to compare it.

The next run may overwrite them, and we never move, delete or restore a file of the user's.
"""

from __future__ import annotations

import codecs
import contextlib
import hashlib
import io
import os
import re
import threading
import time
import zipfile
from pathlib import Path
from typing import IO, Iterator, NamedTuple

from samebits.base import files
from samebits.base.errors import SamebitsError
from samebits.native import cache, toolchain
from samebits.tools.compare import text, variables

_SOURCE = Path(__file__).with_name("file_watch.cc")
# More than this is compared only as bytes: of one text, of all of a run's texts, and of one array.
MAX_TEXT_BYTES, _MAX_ALL_TEXT_BYTES, _MAX_ARRAY_BYTES = 32 << 20, 256 << 20, 512 << 20
_PIECE_BYTES = 1 << 22
_RECENT_SECONDS = 3600  # A file server's clock may be behind ours.
_SIGN_BYTE_AS_ZERO = bytes.maketrans(b"\x80", b"\0")
# A date and time, or a random or running number, in the name of a file.
_STAMP = re.compile(rb"(?<![a-z])(?=[-_.:a-fT]*\d)[-_.:0-9a-fT]{8,}")


class Content(NamedTuple):
    """Of a file or of a stream. It has `text`, or is an array, or is only bytes."""

    name: str
    digest: bytes
    # This digest ignores the signs of zeros. For an array that is exact. For other bytes, it
    # ignores whatever could be such a sign.
    digest_but_for_zeros: bytes
    text: bytes | None = None
    is_array: bool = False
    early_bytes: float = 0  # how much was written before the rule sets first differed

    @property
    def is_early(self) -> bool:
        return self.early_bytes == float("inf")


class _Written(NamedTuple):
    start: int  # of what this run added
    untouched: int | None  # the time of change that the file still has if nothing was written


class FileWatch:
    """Listens to file_watch.cc during one run."""

    def __init__(self, scratch: Path, folder: Path) -> None:
        self._ignored = tuple(f"{os.path.realpath(path)}/" for path in (scratch, cache.root()))
        self._ignored += ("/proc/", "/sys/")
        self.written: dict[str, _Written] = {}
        self.read: set[str] = set()  # recent files that it read before it wrote them, if it did
        self.elsewhere: set[str] = set()  # where else results may have gone
        pipe, library = folder / "files", str(_library())
        os.mkfifo(pipe)
        self._library = os.open(library, os.O_RDONLY)
        if re.search(r"[\s:]", library):  # LD_PRELOAD would split the path there.
            library = f"/proc/{os.getpid()}/fd/{self._library}"
        self.variables = {
            "LD_PRELOAD": f"{library} {os.environ.get('LD_PRELOAD', '')}".strip(),
            "WATCH_FILES_FOR_SAMEBITS": f"{int(time.time()) - _RECENT_SECONDS} {pipe}",
        }
        self._pipe = os.open(pipe, os.O_RDWR)
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    def close(self) -> None:
        os.write(self._pipe, b"end\0")
        self._thread.join()
        os.close(self._pipe)
        os.close(self._library)

    def _listen(self) -> None:
        rest = b""
        while True:
            *events, rest = (rest + os.read(self._pipe, 1 << 16)).split(b"\0")
            for event in events:
                if event == b"end":
                    return
                with contextlib.suppress(ValueError):  # A very long path may come in two parts.
                    kind, size, changed, path = event.split(b" ", 3)
                    self._note(kind, int(size), int(changed), os.fsdecode(path))

    def _note(self, kind: bytes, size: int, changed: int, path: str) -> None:
        if kind == b"c":
            self.elsewhere.add("over the network")
        elif path.startswith(self._ignored) or "/__pycache__/" in path or path[0] != "/":
            return
        elif kind == b"r" and path not in self.written:
            self.read.add(path)
        elif kind == b"w" and size == 0:
            self.written[path] = _Written(0, None)
        elif kind != b"r":
            self.written.setdefault(
                path, _Written(size if kind == b"a" else 0, changed if size else None)
            )

    def contents(self, first_difference: int) -> tuple[dict[bytes, Content], set[str]]:
        """Of the files that are still there, by a key that is the same in every run, and the paths
        of those that changed after that time."""
        found: dict[bytes, Content] = {}
        late, room = set(), _MAX_ALL_TEXT_BYTES
        for path, written in sorted(
            self._files().items(), key=lambda item: (len(item[0]), item[0])
        ):
            try:
                changed = os.stat(path).st_ctime_ns
                contents = (
                    [] if changed == written.untouched else list(_contents(path, written.start))
                )
            except (OSError, SamebitsError) as error:
                self.elsewhere.add(f"into a file that cannot be read ({error})")
                continue
            # Some file systems keep only whole seconds.
            is_early = changed + 2 * 10**9 * (changed % 10**9 == 0) < first_difference
            late.update([path] if contents and not is_early else [])
            for content in contents:
                room -= len(content.text or b"")
                # The key leaves numbers out, so that one run's "exp1/result" is compared with the
                # next one's "exp2/result".
                key = re.sub(rb"\d+", b"*", os.fsencode(steady_name(content.name)))
                while key in found:
                    key += b"+"
                kept = content.text if room > 0 else None
                found[key] = content._replace(
                    text=kept, early_bytes=float("inf") if is_early else 0
                )
        return found, late

    def _files(self) -> dict[str, _Written]:
        found: dict[str, _Written] = {}
        for path, written in self.written.items():
            # The program renamed a whole folder to this path, so every file in it counts as
            # written.
            if os.path.isdir(path):
                inside = sorted(file for file in Path(path).rglob("*") if file.is_file())
                found.update((str(file), _Written(0, None)) for file in inside)
            elif os.path.isfile(path):
                found[path] = written
            elif Path(path).is_fifo():
                self.elsewhere.add(f"into the pipe {path}")
        # A checkpoint's index holds checksums of its data, which is compared itself.
        indexes = {
            re.sub(r"\.data-\d+-of-\d+$", ".index", path) for path in found if ".data-" in path
        }
        return {
            path: found[path] for path in found if not (path.endswith(".index") and path in indexes)
        }


def steady_name(name: str) -> str:
    """Without the parts that are different in every run."""
    return os.fsdecode(_STAMP.sub(b"*", text.without_random_names(os.fsencode(name))))


def _library() -> Path:
    def build(folder: Path) -> None:
        flags = ["-shared", "-fPIC", "-O1", "-w", "-fno-exceptions", "-Wl,--as-needed"]
        output = ["-o", folder / "file_watch.so", "-ldl"]
        toolchain.run([*toolchain.compiler(), *flags, _SOURCE, *output], "the watcher of files")

    key = _SOURCE.read_text() + os.uname().machine
    return cache.built("file-watch", key, "the watcher of files", build) / "file_watch.so"


def _contents(path: str, start: int) -> Iterator[Content]:
    """Those of each member if it is a zip file, as .npz and .keras files are."""
    with files.reading(Path(path)) as file:
        if start == 0 and file.read(4) == b"PK\3\4" and zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                for member in archive.namelist():
                    with archive.open(member) as content:
                        yield content_of(f"{member} in {path}", content)
        else:
            file.seek(start)
            yield content_of(path, file)


def content_of(name: str, file: IO[bytes]) -> Content:
    exact, loose, kept = hashlib.sha256(), hashlib.sha256(), io.BytesIO()
    limit, size = MAX_TEXT_BYTES, 0
    for piece in iter(lambda: file.read(_PIECE_BYTES), b""):
        if size == 0 and piece.startswith(b"\x93NUMPY"):
            limit = _MAX_ARRAY_BYTES
        size += len(piece)
        exact.update(piece)
        loose.update(piece.translate(_SIGN_BYTE_AS_ZERO))
        kept.write(piece if size <= limit else b"")
    content = Content(name, exact.digest(), loose.digest())
    if size > limit:
        return content
    kept.seek(0)
    # A file that NumPy cannot read is compared as bytes instead.
    with contextlib.suppress(Exception):
        array = files.read_array(kept, limit)
        dtype = "bfloat16" if array.dtype.str[1:] == "V2" else array.dtype.name
        digest = variables.digest_but_for_zeros([array.tobytes()], dtype)
        return content._replace(
            digest_but_for_zeros=f"{dtype}{array.shape}".encode() + digest, is_array=True
        )
    with contextlib.suppress(UnicodeError):
        if not re.search("[\0-\7]", codecs.decode(kept.getvalue())):
            # Unlike on a terminal, what comes before a carriage return is still there.
            return content._replace(text=re.sub(rb"\r\n?", b"\n", kept.getvalue()))
    return content
