"""How the variables of two runs are compared."""

import hashlib

import numpy as np
import pytest

from samebits.tools.compare import variables


def variables_of(path, *arrays):
    """Each array is one process's variable w."""
    values, start = [], 0
    for array in arrays:
        digest = hashlib.sha256(array.tobytes()).hexdigest()
        values.append(
            variables.Value("w", array.dtype.name, array.shape, start, array.nbytes, digest, path)
        )
        start += array.nbytes
    path.write_bytes(b"".join(array.tobytes() for array in arrays))
    return variables.LastValues({"w": values}, [], [])


def differences(folder, ours, theirs):
    return variables.differences(
        variables_of(folder / "a", *ours), variables_of(folder / "b", *theirs)
    )


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_floats_are_compared_by_bits_across_pieces(tmp_path, monkeypatch, dtype):
    monkeypatch.setattr(variables, "_PIECE_BYTES", 16)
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


def test_workers_pair_up_though_their_zeros_have_other_signs(tmp_path):
    ours, theirs = np.float32([[1, -0.0], [2, 0]]), np.float32([[2, 0], [1, 0]])
    (found,) = differences(tmp_path, ours, theirs)
    assert (found.elements, found.signs_of_zero) == (0, 1)
