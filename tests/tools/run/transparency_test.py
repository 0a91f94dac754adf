"""A program cannot tell `samebits run` from `python`. These need no TensorFlow, and so are quick;
programs_test.py has those that do."""

import json
import os
import pty
import select
import signal
import subprocess
import sys
import textwrap

import psutil
import pytest

from tests.support.programs import command, environment, is_running, script, state_of, wait_until
from tests.support.same_as_python import assert_same_as_python, in_namespaces

START = "import atexit, os, signal, subprocess, sys, threading, time\n"
WAITS_FOR_ALL = """
if os.fork() == 0:
    os._exit(0)
try:
    while True:
        print(os.wait()[1])
except ChildProcessError:
    print("none left")
"""
# name: (the program, its status)
PROGRAMS = {
    "only imports": ("", 0),
    "reads its input": ("print(input())", 0),
    "raises": ("1 / 0", 1),
    "exits with text": ("sys.exit('why')", 1),
    "leaves at once": ("print(1, flush=True); os._exit(3)", 3),
    "is interrupted": ("os.kill(os.getpid(), signal.SIGINT); time.sleep(9)", -2 if sys.version_info >= (3, 8) else 1),
    "is killed": ("os.kill(os.getpid(), signal.SIGKILL)", -9),
    "aborts": ("import resource; resource.setrlimit(4, (0, 0)); os.abort()", -6),
    "signals its group": ("signal.signal(10, lambda *_: print(1)); os.killpg(0, 10); time.sleep(.3)", 0),
    "has an exit handler": ("atexit.register(print, 'last')", 0),
    "reuses standard error": ("os.close(2); data = open('data', 'w'); data.write(str(data.fileno()))", 0),
    "closes every file": ("os.closerange(0, 1024); data = [open(n, 'w') for n in 'abcde']; os._exit(0)", 0),
    "lists its files": ("print(sorted(os.listdir('/proc/self/fd')))", 0),
    "shows its signals": ("print([s for s in open('/proc/self/status') if s[:4] in ('SigB', 'SigI')])", 0),
    "replaces itself": ("os.execvp('echo', ['echo', 'another'])", 0),
    "waits for all its children": (WAITS_FOR_ALL, 0),
    "outlives its main thread": ("threading.Timer(0.2, print, ['late']).start()", 0),
    "has a pool": ("import multiprocessing as m\nwith m.Pool(2) as pool: print(pool.map(abs, [-1]))", 0),
    "empties TMPDIR": ("subprocess.run('rm -rf $TMPDIR/*', shell=True)", 0),
    "is continued by its child": ("subprocess.Popen(f'sleep 1; kill -CONT {os.getpid()}', shell=True); os.kill(os.getpid(), signal.SIGSTOP)", 0),
}  # fmt: skip


@pytest.mark.parametrize("name", PROGRAMS)
def test_output_files_and_status_are_as_under_python(tmp_path, name):
    text, status = PROGRAMS[name]
    assert "samebits: Verdict" in assert_same_as_python(tmp_path, START + text, status)


@pytest.mark.parametrize(
    "arguments",
    [
        ["-c", "import sys; print(sys.argv)", "--audit"],
        ["-u", "program.py", "-u"],
        ["-OBW", "error", "-X", "utf8", "-mprogram", "-h"],
        ["--", "program.py"],
    ],
)
def test_pythons_own_options(tmp_path, arguments):
    text = "import sys; print(sys.argv, sys.flags, sys.warnoptions, sys.stdout.write_through)"
    assert_same_as_python(tmp_path, text, arguments=arguments)


def test_as_a_containers_first_process(tmp_path):
    prefix = in_namespaces("--pid", "--fork", "--mount-proc")
    assert "samebits: Verdict" in assert_same_as_python(
        tmp_path, START + WAITS_FOR_ALL, 0, prefix=prefix
    )


def is_stopped(pid):
    return state_of(pid) == "stopped"


