"""What keeps a report to one screen, and shows the same words in a terminal and in a notebook."""

from __future__ import annotations

import html
import textwrap
from typing import Iterable, NamedTuple, Sequence, TypeVar, Union

from samebits import tables

# With "samebits: " before it, a line has at most 100 characters.
WIDTH = 90
_Item = TypeVar("_Item")


class Table(NamedTuple):
    """Its first column holds names, which are shortened to fit."""

    header: Sequence[str]
    rows: tables.Rows


Block = Union[str, Table]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: Iterable[str], last: str = "and") -> str:
    """Such as "a, b and c"."""
    *others, final = words
    return f"{', '.join(others)} {last} {final}" if others else final


def shortened(name: str, width: int) -> str:
    """Keeps both ends, since either may be what tells a name from the next."""
    name, end = tables.printable(name), (width - 3) * 2 // 3
    return name if len(name) <= width else f"{name[: width - 3 - end]}...{name[-end:]}"


def first(items: Sequence[_Item], count: int, full: bool) -> tuple[Sequence[_Item], list[str]]:
    """The items to show, and a line for the others if there are any."""
    if full or len(items) <= count:
        return items, []
    return items[:count], [f"  and {len(items) - count:,} more, which --full lists"]


def wrapped(line: str) -> list[str]:
    indent = " " * (len(line) - len(line.lstrip(" ")) + 2)
    pieces = textwrap.wrap(
        tables.printable(line), WIDTH, subsequent_indent=indent, break_on_hyphens=False
    )
    return pieces or [""]


def _fitted(table: Table) -> Table:
    others = tables.as_text(table.header[1:], [row[1:] for row in table.rows])
    room = max(WIDTH - 4 - max(map(len, others.split("\n"))), 24)
    return Table(table.header, [(shortened(str(row[0]), room), *row[1:]) for row in table.rows])


class Report:
    """Prints on one screen, and renders in a notebook."""

    def _blocks(self, full: bool) -> list[Block]:
        raise NotImplementedError

    def text(self, full: bool = False) -> str:
        """The report for a terminal.

        Args:
            full: Leave nothing out, and shorten or wrap no line.
        """
        lines: list[str] = []
        for block in self._blocks(full):
            if isinstance(block, Table):
                table = tables.as_text(*(block if full else _fitted(block)))
                lines += [f"  {line}" for line in table.split("\n")]
            else:
                lines += [tables.printable(block)] if full else wrapped(block)
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return "\n".join(map(as_html, self._blocks(False)))


def as_html(block: Block) -> str:
    if isinstance(block, Table):
        return tables.as_html(*block)
    text = html.escape(tables.printable(block))
    if block.startswith("Verdict: "):
        return f"<p><b>{text}</b></p>"
    return f'<div style="white-space:pre-wrap">{text}</div>'
