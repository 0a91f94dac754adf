"""What runs do to files, whatever program does it, and how it is undone. No TensorFlow is used."""

import io
import os
import pickle
import random
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest

from samebits.native import toolchain
from samebits.native.run_folder import RunFolder
from samebits.tools.compare import contents
from samebits.tools.compare.keeper import Keeper
from samebits.tools.compare.watch import Obstacle, Unseen


class Runs:
    def __init__(self, root):
        self.work, self._scratch, self._count = root / "work", root / "my scratch", 0
        self.work.mkdir(), self._scratch.mkdir()
        self.keeper = Keeper(self._scratch)

    def __call__(self, *command, anyway=False, meanwhile=lambda: None):
        folder, self._count = RunFolder.create(self._scratch), self._count + 1
        added = self.keeper.begin(folder.path, self._count == 1, anyway)
        command = ["sh", "-c", *command] if len(command) == 1 else command
        subprocess.run(command, env={**os.environ, **added}, cwd=self.work)
        meanwhile()
        contents.keep_files(folder, self.keeper.end())
        return folder

    def close(self):
        if self.keeper:
            self.keeper.close()
        self.keeper = None


@pytest.fixture
def runs(tmp_path):
    made = Runs(tmp_path)
    yield made
    made.close()


def texts(folder):
    kept = (one for one in folder.log.of(contents.Content) if one.form == contents.TEXT)
    return {os.path.basename(one.name): (folder.path / one.digest).read_text() for one in kept}


def state(folder):
    def of(path):
        status = path.lstat()
        if path.is_symlink() or path.is_dir():
            return [path.is_symlink() and os.readlink(path), status.st_mode, status.st_mtime_ns]
        return path.read_bytes(), status.st_mode, status.st_mtime_ns, status.st_nlink

    return {str(path.relative_to(folder)): of(path) for path in folder.rglob("*")}


def test_it_sees_what_other_programs_write_move_link_and_append(runs):
    (runs.work / "log").write_text("earlier\n")
    (runs.work / "log").chmod(0o644)
    (runs.work / "old").touch()
    commands = (
        "echo a >plain; cp plain copy; mkdir d; echo b >d/inner; mv d moved; echo new >>log; "
    )
    commands += "echo x >gone; rm gone old; ln -s nowhere link; sed -i s/a/c/ copy; echo >/dev/null"
    folder = runs("umask 22; " + commands)
    found = texts(folder)
    names = found.pop(contents.NAMES).replace(f"{runs.work}/", "").splitlines()
    assert found == {"plain": "a\n", "copy": "c\n", "inner": "b\n", "log": "new\n"}
    assert set(names) - set(found) == {"link -> nowhere", "moved/", "moved/inner", "old (deleted)"}
    assert not folder.log.of(Obstacle)


STEPS = [
    "echo $RUN >{0}", "echo $RUN >>{0}", "rm -rf {0}", "mkdir -p {0}", "mv -T {0} {1}",
    "ln -sfT {0} {1}", "ln -fT {0} {1}", "cp -aT {0} {1}", "sed -i s/$/$RUN/ {0}",
    "truncate -s 1 {0}", "echo $RUN >$(mktemp -p .)", "mktemp -d -p .",
    "chmod 7$RUN$RUN {0}", "touch -c {0}",
]  # fmt: skip


@pytest.mark.parametrize("seed", [*range(12), 40])
def test_each_run_finds_the_same_files_and_the_first_ones_are_left(runs, seed):
    draw, paths = random.Random(seed), ["a", "b", "c", "a/a", "a/b", "b/a", "c/a", "a/b/c"]

    def steps(run):
        chosen = (draw.choice(STEPS).format(*draw.sample(paths, 2)) for _ in range(25))
        return f"exec >/dev/null 2>&1; RUN={run}; " + "; ".join(chosen)

    def without_logs(found):
        """What the first run has only appended to is not set aside."""
        return {name: one for name, one in found.items() if name not in logs}

    subprocess.run(steps(0).replace("ln -f", "cp -"), shell=True, cwd=runs.work)
    at_first = state(runs.work)
    runs(steps(1))
    left = state(runs.work)
    grown = (name for name, one in at_first.items() if isinstance(one, tuple) and name in left)
    logs = {
        n
        for n in grown
        if isinstance(left[n], tuple)
        and left[n][0] != at_first[n][0]
        and left[n][0].startswith(at_first[n][0])
    }
    for run in (2, 3):
        seen = []
        runs("true", meanwhile=lambda seen=seen: seen.append(state(runs.work)))
        assert without_logs(seen[0]) == without_logs(at_first)
        runs(steps(run))
    runs.close()
    assert state(runs.work) == left


def test_the_latest_checkpoint_is_still_the_latest_by_its_ctime(runs):
    names = [f"{number:02}" for number in range(20, 0, -1)]
    command = f"for n in {' '.join(names)}; do mkdir $n; echo $n >$n/w; done"
    runs(command)
    changed = {name: (runs.work / name).stat().st_ctime_ns for name in names}
    runs(command)
    runs.close()
    for a, b in zip(names, names[1:]):
        now = [(runs.work / name).stat().st_ctime_ns for name in (a, b)]
        assert now[0] < now[1] or changed[a] == changed[b]


