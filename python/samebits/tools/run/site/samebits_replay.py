"""Under `samebits compare`, makes clocks, random numbers and made-up names repeat in each run.

The first run gets the real time, so it is a plain run. Each later one gets the readings of the run
before, for as long as it asks for them from the same lines. Where it asks for more, as when it has
to wait longer, the time goes on at its real pace, so that deadlines still come.

This is loaded at Python's start, so it imports only what is loaded by then or built in.
"""

from __future__ import annotations

import atexit
import gc
import marshal
import os
import sys
import time
from _thread import get_ident

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any, Callable

_SEED, _RUN_FOLDER = os.environ["REPLAY_FOR_SAMEBITS"].split(" ", 1)
_MOST_READINGS = 500_000  # of a process, to bound its memory
_LEEWAY_SECONDS = 1  # by which a wait may be shorter or longer than in the run before
_STANDARD = os.path.dirname(os.__file__)
_CLOCKS = ("time", "monotonic", "perf_counter", "process_time")
_REAL = {clock: getattr(time, f"{clock}_ns") for clock in _CLOCKS}
_offsets = dict.fromkeys(_CLOCKS, 0)  # from each real clock to the one that the program sees
_slept: dict[int, float] = {}  # the seconds that each thread has asked to sleep so far


class _Readings:
    """Of one clock, by one module, in one thread. Each is its line, its value, and the seconds of
    sleep since the one before."""

    def __init__(self, earlier: list[tuple[int, int, float]]) -> None:
        self.given: list[tuple[int, int, float]] = []
        self.left, self.last_line, self.has_departed = earlier[::-1], 0, False
        self.slept = _slept.get(get_ident(), 0.0)

    def next(self, line: int, now: int, sleep: float) -> int:
        has_skipped = False
        while line != self.last_line and any(one[0] == self.last_line for one in self.left[-1:]):
            del self.left[-1:]
            has_skipped = True
        for expected, value, earlier_sleep in self.left[-1:]:
            # A jump could make a deadline pass, and to stay behind could keep one from passing.
            is_far = has_skipped and abs(value - now) > _LEEWAY_SECONDS * 1e9
            if is_far or sleep > earlier_sleep + _LEEWAY_SECONDS:
                self.left = []
            elif expected == line:
                del self.left[-1:]
                self.last_line = line
                return value
            elif has_skipped:
                self.left = []
        self.has_departed = True
        return now


class _Process:
    """Its name is the same in every run."""

    def __init__(self, name: str) -> None:
        self.name, self.forks, self.room = name, 0, _MOST_READINGS
        self.readings: dict[str, _Readings] = {}
        self.generators: dict[str, Any] = {}
        self._path = f"{os.path.dirname(_RUN_FOLDER)}/clocks-{name}"
        try:
            with open(self._path, "rb") as file:
                self.earlier = marshal.load(file)
        except (OSError, EOFError):
            self.earlier = {}

    def save(self) -> None:
        """The control gets what the second run got, so a difference that the clock made shows."""
        new = {key: one.given for key, one in list(self.readings.items()) if one.has_departed}
        try:
            with open(self._path, "wb") as file:
                marshal.dump({**self.earlier, **new}, file)
        except OSError:  # The comparison has ended, or the next run will get the real time.
            pass


def _first_name() -> str:
    """compare/watch.py names each program as it starts, but for the one that the user gave."""
    try:
        with open(f"{_RUN_FOLDER}/process-{os.getpid()}", "rb") as file:
            return file.read().decode()
    except OSError:
        return "main"


_process = _Process(_first_name())


def _read(clock: str, frame: FrameType | None) -> int:
    real: int = _REAL[clock]()
    if frame is None:
        return real
    module, path = str(frame.f_globals.get("__name__")), frame.f_code.co_filename
    # Python's own library uses the monotonic clock only to wait.
    is_a_wait = clock == "monotonic" and path.startswith(_STANDARD) and "-packages/" not in path
    if is_a_wait or module.startswith("samebits."):
        return real
    # TensorFlow picks one of its own threads by chance, so those count as one.
    threads = getattr(sys.modules.get("threading"), "_active", None)
    thread = "MainThread" if threads is None else getattr(threads.get(get_ident()), "name", "Dummy")
    key = f"{clock} {module} {'Dummy' if thread.startswith('Dummy') else thread}"
    if key not in _process.readings:
        _process.readings[key] = _Readings(_process.earlier.get(key, []))
    readings, caller = _process.readings[key], frame.f_back or frame
    line = (frame.f_lineno or 0) << 24 | (caller.f_lineno or 0)
    slept = _slept.get(get_ident(), 0.0)
    sleep, readings.slept = slept - readings.slept, slept
    value = readings.next(line, real + _offsets[clock], sleep)
    _offsets[clock] = value - real
    if _process.room > 0:
        _process.room -= 1
        readings.given.append((line, value, sleep))
    return value


