"""Installs the pinned tools into a private cache. Needs only Python and pip.

    bootstrap.py bazel ARGS...   run Bazel; this is what ./bazelw does
    bootstrap.py path NAME       install an environment, acl-headers or arm, and print its folder

SAMEBITS_TF picks the TensorFlow that Bazel uses, and SAMEBITS_PYTHON replaces that environment
with your own. The cache is $SAMEBITS_CACHE, by default ~/.cache/samebits.
"""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import Callable, NamedTuple, Sequence

REQUIREMENTS = Path(__file__).resolve().parent.parent / "requirements"
DEFAULT_TF = "2.22"


class Environment(NamedTuple):
    conda: tuple[str, ...]
    requirements: str | None = None
    constraints: str | None = None


ENVIRONMENTS = {
    "bazel": Environment(("bazel=7.7.1",)),
    "gtest": Environment(("gtest=1.17.0",)),
    "lint": Environment(("python=3.11", "pip", "buildifier=8.5.1"), "lint.txt"),
    "tf-2.22": Environment(("python=3.11", "pip"), "tf-2.22.txt", "constraints-tf-2.22.txt"),
    "tf-2.16": Environment(("python=3.11", "pip"), "tf-2.16.txt"),
    "tf-2.6": Environment(("python=3.7", "pip"), "tf-2.6.txt", "constraints-py37.txt"),
    "tf-1.15": Environment(("python=3.7", "pip"), "tf-1.15.txt", "constraints-py37.txt"),
}

# Huawei's own wheel holds the real ACL and GE headers. Only those are kept, so any platform's does.
ACL_WHEEL = ("torch-npu==2.14.0", "--python-version=3.11", "--platform=manylinux_2_28_x86_64")
ACL_HEADERS_IN_WHEEL = "torch_npu/include/third_party/acl/inc"

# pip evaluates markers for the host, so the Arm environment has a list of its own.
ARM_PYTHON, ARM_REQUIREMENTS = "3.11", ("tf-2.22-arm.txt", "constraints-tf-2.22.txt")
ARM_PLATFORMS = ("manylinux2014_aarch64", "manylinux_2_27_aarch64", "manylinux_2_28_aarch64")
# -0 makes this script sys.executable, so that children start under qemu too.
EMULATED_PYTHON = f"""#!/bin/sh
exec qemu-aarch64 -L /usr/aarch64-linux-gnu -0 "$0" "${{0%/*}}/python{ARM_PYTHON}" "$@"
"""

# Runs in a child, because py-rattler may need a newer Python than this one.
INSTALL_FROM_CONDA_FORGE = """
import asyncio, os, sys
installer, prefix, packages, platform, *specs = sys.argv[1:]
sys.path.insert(0, installer)
import rattler
async def install():
    host = rattler.VirtualPackage.detect()
    subdirs = [platform, "noarch"] if platform else None
    records = await rattler.solve(["conda-forge"], specs, platforms=subdirs, virtual_packages=host)
    await rattler.install(records, prefix, cache_dir=packages, show_progress=False)
asyncio.run(install())
os._exit(0)  # py-rattler's threads can crash while the interpreter shuts down
"""


class SetupError(Exception):
    """A step failed; the message says what to do."""


def cache_folder() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("SAMEBITS_CACHE") or Path(caches) / "samebits").resolve() / "tools"


