"""Text and tables that fit one screen, for a terminal and for a notebook."""

from __future__ import annotations

import html
import textwrap
from typing import Iterable, Mapping, NamedTuple, Sequence, TypeVar, Union

# With "samebits: " before it, a line has at most 100 characters.
WIDTH = 90
Rows = Sequence[Sequence[object]]
_Item = TypeVar("_Item")


class Table(NamedTuple):
    """Its first column holds names, which are shortened to fit."""

    header: Sequence[str]
    rows: Rows


Block = Union[str, Table]  # a line, or a table


def printable(text: str) -> str:
    """Users' text, with anything that a terminal would act on spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.expandtabs().split("\n")))


def _cell(value: object) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:,.2f}" if isinstance(value, float) else printable(str(value))


def _numeric_columns(rows: Rows) -> set[int]:
    return {i for row in rows for i, value in enumerate(row) if isinstance(value, (int, float))}


def as_text(header: Sequence[str], rows: Rows) -> str:
    lines = [list(header)] + [[_cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines)]
    numeric = _numeric_columns(rows)
    return "\n".join(
        "  ".join(
            cell.rjust(widths[i]) if i in numeric else cell.ljust(widths[i])
            for i, cell in enumerate(line)
        ).rstrip()
        for line in lines
    )


def as_html(header: Sequence[str], rows: Rows) -> str:
    numeric = _numeric_columns(rows)

    def line(tag: str, values: Sequence[object]) -> str:
        cells = (
            f'<{tag} style="text-align:{"right" if i in numeric else "left"}">'
            f"{html.escape(_cell(value))}</{tag}>"
            for i, value in enumerate(values)
        )
        return f"<tr>{''.join(cells)}</tr>"

    body = "\n".join(line("td", row) for row in rows)
    return f"<table>\n<thead>{line('th', header)}</thead>\n<tbody>\n{body}\n</tbody>\n</table>"


def as_markdown(header: Sequence[str], rows: Rows) -> str:
    """For the project's own docs, so nothing is escaped."""
    lines = [header, ["---"] * len(header), *([_cell(value) for value in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def counts(by_op: Mapping[str, int]) -> str:
    """Such as "MulNoNan 0, Relu6Grad 35"."""
    return ", ".join(f"{op} {count}" for op, count in by_op.items())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: Iterable[str], last: str = "and") -> str:
    """Such as "a, b and c"."""
    *others, final = words
    return f"{', '.join(others)} {last} {final}" if others else final


def shortened(name: str, width: int) -> str:
    """Keeps both ends, since either may be what tells a name from the next."""
    name, end = printable(name), (width - 3) * 2 // 3
    return name if len(name) <= width else f"{name[: width - 3 - end]}...{name[-end:]}"


def first(items: Sequence[_Item], count: int, full: bool) -> tuple[Sequence[_Item], list[str]]:
    """The items to show, and a line for the others if there are any."""
    if full or len(items) <= count:
        return items, []
    return items[:count], [f"  and {len(items) - count:,} more, which --full lists"]


def wrapped(line: str) -> list[str]:
    indent = " " * (len(line) - len(line.lstrip(" ")) + 2)
    pieces = textwrap.wrap(printable(line), WIDTH, subsequent_indent=indent, break_on_hyphens=False)
    return pieces or [""]


def fitted(table: Table) -> Table:
    others = as_text(table.header[1:], [row[1:] for row in table.rows])
    room = max(WIDTH - 4 - max(map(len, others.split("\n"))), 24)
    return Table(table.header, [(shortened(str(row[0]), room), *row[1:]) for row in table.rows])
