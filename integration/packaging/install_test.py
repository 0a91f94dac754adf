"""A wheel, an sdist and a git URL each install into a clean environment and run the main job.

They are built with little optimisation. CI also installs samebits with the real flags.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest

from integration.support.variants import quick_compiler
from samebits.native import toolchain
from tests.support.counts import reported
from tests.support.programs import project_file

TOP_FILES = ("LICENSE", "MANIFEST.in", "README.md", "pyproject.toml", "setup.py")


def run(*words, cwd, status=0, **variables):
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    env.update(SAMEBITS_BACKEND="sim", PIP_NO_CACHE_DIR="1")
    env.update(**{name: str(value) for name, value in variables.items()})
    result = subprocess.run(list(map(str, words)), cwd=cwd, env=env, capture_output=True, text=True)
    assert result.returncode == status, result.stdout + result.stderr
    return result


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds a git clone, and the sdist and the wheel that are built from it."""
    folder = tmp_path_factory.mktemp("packaging")
    clone = folder / "clone"
    for part in ("python/samebits", *toolchain.SHIPPED_FOLDERS):
        ignored = shutil.ignore_patterns("__pycache__", "_native")
        shutil.copytree(
            toolchain.source_root() / part,
            clone / part,
            ignore=ignored,
            copy_function=shutil.copyfile,
        )
    for name in TOP_FILES:
        shutil.copyfile(project_file(name), clone / name)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com")
    for step in (["init"], ["add", "."], ["commit", "-m", "test"]):
        run(*git, *step, cwd=clone)
    run(
        sys.executable,
        "-m",
        "build",
        "--outdir",
        folder,
        clone,
        cwd=folder,
        CXX=quick_compiler(folder),
    )
    return folder


def install(folder, name, requirement):
    """Returns the environment's bin. It borrows TensorFlow, which takes a minute to install."""
    environment = folder / name
    run(sys.executable, "-m", "venv", environment, cwd=folder)
    (site,) = environment.glob("lib/python*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_paths()["purelib"])
    run(environment / "bin/pip", "install", requirement, cwd=folder, CXX=quick_compiler(folder))
    return environment / "bin"


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_it_installs_and_trains_with_the_same_bits(folder, tmp_path, kind):
    requirement = {
        "wheel": f"{next(folder.glob('*.whl'))}[tf,plot]",
        "sdist": next(folder.glob("*.tar.gz")),
        "git": f"git+file://{folder / 'clone'}",
    }[kind]
    programs = install(folder, kind, requirement)
    where = run(
        programs / "python", "-c", "import samebits; print(samebits.__file__)", cwd=tmp_path
    )
    assert where.stdout.startswith(str(folder / kind))
    assert run(programs / "python", "-m", "samebits", "--version", cwd=tmp_path).stdout.startswith(
        "samebits 0."
    )

    example = shutil.copy(project_file("examples/train_masked_loss.py"), tmp_path)
    ours = run(programs / "samebits", "run", example, cwd=tmp_path, SAMEBITS_CACHE=folder / "cache")
    assert ours.stdout == run(programs / "python", example, cwd=tmp_path).stdout
    assert reported(ours.stderr) == {"MulNoNan": 10, "Relu6Grad": 5}
    assert "building the kernels" not in ours.stderr
    if kind == "wheel":
        check = run(
            programs / "samebits", "check", "--json", cwd=tmp_path, SAMEBITS_CACHE=folder / "cache"
        )
        assert json.loads(check.stdout)["ok"]
        run(programs / "samebits", "package", "--source-only", "project", cwd=tmp_path)
        bare = run(
            programs / "samebits",
            "run",
            example,
            cwd=tmp_path,
            status=2,
            SAMEBITS_CACHE=tmp_path,
            PATH="",
        )
        assert "needs a C++ compiler" in bare.stderr


def test_the_wheel_is_for_any_python_and_has_types_and_no_stand_ins(folder):
    (wheel,) = folder.glob("*-py3-none-linux_*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {"samebits/py.typed", "samebits/_native/libsamebits.so"} <= set(names)
    assert [name for name in names if "stand_in" in name or "_test." in name] == []
