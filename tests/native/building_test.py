"""What is built on first use, and how it is cached."""

import os
import types
from concurrent.futures import ThreadPoolExecutor

import pytest

from samebits import SamebitsError
from samebits.native import cache, libraries
from tests.support.programs import python


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SAMEBITS_CACHE", str(tmp_path / "cache"))


def tensorflow_in(folder, version="2.99.0", abi=1):
    flags = [f"-I{folder}", f"-D_GLIBCXX_USE_CXX11_ABI={abi}"]
    sysconfig = types.SimpleNamespace(
        get_include=lambda: folder,
        get_lib=lambda: folder,
        get_compile_flags=lambda: flags,
        get_link_flags=list,
    )
    return types.SimpleNamespace(
        __version__=version, version=types.SimpleNamespace(GIT_VERSION="g"), sysconfig=sysconfig
    )


BUILD = """
import os, sys, time
from samebits.native import cache

def build(folder):
    (folder / "half").touch()
    print("built")
    time.sleep(0.3)
    if sys.argv[1:]:
        os._exit(9)
    (folder / "whole").touch()

assert (cache.built("thing", "key", "a thing", build) / "whole").exists()
"""


def test_processes_share_one_build_and_a_killed_one_leaves_no_trace():
    python("-c", BUILD, "die", status=9)
    with ThreadPoolExecutor(6) as pool:
        outputs = [result.stdout for result in pool.map(lambda _: python("-c", BUILD), range(6))]
    assert "".join(outputs) == "built\n"
    assert not list(cache.root().glob("*partial*"))


@pytest.mark.parametrize("damage", [os.remove, lambda path: os.truncate(path, 2)])
def test_a_damaged_result_is_built_again(damage):
    def built():
        return (
            cache.built("thing", "key", "it", lambda into: (into / "a").write_text("whole")) / "a"
        )

    damage(built())
    assert built().read_text() == "whole"


def test_glue_is_rebuilt_for_any_other_tensorflow(tmp_path, monkeypatch):
    monkeypatch.setattr(libraries, "build_glue", lambda tf, folder: None)
    framework = tmp_path / "libtensorflow_framework.so.2"
    framework.write_text("one build")
    first = libraries.glue_library(tensorflow_in(tmp_path))
    assert libraries.glue_library(tensorflow_in(tmp_path)) == first
    others = [tensorflow_in(tmp_path, version="2.99.1"), tensorflow_in(tmp_path, abi=0)]
    paths = {first, *map(libraries.glue_library, others)}
    framework.write_text("another build")
    paths.add(libraries.glue_library(tensorflow_in(tmp_path)))
    assert len(paths) == 4
    assert all(path.parent.parent == cache.root() for path in paths)


@pytest.mark.parametrize(
    ("variables", "text"),
    [
        ({"PATH": "", "CXX": ""}, r"needs a C\+\+ compiler.*None is on PATH.*apt install g\+\+"),
        ({"CXX": "no-such-compiler -x"}, "CXX names 'no-such-compiler'"),
        ({"CXX": "'unclosed"}, "CXX"),
        ({"CXX": ""}, r"(?s)glue for TensorFlow 2.99.0 failed.*No such file"),
        ({"SAMEBITS_CACHE": "/proc/nowhere"}, "Set SAMEBITS_CACHE to a writable folder"),
    ],
)
def test_a_build_that_cannot_work_says_why(tmp_path, monkeypatch, variables, text):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(SamebitsError, match=text):
        libraries.glue_library(tensorflow_in(tmp_path))
