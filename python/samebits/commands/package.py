"""samebits package"""

from __future__ import annotations

import argparse
import shlex
import tempfile
from pathlib import Path
from typing import Any

from samebits.building import cann
from samebits.building.export import export
from samebits.commands import choosing
from samebits.errors import SamebitsError
from samebits.routes.adapter import package, project


def add_parser(commands: Any) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        "package",
        help="build the CANN operator package",
        description="Builds the operator package for the Ascend 950 into DIR. Overwrites nothing.",
    )
    parser.add_argument(
        "--source-only", action="store_true", help="write the CMake project, which needs no CANN"
    )
    choosing.add_ops_option(parser)
    choosing.add_precision_option(parser)
    parser.add_argument("folder", type=Path, metavar="DIR")
    return parser


def main(options: argparse.Namespace) -> int:
    folder = options.folder.absolute()
    if options.source_only:
        with tempfile.TemporaryDirectory() as scratch:
            project.generate().write(Path(scratch))
            export(Path(scratch), folder)
        print(f"Wrote the project to {folder}. Its CMakeLists.txt says how to build it.")
        return 0
    try:
        cann.require()
    except SamebitsError as error:
        raise SamebitsError(
            f"{error}\n`samebits package --source-only DIR` needs no CANN."
        ) from None
    export(package.built(), folder)
    for reason in package.missing_ops(folder / package.VENDOR_FOLDER).values():
        print(f"{reason}.")
    variable = package.SEARCH_VARIABLE
    built = shlex.quote(str(folder / package.VENDOR_FOLDER))
    print(
        f"Built the package. To use it:\n  export {variable}={built}${{{variable}:+:${variable}}}"
    )
    return 0