def install_once(name: str, pins: str, install: Callable[[Path, int], None]) -> Path:
    """Returns a finished folder. An interrupted install has no marker and starts again."""
    folder = cache_folder() / f"{name}-{hashlib.sha256(pins.encode()).hexdigest()[:12]}"
    finished = folder / ".finished"
    if finished.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            print(f"bazelw: installing {name} into {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            install(folder, lock.fileno())
            finished.touch()
    return folder


def run_step(what: str, command: list[str | Path], lock: int) -> None:
    environment = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PIP_USER")}
    # The child inherits the lock, so nobody reuses the folder while an orphan still writes to it.
    step = subprocess.run(
        [str(word) for word in command],
        env=environment,
        pass_fds=[lock],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if step.returncode != 0:
        raise SetupError(f"could not install {what}:\n{step.stdout[-4000:]}")


def installer_python() -> str:
    if sys.version_info >= (3, 9):
        return sys.executable
    for minor in range(20, 8, -1):
        python = shutil.which(f"python3.{minor}")
        if python and subprocess.run([python, "-c", ""], capture_output=True).returncode == 0:
            return python
    raise SetupError("the first run needs Python 3.9 or newer somewhere on PATH.")


def pip_command(python: str) -> list[str | Path]:
    if subprocess.run([python, "-m", "pip", "--version"], capture_output=True).returncode == 0:
        return [python, "-m", "pip"]
    find_wheel = "import ensurepip, glob; print(*glob.glob(ensurepip.__path__[0] + '/*/pip-*.whl'))"
    wheel = subprocess.run([python, "-c", find_wheel], capture_output=True, text=True).stdout
    if not wheel.strip():
        raise SetupError(f"{python} has no pip. On Debian or Ubuntu: apt install python3-pip")
    return [python, f"{wheel.strip()}/pip"]


def conda_installer(python: str) -> Path:
    pin = "py-rattler<=0.30.0"

    def install(folder: Path, lock: int) -> None:
        options: list[str | Path] = ["install", "--only-binary=:all:", "--target", folder, pin]
        run_step("py-rattler", pip_command(python) + options, lock)

    return install_once("py-rattler", pin + python, install)


def install_from_conda(specs: Sequence[str], folder: Path, lock: int, platform: str = "") -> None:
    python = installer_python()
    places = [conda_installer(python), folder, cache_folder() / "packages"]
    run_step(
        " ".join(specs), [python, "-c", INSTALL_FROM_CONDA_FORGE, *places, platform, *specs], lock
    )


def environment_folder(name: str) -> Path:
    if name not in ENVIRONMENTS:
        raise SetupError(f"no environment {name!r}. Choose from {', '.join(ENVIRONMENTS)}.")
    conda, requirements, constraints = ENVIRONMENTS[name]
    files = {"-r": requirements, "-c": constraints}
    pip_files = {flag: REQUIREMENTS / file for flag, file in files.items() if file}

    def install(folder: Path, lock: int) -> None:
        install_from_conda(conda, folder, lock)
        if pip_files:
            pip: list[str | Path] = [folder / "bin/python", "-s", "-m", "pip", "install"]
            for flag, file in pip_files.items():
                pip += [flag, file]
            run_step(str(requirements), pip, lock)

    pins = " ".join(conda) + "".join(file.read_text() for file in pip_files.values())
    return install_once(name, pins, install)


def acl_headers_folder() -> Path:
    def install(folder: Path, lock: int) -> None:
        download = folder / "download"
        options = ["download", "--no-deps", "--only-binary=:all:", f"--dest={download}", *ACL_WHEEL]
        run_step(ACL_WHEEL[0], [*pip_command(installer_python()), *options], lock)
        with zipfile.ZipFile(next(download.glob("*.whl"))) as wheel:
            names = [name for name in wheel.namelist() if name.startswith(ACL_HEADERS_IN_WHEEL)]
            wheel.extractall(download, names)
        (download / ACL_HEADERS_IN_WHEEL).rename(folder / "include")
        shutil.rmtree(download)

    return install_once("acl-headers", " ".join(ACL_WHEEL), install)


def arm_folder() -> Path:
    """TensorFlow for aarch64, on any host. Its Python is bin/emulated-python."""
    requirements, constraints = (REQUIREMENTS / name for name in ARM_REQUIREMENTS)

    def install(folder: Path, lock: int) -> None:
        install_from_conda([f"python={ARM_PYTHON}"], folder, lock, "linux-aarch64")
        # The host's pip installs the Arm packages, because pip under emulation is many times
        # slower.
        pip = [*pip_command(installer_python()), "install", "-r", requirements, "-c", constraints]
        pip += ["--only-binary=:all:", f"--python-version={ARM_PYTHON}"]
        pip += [f"--platform={platform}" for platform in ARM_PLATFORMS]
        pip += [f"--target={folder}/lib/python{ARM_PYTHON}/site-packages"]
        run_step(requirements.name, pip, lock)
        (folder / "bin/emulated-python").write_text(EMULATED_PYTHON)
        (folder / "bin/emulated-python").chmod(0o755)

    pins = EMULATED_PYTHON + requirements.read_text() + constraints.read_text()
    return install_once("arm", pins, install)


def run_bazel(arguments: list[str]) -> None:
    if not shutil.which(os.environ.get("CC") or "gcc"):
        raise SetupError("no C++ compiler. Install g++, or set CC to your compiler.")
    bazel = environment_folder("bazel")
    if not os.environ.get("SAMEBITS_PYTHON"):
        python = environment_folder("tf-" + (os.environ.get("SAMEBITS_TF") or DEFAULT_TF))
        os.environ["SAMEBITS_PYTHON"] = str(python / "bin/python")
    # conda-forge's own wrapper splits arguments at spaces, and its binary needs this user root.
    command = [
        str(bazel / "bin/bazel-real"),
        f"--output_user_root={bazel / 'share/bazel'}",
        f"--server_javabase={bazel / 'lib/jvm'}",
    ]
    os.execv(command[0], command + arguments)


def main(arguments: list[str]) -> int:
    try:
        if arguments[:1] == ["bazel"]:
            run_bazel(arguments[1:])
        if len(arguments) == 2 and arguments[0] == "path":
            name = arguments[1]
            others = {"acl-headers": acl_headers_folder, "arm": arm_folder}
            print(others[name]() if name in others else environment_folder(name))
            return 0
        print(__doc__, file=sys.stderr)
    except (SetupError, OSError) as error:
        print(f"bazelw: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 2


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
