"""Finding CANN, and asking for the NPU without a CANN that works."""

import platform

import pytest

from samebits import SamebitsError, direct
from samebits.native import cann, libraries
from tests.support.programs import command, script

HOST = f"{platform.machine()}-linux"


@pytest.fixture
def home(tmp_path, monkeypatch):
    folder = tmp_path / "cann"
    folder.mkdir()
    monkeypatch.setenv("ASCEND_HOME_PATH", str(folder))
    monkeypatch.setenv("SAMEBITS_CACHE", str(tmp_path / "cache"))
    return folder


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(
    ("file", "text", "version"),
    [
        (f"{HOST}/ascend_toolkit_install.info", "innerversion=V100\nversion=9.1.0\n", "9.1.0"),
        ("share/info/runtime/version.info", "Version=10.0.RC1\n", "10.0.RC1"),
        ("share/info/asc-devkit/version.info", 'Version="9.2.0-beta.1"\n', "9.2.0-beta.1"),
        ("share/info/runtime/version.info", "\0", None),
    ],
)
def test_the_version(home, file, text, version):
    write(home / file, text)
    assert cann.version() == version
    assert cann.require() == home.resolve()


def test_an_old_cann_is_refused_and_an_upgrade_changes_the_key(home):
    write(home / "share/info/runtime/version.info", "Version=8.5.0\n")
    old_key = libraries.direct_key()
    with pytest.raises(SamebitsError, match=r"CANN 8\.5\.0 .* too old"):
        cann.require()
    write(home / "share/info/runtime/version.info", "Version=9.1.0\n")
    assert libraries.direct_key() != old_key


def test_a_home_that_is_no_folder(home):
    home.rmdir()
    with pytest.raises(SamebitsError, match=r"not a folder.*set_env\.sh"):
        cann.home()


def test_the_toolkits_own_bisheng_comes_before_the_one_on_path(home, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SamebitsError, match="bisheng"):
        cann.bisheng()
    assert write(tmp_path / "bisheng", "") == cann.bisheng()
    assert write(home / HOST / "ccec_compiler/bin/bisheng", "").resolve() == cann.bisheng()


def test_a_failed_build_shows_the_compilers_words_and_caches_nothing(home, tmp_path):
    with pytest.raises(SamebitsError, match=r"no include/acl/acl\.h"):
        libraries.direct_library()
    write(home / "include/acl/acl.h", "")
    write(home / "bin/bisheng", "#!/bin/sh\necho no such intrinsic\nexit 1\n")
    with pytest.raises(SamebitsError, match=r"(?s)--npu-arch=dav-3510.*no such intrinsic"):
        libraries.direct_library()
    assert [path.suffix for path in (tmp_path / "cache").iterdir()] == [".lock"]


def test_run_without_cann_stops_before_the_program_starts(tmp_path):
    env = {"SAMEBITS_BACKEND": "npu", "ASCEND_HOME_PATH": None}
    result = command("run", script(tmp_path, "print('began')"), env=env, status=2)
    assert "ASCEND_HOME_PATH is not set" in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("op", "dtype", "repeats"),
    [("Add", "float32", 1), ("Relu6Grad", "int32", 1), ("MulNoNan", "float32", 0)],
)
def test_timing_refuses_bad_arguments(op, dtype, repeats):
    with pytest.raises(ValueError, match=r"no '|repeats"):
        direct.time_on_device(op, dtype, "tensorflow", (4,), (4,), repeats)
