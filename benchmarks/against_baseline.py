"""Our kernels and the vendor's design, modelled: ./bazelw run //benchmarks:against_baseline"""

from __future__ import annotations

import argparse
import itertools
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from benchmarks import library
from samebits import tables
from samebits.bench import model, suite
from samebits.bench.suite import geometric_mean

LARGE = 16 << 20


class Result(NamedTuple):
    case: suite.Case
    conditions: model.Conditions
    ours: float  # seconds
    without_hints: float
    baseline: float
    rated: float
    limit: float
    floor: float

    @property
    def speed(self) -> float:
        return self.baseline / self.ours


def _result(case: suite.Case, conditions: model.Conditions) -> Result:
    ours = model.predict(case, conditions)
    plain = model.predict(case, conditions._replace(cache_hints=False))
    baseline = model.predict(case, conditions, library.load().baseline_predict)
    return Result(case, conditions, ours.seconds, plain.seconds, baseline.seconds, *ours[1:])


def results() -> list[Result]:
    conditions = [model.Conditions(*each) for each in itertools.product(model.CHIPS, (False, True))]
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(_result, *zip(*itertools.product(suite.cases(), conditions))))


def speed_table(found: list[Result]) -> str:
    def row(name: str, members: list[Result]) -> list[object]:
        cells: list[object] = [name, len(members)]
        for chip in model.CHIPS:
            cells.append(geometric_mean(r.speed for r in members if r.conditions.chip == chip))
        cells.append(geometric_mean(r.speed for r in members))
        cells.append(geometric_mean(r.baseline / r.without_hints for r in members))
        cells.append(geometric_mean(r.baseline / r.floor for r in members))
        return [*cells, f"{1 / min(r.speed for r in members) - 1:+.1%}"]

    groups = dict.fromkeys(result.case.group for result in found)
    rows = [row(group, [r for r in found if r.case.group == group]) for group in groups]
    header = [
        "Group",
        "Cases",
        *model.CHIPS,
        "Both",
        "Both, no cache hints",
        "Best possible",
        "Our time, worst case",
    ]
    return tables.as_markdown(header, [*rows, row("all", found)])


def limit_table(found: list[Result]) -> str:
    rows = []
    for conditions in dict.fromkeys(result.conditions for result in found):
        large = [r for r in found if r.conditions == conditions and r.case.output_bytes >= LARGE]
        shares = [
            geometric_mean(r.limit / r.ours for r in large),
            min(r.limit / r.ours for r in large),
            geometric_mean(r.limit / r.baseline for r in large),
            geometric_mean(r.limit / r.floor for r in large),
            min(r.rated / r.ours for r in large),
        ]
        inputs = "in L2" if conditions.inputs_in_l2 else "cold"
        rows.append([conditions.chip, inputs, *(f"{share:.0%}" for share in shares)])
    return tables.as_markdown(
        [
            "Chip",
            "Inputs",
            "Ours, mean",
            "Ours, worst",
            "Baseline, mean",
            "Best possible, mean",
            "Ours of the rated speed, worst",
        ],
        rows,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", action="store_true", help="list every case, slowest first")
    options = parser.parse_args()
    found = results()
    if options.cases:
        header = ["case", "chip", "in L2", "ours, µs", "baseline, µs", "speed", "of limit"]
        rows = [
            (
                str(r.case),
                r.conditions.chip,
                str(r.conditions.inputs_in_l2),
                r.ours * 1e6,
                r.baseline * 1e6,
                r.speed,
                r.limit / r.ours,
            )
            for r in sorted(found, key=lambda result: result.speed)
        ]
        print(tables.as_text(header, rows), end="\n\n")
    print("Speed over the baseline, modelled:", speed_table(found), sep="\n\n", end="\n\n")
    print("Share of the memory limit from 16 MiB up, modelled:", limit_table(found), sep="\n\n")


if __name__ == "__main__":
    main()
