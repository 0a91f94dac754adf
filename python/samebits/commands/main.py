"""The `samebits` command."""

from __future__ import annotations

import argparse
import os
import sys
import traceback
from typing import Sequence

import samebits
from samebits.commands import bench, check, choosing, compare, doctor, package, programs, run, scan
from samebits.errors import SamebitsError

COMMANDS = (scan, run, compare, check, package, bench, doctor)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="samebits", description=str(samebits.__doc__).splitlines()[0]
    )
    parser.add_argument("--version", action="version", version=f"samebits {samebits.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for command in COMMANDS:
        command.add_parser(commands).set_defaults(main=command.main)
    words = list(sys.argv[1:] if arguments is None else arguments)
    # By the command's own parser, so that an error shows that command's usage.
    own = commands.choices.get(words[0]) if words else None
    if own is None:
        options = parser.parse_args(words)
    elif words[0] in ("run", "compare"):  # A user's program keeps its own logging.
        options = programs.parse(own, words[1:])
    else:
        options = own.parse_intermixed_args(words[1:])
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    try:
        choosing.apply(options)
        return int(options.main(options))
    except (SamebitsError, OSError, MemoryError) as error:
        print(f"samebits: {str(error) or 'Out of memory.'}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except Exception:  # Python's own status for this is 1, which would say that the bits differ.
        traceback.print_exc()
        return 2
