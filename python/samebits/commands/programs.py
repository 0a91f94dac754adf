"""Parsing for the commands whose last words are a program."""

from __future__ import annotations

import argparse

from samebits.launcher import program

USAGE = "[OPTIONS] [PYTHON'S OPTIONS] (SCRIPT | -m MODULE | -c CODE) [ARGS ...]"


def parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """Before the program, long options are ours and short ones are Python's."""
    ours: list[str] = []
    pythons: list[str] = []
    while words:
        is_ours = words[0] == "-h" or (words[0].startswith("--") and words[0] != "--")
        action = parser._option_string_actions.get(words[0])
        length = (
            1 + bool(action and action.nargs != 0) if is_ours else program.option_length(words[0])
        )
        if not length:
            break
        (ours if is_ours else pythons).extend(words[:length])
        words = words[length:]
    options = parser.parse_args(ours)
    options.ours, options.program = ours, pythons + words
    return options
