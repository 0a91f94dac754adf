"""Programs made of random parts. Two plain runs give the true answer, and `compare` may say that it
cannot tell, but never the opposite."""

import json
import os
import random
import textwrap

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
kept = [Variable(0.0)]
def work():
    {what}
    {resumed}
    {where}
    if "TRUTH" in os.environ:
        open(os.environ["TRUTH"], "w").write(repr((g + 0).tolist()))
{who}
"""


def programs(seed):
    """Each way to compute meets two places, and each place meets at least one."""
    draw, count = random.Random(seed), 2 * len(WHAT)
    places = draw.sample(list(WHERE), len(WHERE)) + draw.sample(list(WHERE), count - len(WHERE))
    resumed = draw.choices(list(RESUMED), [4, 1, 1], k=count)
    return list(zip(2 * list(WHAT), places, draw.choices(list(WHO), k=count), resumed))


def in_a_new_folder(folder, text):
    folder.mkdir()
    return script(folder, text)


@pytest.mark.parametrize(
    ("what", "where", "who", "resumed"), programs(int(os.environ.get("SEED", 1)))
)
def test_it_never_gives_a_false_answer(tmp_path, what, where, who, resumed):
    parts = {
        "what": WHAT[what],
        "where": WHERE[where],
        "who": WHO[who],
        "resumed": RESUMED[resumed],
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
    may_give_up = resumed != "nothing" or where == "a pickle"
    assert report["outcome"] in (true_answer, "cannot tell" if may_give_up else true_answer), report
