"""`samebits package`: puts the operator package, or its source, into a folder of the user's."""

from __future__ import annotations

import filecmp
import os
import shlex
import shutil
import tempfile
from pathlib import Path

from samebits.base.errors import SamebitsError
from samebits.base.settings import Settings
from samebits.native import cann
from samebits.routes.adapter import package, project


def write_source(settings: Settings, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        project.generate(settings).write(Path(scratch))
        _export(Path(scratch), folder)
    print(f"Wrote the project to {folder}. Its CMakeLists.txt says how to build it.")


def build(settings: Settings, folder: Path) -> None:
    try:
        cann.require()
    except SamebitsError as error:
        raise SamebitsError(
            f"{error}\n`samebits package --source-only DIR` needs no CANN."
        ) from None
    _export(package.built(settings), folder)
    for reason in package.missing_ops(folder / package.VENDOR_FOLDER).values():
        print(f"{reason}.")
    variable, built = package.SEARCH_VARIABLE, shlex.quote(str(folder / package.VENDOR_FOLDER))
    print(
        f"Built the package. To use it:\n  export {variable}={built}${{{variable}:+:${variable}}}"
    )


def _export(tree: Path, folder: Path) -> None:
    """Writes nothing at all if anything is in the way. A file that is the same already is not."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise SamebitsError(f"{folder} is not a folder. Name a new or empty one.")
    pairs = [(path, folder / path.relative_to(tree)) for path in sorted(tree.rglob("*"))]
    for source, target in pairs:
        if os.path.lexists(target) and not _same(source, target):
            raise SamebitsError(
                f"{target} exists, and samebits overwrites nothing. Name a new or empty folder."
            )
    folder.mkdir(parents=True, exist_ok=True)
    for source, target in pairs:
        if os.path.lexists(target):
            continue
        if source.is_dir() and not source.is_symlink():
            target.mkdir()
        else:
            shutil.copy(source, target, follow_symlinks=False)


def _same(source: Path, target: Path) -> bool:
    links = [os.readlink(path) if path.is_symlink() else None for path in (source, target)]
    if any(links):
        return links[0] == links[1]
    return target.is_dir() if source.is_dir() else filecmp.cmp(source, target, shallow=False)
