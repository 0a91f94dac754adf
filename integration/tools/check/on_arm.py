"""Fails unless standard input is a good `samebits check --json` from an Arm host."""

import json
import platform
import sys


def main() -> None:
    report = json.load(sys.stdin)
    print(platform.machine(), {key: value for key, value in report.items() if key != "rows"})
    assert platform.machine() == "aarch64"
    assert report["ok"], [failure for row in report["rows"] for failure in row["failures"]]
    # Arm flushes a product before it rounds, so TensorFlow gives zero just below 2^-126. x86-64
    # departs nowhere, so this also proves where the references were computed.
    departing = [(r["op"], r["dtype"], r["semantics"]) for r in report["rows"] if r["departures"]]
    assert departing == [("MulNoNan", "float32", rules) for rules in ("tensorflow", "xla")], (
        departing
    )


if __name__ == "__main__":
    main()
