"""More than 2^31 elements. Needs 13 GiB of memory."""

import numpy as np
import pytest

import samebits
from tests.support.eager import tf

# A prime, so that an offset which wrapped at 2^31 or 2^32 would land on other values.
COLUMNS = 65521
ROWS = 2**31 // COLUMNS + 40


@pytest.mark.parametrize("broadcast", ["neither", "row", "column", "both"])
def test_more_than_2_to_the_31_elements(broadcast):
    column = (np.arange(ROWS) % 31 - 15).astype(np.float16).reshape(-1, 1)
    row = (np.arange(COLUMNS) % 61 - 30).astype(np.float16)
    x = column if broadcast in ("column", "both") else tf.broadcast_to(column, [ROWS, COLUMNS])
    y = row if broadcast in ("row", "both") else tf.broadcast_to(row, [ROWS, COLUMNS])
    before = samebits.launches()["MulNoNan"]
    result = samebits.multiply_no_nan(x, y)
    assert samebits.launches()["MulNoNan"] == before + 1
    assert result.shape == (ROWS, COLUMNS)
    assert result.shape.num_elements() > 2**31
    expected = np.tile(np.where(row == 0, np.float16(0), column[:31] * row), (32, 1))
    for start in range(0, ROWS, len(expected)):
        rows = result[start : start + len(expected)].numpy()
        samebits.assert_same_bits(rows, expected[: len(rows)])
