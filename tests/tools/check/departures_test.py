"""Only the known departures of a TensorFlow are excused, and only where they are known."""

import platform

import numpy as np
import pytest

from samebits.base.bits import FORMATS
from samebits.ops.rules import Arithmetic
from samebits.tf.installed import Facts
from samebits.tools.check import reference

ON_ARM = (0x21B427A3, 0x1E35E353)  # Their product rounds up to 2^-126.
SUBNORMAL_TIMES_LARGE = (0x00400000, 0x7E800000)  # 0.5, unless the first is read as zero


@pytest.mark.parametrize(
    ("machine", "version", "inputs", "given", "expected"),
    [
        ("aarch64", "2.22.0", ON_ARM, 0, 0x00800000),
        ("aarch64", "2.22.0", ON_ARM, 0x80000000, None),
        ("aarch64", "2.22.0", (0x3F800000, 0x00800000), 0, None),
        ("aarch64", "2.22.0", SUBNORMAL_TIMES_LARGE, 0x3F000000, None),
        ("x86_64", "2.22.0", ON_ARM, 0, None),
        ("x86_64", "2.6.5", ON_ARM, 0, None),
        ("x86_64", "2.6.5", SUBNORMAL_TIMES_LARGE, 0x3F000000, 0),
        ("x86_64", "2.6.5", SUBNORMAL_TIMES_LARGE, 0x3F000001, None),
        ("x86_64", "2.16.2", SUBNORMAL_TIMES_LARGE, 0x3F000000, None),
    ],
)
def test_what_is_excused(monkeypatch, machine, version, inputs, given, expected):
    monkeypatch.setattr(platform, "machine", lambda: machine)
    x, y, bits = (np.uint32([value]) for value in (*inputs, given))
    result, count = reference.corrected(
        bits, "MulNoNan", x, y, Arithmetic(FORMATS["float32"], "tensorflow"), Facts(version)
    )
    assert (result[0], count) == ((given, 0) if expected is None else (expected, 1))
