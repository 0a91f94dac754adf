"""Programs made of random parts. Two plain runs give the true answer, and `compare` may say that it
cannot tell, but never the opposite. It must also leave the files of the first of them."""

import json
import os
import random
import textwrap

import numpy as np
import pytest

from tests.support.comparing import EAGER
from tests.support.programs import command, script

# Each gives the array g.
WHAT = {
    "a hidden NaN": "g = slope([4.0, -1.0]).numpy()",
    "a NaN that is dropped": "g = np.nan_to_num(slope([4.0, -1.0]).numpy())",
    "a changed value": "g = tf.math.multiply_no_nan([1e30, 2], [1e-40, 3]).numpy()",
    "signs of zero": "g = masked().numpy() * np.ones(40, 'f')",
    "a sign that matters": "g = np.arctan2([masked().numpy()], -1)",
}
WHERE = {
    "a variable": "kept.append(Variable(g))",
    "the output": "print(g, flush=True)",
    "a log": "import logging; logging.basicConfig(format='%(asctime)s %(message)s'); logging.error(g)",
    "an array's file": "np.savez('result', g=g)",
    "a text file": "np.savetxt('result.csv', g)",
    "a pickle": "import pickle; open('result', 'wb').write(pickle.dumps(g.tolist()))",
    "another program": "import subprocess; subprocess.run('cat >result', shell=True, input=str(g).encode())",
    "beside time units": "print(f'NaNs: {np.isnan(g).sum()} min: {g[-1]:.2f} s, time {g[-1]:.2f}', flush=True)",
    "a bar": "import tqdm; [time.sleep(0.06) for _ in tqdm.trange(3, postfix={'g': float(g[-1])})]",
    "a mapped file": "m = np.lib.format.open_memmap('m.npy', 'w+', 'f', g.shape); time.sleep(0.1); m[:] = g",
    "a file's name": "open(f'g={g[-1]:.2f}.txt', 'w').close()",
    "a link": "os.symlink(f'at {g[-1]:.2f}', 'best')",
    "rotating checkpoints": "n = max(map(int, os.listdir('saved'))) + 1; open(f'saved/{n}', 'w').write(str(g)); os.remove(f'saved/{n - 3}')",
    "a shared log": "open('saved/1', 'a').write(str(g))",
}
WAITS = {
    "nothing": "",
    "a deadline": "end = time.time() + 0.2; print(len(list(iter(lambda: time.time() < end and not time.sleep(0.01), False))) > 0, flush=True)",
    "a timeout": "import threading; start = time.monotonic(); threading.Event().wait(0.1); assert time.monotonic() - start >= 0.1",
}
WHO = {
    "the main thread": "work()",
    "a thread": "import threading; t = threading.Thread(target=work); t.start(); t.join()",
    "a fork": "import multiprocessing as m; p = m.get_context('fork').Process(target=work); p.start(); p.join()",
}
RESUMED = {
    "nothing": "",
    "its first result": "g = np.load('state.npy') if os.path.exists('state.npy') else g; np.save('state.npy', g)",
    "a count of its runs": "open('runs', 'a').write('.'); g = g + len(open('runs').read())",
}
PROGRAM = """
import time
kept = [Variable(0.0)]
def work():
    {what}
    {resumed}
    {wait}
    {where}
    if "TRUTH" in os.environ:
        open(os.environ["TRUTH"], "w").write(repr((g + 0).tolist()))
{who}
"""


def programs(seed):
    """Each place is met once, and each way to compute at least twice."""
    draw, count = random.Random(seed), len(WHERE)
    others = (draw.choices(list(parts), k=count) for parts in (WHO, RESUMED, WAITS))
    return list(zip(count * list(WHAT), draw.sample(list(WHERE), count), *others))


def in_a_new_folder(folder, text):
    (folder / "saved").mkdir(parents=True)
    for number in "123":
        (folder / "saved" / number).write_text("older")
    return script(folder, text)


def files_in(folder):
    """A zip file has its date in it."""
    return {
        str(path.relative_to(folder)): np.load(path)["g"].tobytes()
        if path.suffix == ".npz"
        else os.readlink(path)
        if path.is_symlink()
        else path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


@pytest.mark.parametrize(
    ("what", "where", "who", "resumed", "wait"), programs(int(os.environ.get("SEED", 1)))
)
def test_it_never_gives_a_false_answer(tmp_path, what, where, who, resumed, wait):
    parts = {
        "what": WHAT[what],
        "where": WHERE[where],
        "who": WHO[who],
        "resumed": RESUMED[resumed],
        "wait": WAITS[wait],
    }
    text, env = EAGER + textwrap.dedent(PROGRAM.format(**parts)), {"SAMEBITS_BACKEND": "sim"}
    truths = []
    for rules in ("tensorflow", "cann"):
        program, truth = in_a_new_folder(tmp_path / rules, text), tmp_path / f"{rules}.txt"
        command(
            "run", "--semantics", rules, program, cwd=program.parent, env={**env, "TRUTH": truth}
        )
        truths.append(truth.read_text())
    true_answer = "same" if truths[0] == truths[1] else "different"

    program = in_a_new_folder(tmp_path / "compared", text)
    report = json.loads(
        command("compare", "--json", program, cwd=program.parent, env=env, status=None).stdout
    )
    # So that "cannot tell" does not pass for everything.
    may_give_up = where == "a pickle"
    assert report["outcome"] in (true_answer, "cannot tell" if may_give_up else true_answer), report
    assert files_in(program.parent) == files_in(tmp_path / "tensorflow")
