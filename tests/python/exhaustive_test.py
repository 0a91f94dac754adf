import samebits


def test_every_16_bit_pair():
    report = samebits.check(exhaustive=True)
    assert report.ok, report
    assert sum(row.elements > 2**32 for row in report.rows) == 8
