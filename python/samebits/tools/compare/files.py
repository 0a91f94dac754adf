"""Learns which files a run writes and reads, and keeps enough of each to compare it.

The next run may overwrite them, and we never move, delete or restore a file of the user's.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import tempfile
import time
import zipfile
from pathlib import Path
from typing import IO, Iterator, NamedTuple

from samebits.base import files
from samebits.base.errors import SamebitsError
from samebits.native import cache, toolchain
from samebits.native.run_folder import RunFolder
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


class Touched(NamedTuple):
    """From file_watch.cc."""

    kind: str  # w for a write, a for an append, r for a read of a recent file, c for a connection
    size: int
    changed: int
    path: str


class Kept(NamedTuple):
    """A Content, with its digests in hex and its text in a payload."""

    path: str  # of its file, or nothing for a stream
    digests: list[str]
    payload: str | None
    is_array: bool
    early_bytes: float
    name: str


class Unreadable(NamedTuple):
    error: str


class _Written(NamedTuple):
    start: int  # of what this run added
    untouched: int | None  # the time of change that the file still has if nothing was written


@contextlib.contextmanager
def watching(folder: RunFolder) -> Iterator[dict[str, str]]:
    """Gives what to add to the environment of the run."""
    library = str(_library())
    with open(library, "rb") as file:
        if re.search(r"[\s:]", library):  # LD_PRELOAD would split the path there.
            library = f"/proc/{os.getpid()}/fd/{file.fileno()}"
        yield {
            "LD_PRELOAD": f"{library} {os.environ.get('LD_PRELOAD', '')}".strip(),
            "WATCH_FILES_FOR_SAMEBITS": f"{int(time.time()) - _RECENT_SECONDS} {folder.path}",
        }


class FileUse:
    """What the log of a run says of its files."""

    def __init__(self, folder: RunFolder) -> None:
        ours = (f"{os.path.realpath(path)}/" for path in (folder.path.parent, cache.root()))
        self._ignored = (*ours, "/proc/", "/sys/")
        self.written: dict[str, _Written] = {}
        self.read: set[str] = set()  # recent files that it read before it wrote them, if it did
        # Where else results may have gone.
        self.elsewhere = {f"into {one.error}" for one in folder.log.of(Unreadable)}
        for touch in folder.log.of(Touched):
            self._note(*touch)

    def _note(self, kind: str, size: int, changed: int, path: str) -> None:
        if kind == "c":
            self.elsewhere.add("over the network")
        elif path.startswith(self._ignored) or "/__pycache__/" in path or path[0] != "/":
            return
        elif kind == "r" and path not in self.written:
            self.read.add(path)
        elif kind == "w" and size == 0:
            self.written[path] = _Written(0, None)
        elif kind != "r":
            self.written.setdefault(
                path, _Written(size if kind == "a" else 0, changed if size else None)
            )


def keep_what_was_written(folder: RunFolder) -> None:
    """Of the files that are still there."""
    room, first_difference = _MAX_ALL_TEXT_BYTES, folder.table.first_difference_time
    for path, written in sorted(_files(folder).items(), key=lambda item: (len(item[0]), item[0])):
        try:
            changed = os.stat(path).st_ctime_ns
            contents = [] if changed == written.untouched else list(_contents(path, written.start))
        except (OSError, SamebitsError) as error:
            folder.add(Unreadable(f"a file that cannot be read ({error})"))
            continue
        # Some file systems keep only whole seconds.
        is_early = changed + 2 * 10**9 * (changed % 10**9 == 0) < first_difference
        for content in contents:
            room -= len(content.text or b"")
            kept, early_bytes = content.text if room > 0 else None, float("inf") if is_early else 0
            keep(folder, path, content._replace(text=kept, early_bytes=early_bytes))


def keep(folder: RunFolder, path: str, content: Content) -> None:
    payload = None
    if content.text is not None:
        with tempfile.NamedTemporaryFile(dir=folder.path, prefix="text-", delete=False) as file:
            file.write(content.text)
        payload = os.path.basename(file.name)
    digests = [content.digest.hex(), content.digest_but_for_zeros.hex()]
    folder.add(Kept(path, digests, payload, content.is_array, content.early_bytes, content.name))


def kept(folder: RunFolder) -> Iterator[tuple[str, Content]]:
    """Each with the path of its file."""
    for one in folder.log.of(Kept):
        data = None if one.payload is None else (folder.path / one.payload).read_bytes()
        exact, loose = map(bytes.fromhex, one.digests)
        yield one.path, Content(one.name, exact, loose, data, one.is_array, one.early_bytes)


def _files(folder: RunFolder) -> dict[str, _Written]:
    found: dict[str, _Written] = {}
    for path, written in FileUse(folder).written.items():
        # The program renamed a whole folder to this path, so every file in it counts as written.
        if os.path.isdir(path):
            inside = sorted(file for file in Path(path).rglob("*") if file.is_file())
            found.update((str(file), _Written(0, None)) for file in inside)
        elif os.path.isfile(path):
            found[path] = written
        elif Path(path).is_fifo():
            folder.add(Unreadable(f"the pipe {path}"))
    # A checkpoint's index holds checksums of its data, which is compared itself.
    data = re.compile(r"\.data-\d+-of-\d+$")
    for index in [data.sub(".index", path) for path in found if data.search(path)]:
        found.pop(index, None)
    return found


def steady_name(name: str) -> str:
    """Without the parts that are different in every run."""
    return os.fsdecode(_STAMP.sub(b"*", text.without_random_names(os.fsencode(name))))


def _library() -> Path:
    def build(folder: Path) -> None:
        flags = ["-shared", "-fPIC", "-O1", "-w", "-fno-exceptions", "-Wl,--as-needed"]
        output = [f"-I{toolchain.source_root()}", "-o", folder / "file_watch.so", "-ldl"]
        toolchain.run([*toolchain.compiler(), *flags, _SOURCE, *output], "the watcher of files")

    key = _SOURCE.read_text() + toolchain.fingerprint(toolchain.source_files("kernels/events/*"))
    key += os.uname().machine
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
    start = file.tell()
    # What NumPy cannot read is compared as text, or else as bytes.
    with contextlib.suppress(Exception):
        array = files.read_array(file, _MAX_ARRAY_BYTES)
        dtype = "bfloat16" if array.dtype.str[1:] == "V2" else array.dtype.name
        digest = variables.digest_but_for_zeros([array.tobytes()], dtype)
        digest += f"{array.dtype.str}{array.shape}".encode()
        return Content(name, digest, digest, is_array=True)
    file.seek(start)
    exact, loose, data = hashlib.sha256(), hashlib.sha256(), bytearray()
    for piece in iter(lambda: file.read(_PIECE_BYTES), b""):
        exact.update(piece)
        loose.update(piece.translate(_SIGN_BYTE_AS_ZERO))
        data += piece if len(data) <= MAX_TEXT_BYTES else b""
    content = Content(name, exact.digest(), loose.digest())
    with contextlib.suppress(UnicodeError):
        if len(data) <= MAX_TEXT_BYTES and not re.search("[\0-\7]", data.decode()):
            # Unlike on a terminal, what comes before a carriage return is still there.
            return content._replace(text=re.sub(rb"\r\n?", b"\n", bytes(data)))
    return content
