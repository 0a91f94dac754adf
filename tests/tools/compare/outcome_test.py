"""How two outcomes are compared."""

import hashlib

import numpy as np
import pytest

from samebits.tools.compare import outcome


def outcome_of(path, *arrays, output=b""):
    """Each array is one process's variable w."""
    values, start = [], 0
    for array in arrays:
        digest = hashlib.sha256(array.tobytes()).hexdigest()
        values.append(
            outcome.Value("w", array.dtype.name, array.shape, start, array.nbytes, digest, path)
        )
        start += array.nbytes
    path.write_bytes(b"".join(array.tobytes() for array in arrays))
    path.with_suffix(".out").write_bytes(output)
    return outcome.Outcome({"w": values}, [], path.with_suffix(".out"))


def differences(folder, ours, theirs):
    return outcome.variable_differences(
        outcome_of(folder / "a", *ours), outcome_of(folder / "b", *theirs)
    )


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_floats_are_compared_by_bits_across_pieces(tmp_path, monkeypatch, dtype):
    monkeypatch.setattr(outcome, "_PIECE_BYTES", 16)
    a = np.array([np.nan, -0.0, 1, 5, np.nan, 2, np.inf, 7, 7, 7, 1], dtype)
    b = np.array([-np.nan, 0.0, 1, 3, 0, -np.inf, -np.inf, 7, 7, 7, 9], dtype)
    (found,) = differences(tmp_path, [a], [b])
    assert (found.elements, found.signs_of_zero, found.not_finite) == (5, 1, [1, 1])
    assert found.largest == 8


def test_other_types_and_shapes(tmp_path):
    for a, b in [
        ([2**62], [2**62 + 1]),
        ([1j], [2j]),
        ([True], [False]),
        ([1], [1, 1]),
        (["a"], ["b"]),
    ]:
        (found,) = differences(tmp_path, [np.array(a)], [np.array(b)])
        assert found.elements
    assert differences(tmp_path, [np.ones(2)], [])[0].remark == "in one run only"


def test_workers_may_start_in_any_order(tmp_path):
    one, two, three = (np.float32([n]) for n in (1, 2, 3))
    assert differences(tmp_path, [one, two], [two, one]) == []
    assert [found.largest for found in differences(tmp_path, [one, two], [three, one])] == [1]


@pytest.mark.parametrize(
    ("a", "b", "line", "has_signs"),
    [
        (b"x\n", b"x\n", None, False),
        (b"g -0.0, -0.000e+00\n", b"g 0.0, 0.000e+00\n", None, True),
        (b"[[-0.  1.]\n [ 2.  3.]]\n", b"[[0. 1.]\n [2. 3.]]\n", None, True),
        (b"-0.0\n-0.01\n", b"0.0\n0.01\n", 2, True),
        (b"run-0\n", b"run0\n", 1, False),
        (b"a b\n", b"a  b\n", 1, False),
        (b"x\n", b"x\n\xff\n", 2, False),
    ],
)
def test_output(tmp_path, a, b, line, has_signs):
    pair = outcome_of(tmp_path / "a", output=a), outcome_of(tmp_path / "b", output=b)
    found, signs = outcome.output_difference(*pair)
    assert (found and found.number, signs) == (line, has_signs)
