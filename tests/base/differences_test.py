import numpy as np
import pytest

from samebits import assert_same_bits
from samebits.base import screen
from samebits.base.bits import FORMATS
from samebits.base.differences import compare
from samebits.ops import rules


def floats(*bits):
    return np.array(bits, np.uint32).view(np.float32)


def test_any_nan_equals_any_nan():
    assert_same_bits(floats(0x7FC00000, 0x7F800001), floats(0xFFC12345, 0xFFFFFFFF))


@pytest.mark.parametrize(
    ("actual", "expected", "cause"),
    [
        (0x00000000, 0x80000000, "sign of zero"),
        (0x00000000, 0x7FC00000, "NaN or infinity hidden"),
        (0x7F800000, 0x7F800001, "value changed"),
        (0x00000123, 0x00000000, "subnormal value changed"),
        (0x00800000, 0x00000000, "subnormal value changed"),
        (0x3F800001, 0x3F800000, "value changed"),
        (0x7F800000, 0x3F800000, "NaN or infinity created"),
        (0xBF800000, 0x3F800000, "value changed"),
    ],
)
def test_nothing_else_is_forgiven(actual, expected, cause):
    with pytest.raises(AssertionError) as failure:
        assert_same_bits(
            floats(1, 2, 3, actual).reshape(2, 2), floats(1, 2, 3, expected).reshape(2, 2)
        )
    for part in (
        "1 of 4 float32",
        "at [1, 1]",
        f"0x{actual:08x}",
        f"0x{expected:08x}",
        f": {cause} (1)",
    ):
        assert part in str(failure.value)


def test_a_rounding_error_is_pointed_out():
    with pytest.raises(AssertionError, match=r"value changed, in the last bit$"):
        assert_same_bits(floats(0x3F800001), floats(0x3F800000))


def test_a_failure_shows_the_inputs_and_each_cause():
    x, y = np.full((50, 1), 0xBC00, np.uint16), np.array([0x4700, 0x4800], np.uint16)
    expected = np.full((50, 2), 0x8000, np.uint16)
    expected[49, 1] = 0x7E00
    difference = compare(np.zeros_like(expected), expected, FORMATS["float16"], {"g": x, "f": y})
    assert difference.causes == {"sign of zero": 99, "NaN or infinity hidden": 1}
    assert "at [49, 1]: g 0xbc00 (-1.0), f 0x4800 (8.0), got 0x0000 (0.0)" in difference.message


@pytest.mark.parametrize(
    ("actual", "expected", "text"),
    [
        (np.float32(1), np.float64(1), "types differ"),
        (np.zeros(1), np.zeros(()), "shapes differ"),
        (np.int32([0x7FC00000]), np.int32([0x7FC00001]), "1 of 1 int32"),
        (0.0, -0.0, "sign of zero"),
        ([complex(1, 0.0)], [complex(1, -0.0)], "sign of zero"),
        ([True], [False], "1 of 1 bool"),
    ],
)
def test_other_kinds_of_value(actual, expected, text):
    assert_same_bits(actual, actual)
    with pytest.raises(AssertionError, match=text):
        assert_same_bits(actual, expected)


def test_layout_and_byte_order_do_not_count():
    values = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert_same_bits(np.asfortranarray(values).astype(">f4"), values)


def test_text_has_no_bits():
    with pytest.raises(TypeError, match="only numbers"):
        assert_same_bits(["a"], ["a"])


@pytest.mark.parametrize(
    ("op", "dtype", "x", "y", "tensorflow", "cann"),
    [
        ("MulNoNan", "float32", 0x3F711B32, 0x0087E82A, 0x00000000, 0x00800000),
        ("MulNoNan", "float32", 0x3F4FA743, 0x009DCD2B, 0x00800000, 0x00800000),
        ("MulNoNan", "bfloat16", 0xB02A, 0x0FC0, 0x8000, 0x8080),
        ("MulNoNan", "float32", 0x7F800000, 0x80000001, 0x00000000, 0xFF800000),
        ("MulNoNan", "float16", 0x7E00, 0x8000, 0x0000, 0x0000),
        ("MulNoNan", "int32", 0x7FFFFFFF, 0x7FFFFFFF, 1, 1),
        ("Relu6Grad", "float32", 0xBF800000, 0x40E00000, 0x80000000, 0x00000000),
        ("Relu6Grad", "bfloat16", 0x3F80, 0x0001, 0x0000, 0x3F80),
        ("Relu6Grad", "float16", 0x3C00, 0x0001, 0x3C00, 0x3C00),
    ],
)
def test_the_numpy_statement_on_the_examples_of_the_docs(op, dtype, x, y, tensorflow, cann):
    form = FORMATS[dtype]
    operands = np.array([[x], [y]], form.bits)
    assert rules.apply(op, *operands, form, "tensorflow") == tensorflow
    assert rules.apply(op, *operands, form, "cann") == cann


def test_text_in_a_table_stays_text():
    rows = [["<script>\x1b[2J", 1000]]
    assert "&lt;script&gt;" in screen.as_html(["name", "count"], rows)
    assert screen.as_text(["name", "count"], rows).endswith("<script>\\x1b[2J  1,000")


def test_dicts_and_lists_of_arrays_name_the_entry_that_differs():
    weights = [np.ones((2, 3), "f"), np.zeros(3, "f")]
    assert_same_bits({"w": weights, "step": 3}, {"step": 3, "w": tuple(map(np.copy, weights))})
    assert_same_bits([np.ones(2), np.ones(2)], np.ones((2, 2)))
    for actual, expected, words in [
        (
            {"w": weights},
            {"w": [weights[0], -weights[1]]},
            r"In entry \['w'\]\[1\]: 3 of 3.*sign of zero",
        ),
        ([[1.0], [1.0, 2.0]], [[1.0], [1.0, 3.0]], r"In entry \[1\]: 1 of 2"),
        (weights, weights[:1], r"not expected \[1\]"),
        ({"a": 1}, {"b": 1}, r"missing \['b'\]"),
        ({0: 1}, [1], "got dict, expected list"),
    ]:
        with pytest.raises(AssertionError, match=words):
            assert_same_bits(actual, expected)
