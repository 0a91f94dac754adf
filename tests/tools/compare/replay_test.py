"""The clocks and the made-up names of compare's runs. These need no TensorFlow."""

import tempfile
import textwrap
import time

from samebits.base.settings import HOOK_FOLDER
from tests.support.programs import python


def printed(scratch, code, *arguments, seed="a"):
    replay = f"{seed} {tempfile.mkdtemp(dir=scratch)}"
    env = {"REPLAY_FOR_SAMEBITS": replay, "PYTHONPATH": HOOK_FOLDER, "WORDS": " ".join(arguments)}
    return python("-c", textwrap.dedent(code), env=env, timeout=60).stdout


def test_the_first_run_has_the_real_time_and_the_next_repeats_it(tmp_path):
    code = """
    import datetime, logging, os, pickle, random, sys, tempfile, threading, time, uuid
    logging.basicConfig(stream=sys.stdout, format="%(asctime)s %(relativeCreated)s")
    class Timer:
        clock = pickle.loads(pickle.dumps(time.perf_counter))
    def show():
        print(time.time(), Timer().clock(), time.monotonic_ns(), time.process_time(), time.ctime())
        print(datetime.datetime.now(), datetime.datetime.now(datetime.timezone.utc))
        print(tempfile.mktemp(), uuid.uuid4(), random.random(), time.strftime("%s"), flush=True)
        logging.error("")
    show()
    thread = threading.Thread(target=show)
    thread.start(), thread.join()
    for _ in range(2):
        os.wait() if os.fork() else (show(), os._exit(0))
    """
    start = time.time()
    first = printed(tmp_path, code)
    assert start < float(first.split()[0]) < time.time()
    assert printed(tmp_path, code) == first == printed(tmp_path, code)
    assert len(set(first.splitlines())) == len(first.splitlines())


def test_another_comparison_makes_up_other_names(tmp_path):
    code = "import random, tempfile, uuid; print(tempfile.mktemp(), uuid.uuid4(), random.random())"
    assert not set(printed(tmp_path, code).split()) & set(printed(tmp_path, code, seed="b").split())


WAITING = """
import os, time
def wait(turns, seconds):
    end = time.time() + seconds
    for _ in range(turns):
        if time.time() > end:
            return print("timed out")
for turns, seconds in zip(map(int, os.environ["WORDS"].split()), (30, 0.2, 30)):
    wait(turns, seconds)
print(time.time())
"""


def test_a_wait_of_another_length_leaves_the_later_times_alone(tmp_path):
    runs = [printed(tmp_path, WAITING, turns) for turns in ("5", "2", "9")]
    assert runs[0] == runs[1] == runs[2]


def test_a_deadline_comes_in_a_run_that_waits_longer_than_the_first(tmp_path):
    printed(tmp_path, WAITING, "1", "0")
    assert printed(tmp_path, WAITING, "1", str(10**12)).startswith("timed out")


def test_a_deadline_comes_in_a_run_that_sleeps_longer_than_the_first(tmp_path):
    code = """
    import os, time
    end = time.time() + 1
    time.sleep(float(os.environ["WORDS"]))
    print(time.time() > end)
    """
    printed(tmp_path, code, "0")
    assert printed(tmp_path, code, "1.1") == "True\n"


def test_no_deadline_passes_for_a_reading_of_a_later_wait(tmp_path):
    code = """
    import os, sys, time
    replay = sys.modules["samebits_replay"]
    for wait in "01":
        end = time.time() + 100
        if wait == os.environ["WORDS"]:
            print(time.time() < end)
        replay._offsets["time"] += 1000 * 10**9  # as if it had worked for that long
    """
    assert printed(tmp_path, code, "1") == printed(tmp_path, code, "0") == "True\n"