class _BuiltIn:
    """Stands for a built-in function, which unlike a Python one does not turn into a method."""

    autograph_info__ = None  # AutoGraph then calls it as it is.

    def __init__(self, owner: Any, name: str, function: Callable[..., Any]) -> None:
        self.__name__ = self.__qualname__ = name
        self.__module__, self._real, self._function = owner.__name__, getattr(owner, name), function
        setattr(owner, name, self)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._function(self._real, sys._getframe().f_back, *arguments, **keywords)

    def __reduce__(self) -> str:
        return self.__name__

    def __repr__(self) -> str:
        return repr(self._real)


def _seconds(frame: FrameType | None) -> float:
    return _read("time", frame) / 1e9


def _sleep(real: Callable[[float], None], _: object, seconds: float) -> None:
    real(seconds)
    _slept[get_ident()] = _slept.get(get_ident(), 0.0) + float(seconds)


def _replace_clocks() -> None:
    local = time.localtime
    _BuiltIn(time, "sleep", _sleep)
    for clock in _CLOCKS:
        _BuiltIn(time, clock, lambda _, frame, clock=clock: _read(clock, frame) / 1e9)
        _BuiltIn(time, f"{clock}_ns", lambda _, frame, clock=clock: _read(clock, frame))
    for name in ("localtime", "gmtime", "ctime"):
        _BuiltIn(time, name, lambda real, frame, t=None: real(_seconds(frame) if t is None else t))
    _BuiltIn(time, "asctime", lambda real, frame, *t: real(*t or [local(_seconds(frame))]))
    _BuiltIn(time, "strftime", lambda real, frame, f, *t: real(f, *t or [local(_seconds(frame))]))


def _replace_now(module: Any) -> None:
    def now(kind: Any, tz: Any = None) -> Any:
        return kind.fromtimestamp(_seconds(sys._getframe().f_back), tz)

    def utcnow(kind: Any) -> Any:
        moment = kind.fromtimestamp(_seconds(sys._getframe().f_back), module.timezone.utc)
        return moment.replace(tzinfo=None)

    # The class cannot be assigned to, and a subclass in its place would not be the class that C
    # extensions and pickles know.
    (attributes,) = gc.get_referents(vars(module.datetime))
    _replaced.extend([attributes["now"], attributes["utcnow"]])
    for function in (now, utcnow):
        vars(function)["autograph_info__"] = None
        attributes[function.__name__] = classmethod(function)


_replaced: list[object] = []  # Python's cache of methods may still point to them.


def generator(purpose: str) -> Any:
    """Its numbers differ between comparisons and between processes, as they do between plain runs.
    A program may name its files by them."""
    if purpose not in _process.generators:
        seed = f"{_SEED} {_process.name} {purpose}"
        _process.generators[purpose] = sys.modules["random"].Random(seed)
    return _process.generators[purpose]


def _seed_random(module: Any) -> None:
    def seed() -> None:
        module.seed(generator("random").getrandbits(64))

    seed()
    # Python has just registered a function that seeds a forked child by chance.
    os.register_at_fork(after_in_child=seed)


def _seed_temporary_names(module: Any) -> None:
    module._RandomNameSequence.rng = property(lambda _: generator("names"))


def _seed_uuids(module: Any) -> None:
    __import__("random")
    _BuiltIn(
        module, "uuid4", lambda *_: module.UUID(int=generator("uuid").getrandbits(128), version=4)
    )


AFTER_IMPORT = {
    "datetime": _replace_now,
    "random": _seed_random,
    "tempfile": _seed_temporary_names,
    "uuid": _seed_uuids,
}


def after_import(module: Any) -> None:
    if os.path.dirname(module.__file__) == _STANDARD:  # and not the program's own of that name
        AFTER_IMPORT[module.__name__](module)


def _count_a_fork() -> None:
    _process.forks += 1


def _become_the_child() -> None:
    global _process
    _process = _Process(f"{_process.name}.{_process.forks}")


def start() -> None:
    def save_and_exit(exit_at_once: Callable[[int], None], _: object, status: int) -> None:
        _process.save()
        exit_at_once(status)

    _replace_clocks()
    os.register_at_fork(before=_count_a_fork, after_in_child=_become_the_child)
    atexit.register(lambda: _process.save())
    _BuiltIn(os, "_exit", save_and_exit)
    for name in AFTER_IMPORT.keys() & sys.modules.keys():
        after_import(sys.modules[name])
