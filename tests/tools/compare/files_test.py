"""Which files a run touches, whatever program touches them. These need no TensorFlow."""

import io
import os
import pickle
import socket
import subprocess
import sys

import numpy as np
import pytest

from samebits.base import settings
from samebits.native.run_folder import RunFolder
from samebits.tools.compare import files


@pytest.fixture
def watched(tmp_path):
    def run(*command):
        (tmp_path / "scratch").mkdir(exist_ok=True)
        folder = RunFolder.create(tmp_path / "scratch")
        with files.watching(folder) as environment:
            subprocess.run(command, env={**os.environ, **environment}, cwd=work, check=True)
        files.keep_what_was_written(folder)
        return folder

    work = run.folder = tmp_path / "work"
    work.mkdir()
    return run


def texts(watch):
    return {os.path.basename(one.name): one.text for _, one in files.kept(watch)}


def test_it_sees_what_other_programs_write_move_and_append(watched):
    (watched.folder / "log").write_text("earlier\n")
    (watched.folder / "opened").write_text("untouched")
    commands = (
        "echo a >plain; cp plain copy; mkdir d; echo b >d/inner; mv d moved; echo new >>log; "
    )
    watch = watched("sh", "-c", commands + "echo x >gone; rm gone; : 3<>opened; cat log >/dev/null")
    assert texts(watch) == {"plain": b"a\n", "copy": b"a\n", "inner": b"b\n", "log": b"new\n"}
    assert not files.FileUse(watch).elsewhere


def test_it_tells_reading_an_earlier_file_from_reading_ones_own(watched):
    (watched.folder / "earlier").write_text("1")
    watch = watched("sh", "-c", "echo 2 >own; cat earlier own >/dev/null")
    assert {
        os.path.basename(path) for path in files.FileUse(watch).read if str(watched.folder) in path
    } == {"earlier"}


def test_the_cache_may_have_a_space_in_its_path(watched, tmp_path, monkeypatch):
    monkeypatch.setenv("SAMEBITS_CACHE", str(tmp_path / "my cache"))
    settings.read()
    assert texts(watched("sh", "-c", "echo a >plain")) == {"plain": b"a\n"}


def test_it_notes_a_connection(watched):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        server.listen()
        code = f"import socket; socket.create_connection({server.getsockname()})"
        assert files.FileUse(watched(sys.executable, "-c", code)).elsewhere == {"over the network"}


def test_the_members_of_an_archive_are_read_as_arrays(watched):
    code = "import numpy as np, sys; np.savez_compressed('a', w=np.float16(sys.argv[1:]))"
    digests = []
    for numbers in (["0", "nan"], ["-0", "-nan"], ["0", "0"]):
        ((_, content),) = files.kept(watched(sys.executable, "-c", code, *numbers))
        assert (content.is_array, content.name.startswith("w.npy in ")) == (True, True)
        digests.append(content.digest_but_for_zeros)
    assert digests[0] == digests[1] != digests[2]


def test_other_bytes_are_never_taken_for_text_or_an_array():
    content = files.content_of("p", io.BytesIO(pickle.dumps(np.zeros(3))))
    assert (content.text, content.is_array) == (None, False)
