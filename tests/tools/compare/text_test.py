"""How what two runs printed is compared."""

import numpy as np
import pytest

from samebits.tools.compare import text


def difference(a, b):
    return text.first_difference(*(text.without_stamps(one.encode()) for one in (a, b)))


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("g -0.0, -0.000e+00 g_-0.0.txt -0.0\n", "g 0.0, 0.000e+00 g_0.0.txt +0.0\n"),
        ("[[-0.  1.]\n [ 2.  3.]]\n", "[[0. 1.]\n [2. 3.]]\n"),
        ("[-0.  0.] [1.-0.j]", "[ 0. -0.] [1.+0.j]"),
        (str(-np.zeros((2, 2, 30))), str(np.zeros((2, 2, 30)))),
        (repr(np.float32([-0.0, 1e9] * 9)), repr(np.float32([0, 1e9] * 9))),
        ("     a\n0 -0.0\n1  1.0\n", "    a\n0  0.0\n1  1.0\n"),
        ("I0102 10:00:01.500000 140 a.py:1] loss 2", "I0102 10:00:01.500000 977 a.py:1] loss 2"),
        ("<f at 0x7f0123456789>", "<f at 0x7fa2345678ab>"),
        ("50%I0000 00:00:1767204109.500000    12 port.cc:153] oneDNN\n|\n", "50%|\n"),
        ("x\n2026-01-02 10:00:01.123456: I tensorflow/core/a.cc:94] 3 GHz\n", "x\n"),
    ],
)
def test_what_is_no_result(a, b):
    assert difference(a, b) is None


@pytest.mark.parametrize(
    ("a", "b", "number"),
    [
        ("-0.0\n-0.01\n", "0.0\n0.01\n", 2),
        (
            "I0000 00:00:1767204109.500000 12 logging_ops.cc:1] [1]\n",
            "I0000 00:00:1767204109.500000 12 logging_ops.cc:1] [2]\n",
            1,
        ),
        ("run-0\n", "run0\n", 1),
        ("-0x1p3", "0x1p3", 1),
        ("x\n", "x\n\xff\n", 2),
        ("x\nx\n", "x\n", 2),
        ("took 1.5 s", "took 0.0 s", 1),
        ("NaNs: 1 min: 0.2", "NaNs: 0 min: 0.2", 1),
        ("due 2030-01-02 10:00:00", "due 2030-01-02 11:00:00", 1),
        ("x\n1/2 loss: nan\r2/2 loss: 1\n", "x\n1/2 loss: 2\r2/2 loss: 1\n", 2),
        ("100%|███| 5/5", "100%|█  | 5/5", 1),
        ("samebits: 1\n", "samebits: 2\n", 1),
        ("see kernel.cc:12] 1\n", "see kernel.cc:12] 2\n", 1),
        ("|  *\n", "|   *\n", 1),
        ("cat\ndog\n", "dog\ncat\n", 1),
        ("I0102 10:00:01.500000 140 a.py:1] loss 2", "I0102 10:00:01.500000 140 a.py:1] loss 3", 1),
    ],
)
def test_what_is_a_result(a, b, number):
    assert difference(a, b).number == number