@pytest.fixture
def waiting(tmp_path):
    """(the launcher, the program's number), once the program waits for its input to end."""
    (tmp_path / "tmp").mkdir()
    command(
        "run", "--audit-json", tmp_path / "audit.json", "-c", "", env={"SAMEBITS_BACKEND": "sim"}
    )
    text = "os.write(1, b'%d' % os.getpid()); os.close(1); sys.stdin.read()"
    with subprocess.Popen(
        [sys.executable, "-m", "samebits", "run", "--audit-json", "audit.json", "-c", START + text],
        cwd=tmp_path,
        env=environment(SAMEBITS_BACKEND="sim", TMPDIR=tmp_path / "tmp"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as launcher:
        yield launcher, int(launcher.stdout.read())  # which ends only if the launcher let it go
        launcher.kill()


def test_killing_the_launcher_leaves_no_program_no_folder_and_no_earlier_audit(waiting, tmp_path):
    launcher, program = waiting
    launcher.kill()
    wait_until(lambda: not is_running(program) and not os.listdir(tmp_path / "tmp"))
    assert os.listdir(tmp_path) == ["tmp"]


def test_a_signal_to_the_launcher_ends_both_and_the_audit_is_there(waiting, tmp_path):
    launcher, _ = waiting
    launcher.terminate()
    assert launcher.wait() == -signal.SIGTERM
    audit = json.loads((tmp_path / "audit.json").read_text())
    assert "the program ended with SIGTERM" in [gap["reason"] for gap in audit["not_examined"]]


def test_stopping_the_launcher_stops_the_program(waiting):
    launcher, program = waiting
    launcher.send_signal(signal.SIGSTOP)
    wait_until(lambda: is_stopped(program))
    launcher.send_signal(signal.SIGCONT)
    launcher.stdin.close()
    assert launcher.wait(60) == 0


def test_job_control_in_a_real_shell(tmp_path):
    text = """
    signal.signal(signal.SIGINT, lambda *_: os.write(1, b"INTERRUPTED"))
    os.write(1, b"READY %r" % sys.stdin.isatty())
    import select
    # Python would put off a signal that comes just as input() begins, until there is input.
    while not select.select([0], [], [], 0.1)[0]:
        pass
    print("GOT", input().upper())
    sys.exit(5)
    """
    script(tmp_path, START + textwrap.dedent(text))
    shell, terminal = pty.fork()
    if shell == 0:
        os.chdir(tmp_path)
        os.execvpe("bash", ["bash", "--norc"], environment(SAMEBITS_BACKEND="sim", HISTFILE=""))
    shown = []

    def type_and_see(keys, wanted):
        os.write(terminal, keys.encode())
        text = ""
        while wanted not in text:
            assert select.select([terminal], [], [], 60)[0], (shown, text)
            text += os.read(terminal, 4096).decode()
        shown.append(text)

    try:
        type_and_see(f"{sys.executable} -m samebits run program.py\n", "READY True")
        type_and_see("\x03", "INTERRUPTED")
        type_and_see("\x1a", "Stopped")
        type_and_see("fg\n", "program.py")
        type_and_see("word\n", "GOT WORD")
        type_and_see("echo status=$?\n", "status=5")
    finally:
        os.close(terminal)
        os.waitpid(shell, 0)
    assert "".join(shown).count("INTERRUPTED") == 1


@pytest.mark.parametrize("word", ["samebits run", "sys.stdin.read()"])
def test_a_signal_to_every_process_of_a_name_ends_the_program(waiting, word):
    launcher, _ = waiting
    ours = psutil.Process(launcher.pid)
    wait_until(lambda: len(ours.children()) == 2)
    wait_until(
        lambda: not any("samebits run" in " ".join(one.cmdline()) for one in ours.children())
    )
    for process in (ours, *ours.children()):  # as pkill -f would, among these
        if word in " ".join(process.cmdline()):
            process.terminate()
    assert launcher.wait(20) == -signal.SIGTERM
