"""Runs the program as a child, such that to a shell or a scheduler the two are one process.

The program stays in the launcher's process group, and so has the terminal as under `python`.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import resource
import signal
import sys
import threading
import time
from typing import Iterable, Mapping, NoReturn

import psutil

from samebits.tools.run.sentinel import Sentinel, is_stopped

# How long to wait for processes that will end by themselves, such as multiprocessing's helpers.
GRACE_SECONDS = 2.0
_POLL_SECONDS = 0.1
PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
# A signal to a process group reaches its members one after another, and a scheduler that signals
# each process of a job by itself takes longer still.
_GROUP_SECONDS, _SCHEDULER_SECONDS = 0.02, 0.25
# A pause would cancel these, or they would end it.
_JOB_CONTROL = (signal.SIGCONT, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)
# All signals but those from 32 up to SIGRTMIN, which the C library keeps for itself.
_SIGNALS = {*range(1, 32), *range(signal.SIGRTMIN, signal.NSIG)}


def reserve_standard_descriptors() -> None:
    """If one is closed, no file of ours may take its number. The program still finds it closed."""
    while True:
        descriptor = os.open(os.devnull, os.O_RDWR)
        if descriptor > 2:
            return os.close(descriptor)


class Program:
    """Starts the program. From then on, the launcher gets signals only by asking for them.

    Args:
        command: The program's path and arguments.
        environment: Its environment.
        folder: Is deleted if the launcher is killed, which kills the program too.
    """

    def __init__(self, command: list[str], environment: Mapping[str, str], folder: str) -> None:
        prctl, launcher = ctypes.CDLL(None).prctl, os.getpid()
        prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # to see what the program leaves running
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        on_child = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        self._program = os.fork()
        if self._program == 0:
            try:
                prctl(PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
                # Python ignores SIGPIPE and SIGXFSZ, and the program would inherit that through
                # exec.
                signal.signal(signal.SIGPIPE, signal.SIG_DFL)
                signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
                signal.signal(signal.SIGCHLD, on_child)
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
                if os.getppid() == launcher:
                    os.execve(command[0], command, environment)
            finally:
                os._exit(127)
        _close_inherited_files()
        self._status: int | None = None
        self._sentinel = Sentinel(self._program, command, folder)

    def wait(self) -> int:
        """The program's status, negative for a signal. It sleeps until a signal comes."""
        while self._status is None:
            received: signal.struct_siginfo | None = signal.sigwaitinfo(_SIGNALS)
            while received is not None:
                if received.si_signo != signal.SIGCHLD:
                    self._pass_on(received.si_signo, received.si_pid)
                received = signal.sigtimedwait(_SIGNALS, 0)
            self._status = self._reap()
        return self._status

    def kill_soon(self) -> None:
        """Kills the program, unless it ends by itself first. Any thread may call this."""

        def kill() -> None:
            if self._status is None:
                os.kill(self._program, signal.SIGKILL)

        timer = threading.Timer(GRACE_SECONDS, kill)
        timer.daemon = True
        timer.start()

    def left_running(self, helpers: Iterable[int] = ()) -> dict[int, str]:
        """The names of the processes that the program started and that outlive it, by number."""
        ours, deadline = {self._sentinel.pid, *helpers}, time.monotonic() + GRACE_SECONDS
        while True:
            found = {}
            # In a container, the number that /proc knows the launcher by may not be its own.
            for process in psutil.Process(int(os.readlink("/proc/self"))).children():
                with contextlib.suppress(psutil.Error):
                    if process.pid not in ours and process.status() != psutil.STATUS_ZOMBIE:
                        found[process.pid] = process.name()
            if not found or time.monotonic() > deadline:
                return found
            time.sleep(_POLL_SECONDS)

    @staticmethod
    def is_interrupted() -> bool:
        """Whether the user has asked the launcher to end, since the program did."""
        return signal.sigtimedwait([signal.SIGINT, signal.SIGTERM, signal.SIGQUIT], 0) is not None

    def exit(self, status: int) -> NoReturn:
        """Ends the launcher with that status, or by that signal."""
        self._sentinel.dismiss()
        if status < 0:
            # The launcher must dump no core, which would overwrite that of the program.
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            if -status != signal.SIGKILL:
                signal.signal(-status, signal.SIG_DFL)
            _raise(-status)
        # The first process of a container survives its own signal, so it exits as a shell would
        # report that.
        sys.exit(status if status >= 0 else 128 - status)

    def _pass_on(self, number: int, sender: int) -> None:
        """Unless the program has it already."""
        is_ours = sender in (os.getpid(), self._sentinel.pid)
        may_pause = not (is_ours or sender == self._program or number in _JOB_CONTROL)
        reached_the_job = self._sentinel.also_got(
            number, sender, 0 if may_pause else _GROUP_SECONDS
        )
        if is_ours:
            return
        if sender == self._program and not reached_the_job:
            _send(os.getppid(), number)
            return
        # The sender may be about to signal the program too. While that is stopped, the kernel
        # merges the two signals into one.
        pauses = may_pause and not reached_the_job and not is_stopped(self._program)
        if pauses:
            _send(self._program, signal.SIGSTOP)
            reached_the_job = self._sentinel.also_got(number, sender, _SCHEDULER_SECONDS)
        # Under plain `python`, the program would lead the job's process group, so calling setpgid()
        # would not take it out of the job. Here it does.
        has_left = os.getpgrp() == os.getpid() != os.getpgid(self._program)
        if has_left or not reached_the_job:
            _send(self._program, number)
        if pauses:
            _send(self._program, signal.SIGCONT)

    def _reap(self) -> int | None:
        """Orphans come to the launcher too."""
        while True:
            pid, status = os.waitpid(-1, os.WNOHANG | os.WUNTRACED)
            if pid == 0:
                return None
            if pid == self._program and os.WIFSTOPPED(status):
                # The launcher stops when the program does, unless a SIGCONT is about to wake the
                # program again.
                if signal.SIGCONT not in signal.sigpending():
                    self._sentinel.expect_a_stop()
                    _raise(os.WSTOPSIG(status))
            elif pid == self._program:
                return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


def _send(process: int, number: int) -> None:
    if process:  # A container's first process has no parent.
        with contextlib.suppress(OSError):
            os.kill(process, number)


def _raise(number: int) -> None:
    os.kill(os.getpid(), number)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    signal.pthread_sigmask(signal.SIG_BLOCK, [number])


def _close_inherited_files() -> None:
    """All but standard error: whoever reads a pipe must see its end when the program closes it."""
    nothing = os.open(os.devnull, os.O_RDWR)
    # psutil would list only regular files.
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):  # the listing's own
            if descriptor != 2 and os.get_inheritable(descriptor):
                os.dup2(nothing, descriptor)
    os.close(nothing)
