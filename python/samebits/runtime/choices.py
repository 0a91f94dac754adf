"""What a user has chosen besides the rules. It lives in the environment, so children share it."""

from __future__ import annotations

import os
from typing import NamedTuple

FOLLOW_PRECISION_VARIABLE = "SAMEBITS_FOLLOW_PRECISION"


class Choices(NamedTuple):
    follows_precision: bool


def current() -> Choices:
    return Choices(os.environ.get(FOLLOW_PRECISION_VARIABLE, "") not in ("", "0"))


def follow_precision() -> None:
    os.environ[FOLLOW_PRECISION_VARIABLE] = "1"
