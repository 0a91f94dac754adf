"""bazelw's installs survive being interrupted or started twice."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.programs import project_file, python

TOOLS = project_file("tools/bootstrap.py").parent
INSTALL = """
import os, sys, time
sys.path.insert(0, sys.argv[1])
import bootstrap

def install(folder, lock):
    folder.mkdir()  # fails if an interrupted install is still there
    print("installed")
    time.sleep(0.3)
    if sys.argv[2:]:
        os.kill(os.getpid(), 9)
    (folder / "tool").touch()

assert (bootstrap.install_once("tool", "pins", install) / "tool").exists()
"""


def test_one_install_after_a_killed_one(tmp_path):
    env = {"SAMEBITS_CACHE": tmp_path}
    python("-c", INSTALL, TOOLS, "die", env=env, status=-9)
    with ThreadPoolExecutor(4) as pool:
        outputs = [
            run.stdout
            for run in pool.map(lambda _: python("-c", INSTALL, TOOLS, env=env), range(4))
        ]
    assert "".join(outputs) == "installed\n"


def test_mistakes_are_explained(tmp_path):
    unknown = python(
        TOOLS / "bootstrap.py", "path", "tf-9", env={"SAMEBITS_CACHE": tmp_path}, status=2
    )
    assert "no environment 'tf-9'" in unknown.stderr
    bare = python(TOOLS / "bootstrap.py", "bazel", env={"PATH": "", "CC": None}, status=2)
    assert "no C++ compiler" in bare.stderr
