"""Adds the compiled kernel library and the C++ source to the wheel, without Bazel."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.build_py import build_py

try:
    from setuptools.command.bdist_wheel import bdist_wheel
except ImportError:
    from wheel.bdist_wheel import bdist_wheel

sys.path.insert(0, str(Path(__file__).absolute().parent / "python"))
from samebits.base.errors import SamebitsError
from samebits.native import libraries, toolchain


class BuildWithKernels(build_py):
    def run(self) -> None:
        package = Path(self.build_lib) / "samebits"
        shutil.rmtree(package, ignore_errors=True)  # Files from an earlier build would be shipped.
        super().run()
        if getattr(self, "editable_mode", False):  # It builds on first use, and after each change.
            return
        for path in toolchain.source_files(
            *(f"{folder}/**/*" for folder in toolchain.SHIPPED_FOLDERS)
        ):
            shipped = package / "_sources" / path.relative_to(toolchain.source_root())
            shipped.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, shipped)
        (package / "_native").mkdir()
        try:
            libraries.build_kernel_library(package / "_native")
        except SamebitsError as error:
            raise SystemExit(f"samebits: {error}") from None


class PlatformDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


class AnyPythonWheel(bdist_wheel):
    """The library is loaded through ctypes, so one wheel serves every Python."""

    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


setup(
    cmdclass={"build_py": BuildWithKernels, "bdist_wheel": AnyPythonWheel},
    distclass=PlatformDistribution,
)
