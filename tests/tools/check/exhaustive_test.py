import samebits
from samebits import native


def test_every_16_bit_pair():
    report = samebits.check(exhaustive=True)
    assert report.ok, report
    in_16_bits = [row for row in report.rows if row.dtype.endswith("16")]
    assert {row.op for row in in_16_bits} == set(native.ops())
    assert all(row.elements > 2**32 for row in in_16_bits)
