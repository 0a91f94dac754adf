"""How what two runs printed is compared."""

import numpy as np
import pytest

from samebits.tools.compare import text

KERAS_3 = "\x1b[1m1/2\x1b[0m ━━ {0}s {1}ms/step - loss: {2}\b\b\b\r\x1b[1m2/2\x1b[0m ━━━━ {0}s {1}ms/step - loss: {3}\n"
KERAS_2 = (
    "32/64 [==>...] - ETA: {0}s - loss: {2}\b\b\r64/64 [======] - {0}s {1}us/sample - loss: {3}\n"
)


def lines(*texts, early=0):
    return [text.lines_of(one.encode(), early) for one in texts]


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("g -0.0, -0.000e+00\n", "g 0.0, 0.000e+00\n"),
        ("[[-0.  1.]\n [ 2.  3.]]\n", "[[0. 1.]\n [2. 3.]]\n"),
        (str(-np.zeros((2, 2, 30))), str(np.zeros((2, 2, 30)))),
        (repr(np.float32([-0.0, 1e9] * 9)), repr(np.float32([0, 1e9] * 9))),
        ("     a\n0 -0.0\n1  1.0\n", "    a\n0  0.0\n1  1.0\n"),
        (KERAS_3.format(0, 12, 1.5, 1.25), KERAS_3.format(1, 345, 1.75, 1.25)),
        (KERAS_2.format(0, 12, 1.5, 1.25), KERAS_2.format(1, 345, 1.75, 1.25)),
        ("100%|████| 5/5 [00:00<00:00, 812.33it/s]", "100%|███| 5/5 [00:01<00:00,  3.10s/it]"),
        ("2026-01-02 10:00:01,5 INFO loss 2", "2026-01-03 11:30:09,75 INFO loss 2"),
        ("I0102 10:00:01.5 140 a.py:1] loss 2", "I0102 10:00:09.7 977 a.py:1] loss 2"),
        ("global_step/sec: 51.2 (0.2 sec)", "global_step/sec: 49.75 (0.25 sec)"),
        ("Time: 3.2, took 1e-3", "Time: 11, took 0.5"),
        ("in /tmp/tmpab_12cde/x <f at 0x7f01>", "in /tmp/tmp0z9y8x7w/x <f at 0x7fa2>"),
        ("x\nI0000 00:00:1.5 12 port.cc:153] oneDNN\nsamebits: cann rules\n", "x\n"),
    ],
)
def test_what_is_no_result(a, b):
    assert text.first_difference(*lines(a, b)) is None
    assert not text.differ_in_layout(*lines(a, b))


@pytest.mark.parametrize(
    ("a", "b", "number"),
    [
        ("-0.0\n-0.01\n", "0.0\n0.01\n", 2),
        ("I0000 00:00:1.5 12 logging_ops.cc:1] [1]", "I0000 00:00:1.5 12 logging_ops.cc:1] [2]", 1),
        ("run-0\n", "run0\n", 1),
        ("x\n", "x\n\xff\n", 2),
        ("x\nx\n", "x\n", 1),
        ("took nan s", "took 0.0 s", 1),
        ("5 samples, 2 steps", "6 samples, 2 steps", 1),
        (KERAS_3.format(0, 12, 1.5, "nan"), KERAS_3.format(1, 345, 1.5, 1.25), 1),
        (KERAS_2.format(0, 12, 1.5, 1.26), KERAS_2.format(0, 12, 1.5, 1.25), 1),
        ("I0102 10:00:01.5 140 a.py:1] loss 2", "I0102 10:00:01.5 140 a.py:1] loss 3", 1),
    ],
)
def test_what_is_a_result(a, b, number):
    assert text.first_difference(*lines(a, b)).number == number


@pytest.mark.parametrize(("a", "b"), [("cat\ndog\n", "dog\ncat\n"), ("|  *\n", "|   *\n")])
def test_another_order_and_other_spaces_are_noticed(a, b):
    assert text.first_difference(*lines(a, b)) is None
    assert text.differ_in_layout(*lines(a, b))


def test_a_precise_timing_is_kept_for_the_control_to_judge():
    printed = "in {} s\nforecast time: {}\ndue {}\n"
    pair = lines(printed.format(3, 12.3456, "2030-01-02"), printed.format(4, 12.9999, "2030-05-06"))
    assert [line.number for line in text.precise_timings_that_differ(*pair)] == [2, 3]


def test_what_came_before_the_rules_differed_cannot_depend_on_them():
    assert text.first_difference(*lines("fetching\nloss 1\n", "loss 1\n", early=9)) is None
    assert text.first_difference(*lines("fetching\nloss 1\n", "loss 1\n", early=8)).number == 1
