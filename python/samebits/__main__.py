"""The `samebits` command, and `python -m samebits`."""

import sys

from samebits.base import imports


def main() -> int:
    imports.prefer_libraries()
    from samebits.cli import commands

    return commands.main()


if __name__ == "__main__":
    sys.exit(main())