@pytest.mark.parametrize(
    "step", ["mv log log.1", "rm log", "chmod 600 log", "echo >log", "ln log b"]
)
def test_a_log_keeps_the_first_runs_lines_whatever_a_later_run_does_to_it(runs, step):
    (runs.work / "log").write_text("old\n")
    runs("echo 1 >>log")
    left = state(runs.work)
    runs(f"echo 2 >>log; {step}")
    runs.close()
    assert state(runs.work) == left


def test_a_process_that_is_killed_as_it_asks_does_not_end_the_watch(runs):
    code = "import os, socket as s; line = s.socket(s.AF_UNIX, s.SOCK_SEQPACKET); "
    code += "line.connect(('\\0' + os.environ['WATCH_FILES_FOR_SAMEBITS']).ljust(108, '\\0')); "
    folder = runs(sys.executable, "-c", code + "line.close(); open('after', 'w').write('seen')")
    assert (texts(folder)["after"], folder.log.of(Obstacle)) == ("seen", [])


def test_each_run_sees_a_shared_log_grow(runs):
    code = "import os; size = lambda: str(os.path.getsize('log')); before = size(); "
    code += "os.system('echo more >>log'); open('sizes', 'w').write(before + ' ' + size())"
    (runs.work / "log").write_text("old\n")
    assert [texts(runs(sys.executable, "-c", code))["sizes"] for _ in range(2)] == 2 * ["4 9"]


def test_what_others_write_meanwhile_is_kept(runs):
    def colleague():
        with open(runs.work / "results", "a") as file:
            file.write("theirs\n")
        (runs.work / "out/theirs").touch()

    (runs.work / "results").write_text("earlier\n")
    runs("mkdir out; echo 1 >>results")
    later = texts(runs("mkdir out; cat results >seen; echo 2 >>results", meanwhile=colleague))
    assert (later["seen"], later["results"]) == ("earlier\n", "2\n")
    runs.close()
    assert (runs.work / "results").read_text() == "earlier\n1\ntheirs\n"
    assert (runs.work / "out/theirs").exists()


def static_program(folder):
    (folder / "s.cc").write_text('#include <cstdio>\nint main() { return remove("kept"); }')
    subprocess.run(
        [*toolchain.compiler(), "-static", folder / "s.cc", "-o", folder / "s"], check=True
    )
    return str(folder / "s")


@pytest.mark.parametrize("program", [static_program, lambda _: f"env -i {shutil.which('rm')} kept"])
def test_a_later_run_may_not_start_what_cannot_be_watched(runs, tmp_path, program):
    command = program(tmp_path)
    assert "cannot watch" in runs(command).log.of(Obstacle)[0].reason
    (runs.work / "kept").touch()
    assert (bool(runs(command).log.of(Obstacle)), (runs.work / "kept").exists()) == (True, True)
    allowed = runs(command, anyway=True).log
    assert (allowed.of(Obstacle), len(allowed.of(Unseen))) == ([], 1)
    assert not (runs.work / "kept").exists()


def test_only_a_server_of_its_own_is_no_obstacle(runs):
    own = "import socket as s; a = s.socket(); a.bind(('127.0.0.1', 0)); a.listen(); "
    own += "s.create_connection(a.getsockname())"
    assert not runs(sys.executable, "-c", own).log.of(Obstacle)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        server.listen()
        code = f"import socket; socket.create_connection({server.getsockname()})"
        assert (
            "connects to 127.0.0.1" in runs(sys.executable, "-c", code).log.of(Obstacle)[0].reason
        )


@pytest.mark.parametrize("timeout", [None, 60])
def test_a_later_run_sends_nothing_to_a_server_on_this_machine(runs, timeout):
    runs("true")
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        server.listen()
        code = f"import socket; socket.create_connection({server.getsockname()}, {timeout})"
        assert runs(sys.executable, "-c", f"{code}.send(b'result')").log.of(Obstacle)
        assert server.accept()[0].recv(10) == b""


def test_the_members_of_an_archive_are_read_as_arrays(runs):
    code = "import numpy as np, sys; np.savez_compressed('a', w=np.float16(sys.argv[1:]))"
    digests = []
    for numbers in (["0", "nan"], ["-0", "-nan"], ["0", "0"]):
        content, _ = runs(sys.executable, "-c", code, *numbers).log.of(contents.Content)
        assert (content.form, content.name.startswith("w.npy in ")) == ("array", True)
        digests.append(content.digest)
    assert digests[0] == digests[1] != digests[2]


def two_arrays():
    file = io.BytesIO()
    np.save(file, 1.0), np.save(file, 2.0)
    return file.getvalue()


@pytest.mark.parametrize("data", [pickle.dumps(np.zeros(3)), two_arrays()])
def test_other_bytes_are_never_taken_for_text_or_an_array(tmp_path, data):
    folder = RunFolder.create(tmp_path)
    contents.keep(folder, "p", io.BytesIO(data))
    assert folder.log.of(contents.Content)[0].form == "bytes"
