"""The words that would follow `python`, and which of them would never run under our hook."""

from __future__ import annotations

import re
import shlex

from samebits.base.errors import SamebitsError


def option_length(word: str) -> int:
    """How many words one of Python's short options takes, or 0 if the program begins here."""
    if word == "-" or not re.fullmatch("-[^-cmWX]*([WX].*)?", word):
        return 0
    return 2 if re.fullmatch("-[^-WX]*[WX]", word) else 1


def refuse_what_would_run_nothing(words: list[str], command: list[str]) -> None:
    """`command` is what came before them, such as ["samebits", "run", "--audit"]."""
    options = []
    while words and option_length(words[0]):
        options.append(words[0])
        words = words[option_length(words[0]) :]
    program, name = words[words[:1] == ["--"] :], " ".join(command[:2])
    if not program:
        raise SamebitsError(f"Nothing to run. Use: {name} SCRIPT, or {name} -m MODULE")
    if program[0].lower().endswith(".ipynb") and not program[0].startswith("-"):
        advice = [*command, "-m", "jupyter", "execute", program[0]]
        raise SamebitsError(
            "Python would read a notebook as one expression, and run no cell. With nbclient and "
            f"ipykernel installed, use:\n  {' '.join(map(shlex.quote, advice))}"
        )
    for word in (*options, program[0]):
        if re.match("-[^-cmWX]*[IES]", word):
            raise SamebitsError(f"Under {word}, Python would not load samebits. Leave it out.")
