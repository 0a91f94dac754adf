"""Our kernels and the vendor's design, modelled: ./bazelw run //benchmarks:against_baseline"""

from __future__ import annotations

import argparse
import itertools
from concurrent.futures import ThreadPoolExecutor
from typing import Callable, NamedTuple

from samebits.base import screen
from samebits.ops.relu6_grad import MOBILENET_V2
from samebits.tools.bench import model, suite
from samebits.tools.bench.suite import geometric_mean

LARGE = 16 << 20
CONDITIONS = [model.Conditions(*each) for each in itertools.product(model.CHIPS, (False, True))]


class Result(NamedTuple):
    case: suite.BenchCase
    conditions: model.Conditions
    ours: model.Prediction
    without_hints: model.Prediction
    baseline: model.Prediction

    def ratio(self, tiling_cost: float = 0.0) -> float:
        """Our time over the baseline's, as in `samebits bench`: below 1, ours is faster."""
        return self.ours.charged(tiling_cost) / self.baseline.charged(tiling_cost)

    @property
    def is_equal_float32(self) -> bool:
        return self.case.dtype == "float32" and self.case.x == self.case.y


def _result(case: suite.BenchCase, conditions: model.Conditions) -> Result | None:
    baseline = model.predict_baseline(case, conditions)
    if baseline is None:
        return None
    plain = model.predict(case, conditions._replace(cache_hints=False))
    return Result(case, conditions, model.predict(case, conditions), plain, baseline)


def results() -> list[Result]:
    """For the ops that the baseline covers."""
    with ThreadPoolExecutor(2) as pool:
        found = pool.map(_result, *zip(*itertools.product(suite.cases(), CONDITIONS)))
        return [result for result in found if result is not None]


def ratio_table(found: list[Result]) -> str:
    def span(members: list[Result], summary: Callable[[list[float]], str]) -> str:
        ends = (summary([r.ratio(cost) for r in members]) for cost in model.TILING_COSTS)
        return " to ".join(dict.fromkeys(ends))

    def mean(ratios: list[float]) -> str:
        return f"{geometric_mean(ratios):.2f}"

    def row(name: str, members: list[Result]) -> list[object]:
        by_chip = ([r for r in members if r.conditions.chip == chip] for chip in model.CHIPS)
        return [
            *(name, len(members)),
            *(span(some, mean) for some in (*by_chip, members)),
            span(members, lambda ratios: f"{max(ratios):.3f}"),
            geometric_mean(r.without_hints.seconds / r.baseline.seconds for r in members),
            geometric_mean(r.ours.floor_seconds / r.baseline.seconds for r in members),
        ]

    groups = dict.fromkeys(result.case.group for result in found)
    rows = [row(group, [r for r in found if r.case.group == group]) for group in groups]
    rows.append(row("equal shapes in float32", [r for r in found if r.is_equal_float32]))
    header = [
        "Group",
        "Cases",
        *model.CHIPS,
        "Both",
        "Worst case",
        "No cache hints",
        "Best possible",
    ]
    return screen.as_markdown(header, [*rows, row("all", found)])


def step_ratio(found: list[Result], dtype: str, tiling_cost: float = 0.0) -> float:
    """For all the Relu6Grad nodes of a step of MobileNetV2, whose shapes are in that type.

    That is all that our package adds to the step, since no Cast stays round those nodes.
    """

    def of(conditions: model.Conditions) -> float:
        step = [
            result
            for result in found
            if (result.case.group, result.case.dtype) == ("MobileNetV2", dtype)
            and result.conditions == conditions
            for _ in range(MOBILENET_V2[result.case.x[2], result.case.x[3]])
        ]
        ours = sum(result.ours.charged(tiling_cost) for result in step)
        return ours / sum(result.baseline.charged(tiling_cost) for result in step)

    return geometric_mean(map(of, CONDITIONS))


def step_table(found: list[Result]) -> str:
    def span(dtype: str) -> str:
        ends = (f"{step_ratio(found, dtype, cost):.2f}" for cost in model.TILING_COSTS)
        return " to ".join(dict.fromkeys(ends))

    types = {"float32": "float32", "Mixed, float16": "float16", "Mixed, bfloat16": "bfloat16"}
    return screen.as_markdown(list(types), [list(map(span, types.values()))])


def limit_table(found: list[Result]) -> str:
    rows = []
    for conditions in dict.fromkeys(result.conditions for result in found):
        large = [r for r in found if r.conditions == conditions and r.case.output_bytes >= LARGE]
        limits = [(r, r.ours.memory_limit_seconds) for r in large]
        shares = [
            geometric_mean(limit / r.ours.seconds for r, limit in limits),
            min(limit / r.ours.seconds for r, limit in limits),
            geometric_mean(limit / r.baseline.seconds for r, limit in limits),
            geometric_mean(limit / r.ours.floor_seconds for r, limit in limits),
            min(r.ours.rated_seconds / r.ours.seconds for r in large),
        ]
        inputs = "in L2" if conditions.inputs_in_l2 else "cold"
        rows.append([conditions.chip, inputs, *(f"{share:.0%}" for share in shares)])
    return screen.as_markdown(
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


def ops_table() -> str:
    """The share of the memory limit for every op, with a baseline or not, on large equal shapes."""
    cases = [c for c in suite.cases() if c.group == "sizes" and c.output_bytes >= LARGE]

    def share(op: str, dtype: str, state: model.Conditions) -> str:
        ours = (model.predict(c, state) for c in cases if (c.op, c.dtype) == (op, dtype))
        return f"{geometric_mean(p.memory_limit_seconds / p.seconds for p in ours):.0%}"

    kinds = dict.fromkeys((c.op, c.dtype) for c in cases if c.dtype != "int32")
    rows = [[*kind, *(share(*kind, state) for state in CONDITIONS)] for kind in kinds]
    titles = (f"{c.chip}, {'in L2' if c.inputs_in_l2 else 'cold'}" for c in CONDITIONS)
    return screen.as_markdown(["Op", "Type", *titles], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", action="store_true", help="list every case, slowest first")
    options = parser.parse_args()
    found = results()
    if options.cases:
        header = ["case", "chip", "in L2", "ours, µs", "baseline, µs", "ratio", "best, µs"]
        rows = [
            (
                str(r.case),
                r.conditions.chip,
                str(r.conditions.inputs_in_l2),
                r.ours.seconds * 1e6,
                r.baseline.seconds * 1e6,
                r.ratio(),
                r.ours.floor_seconds * 1e6,
            )
            for r in sorted(found, key=Result.ratio, reverse=True)
        ]
        print(screen.as_text(header, rows), end="\n\n")
    print("Time over the baseline's, modelled:", ratio_table(found), sep="\n\n", end="\n\n")
    print("The same for a step of MobileNetV2:", step_table(found), sep="\n\n", end="\n\n")
    print("Share of the memory limit from 16 MiB up, modelled:", limit_table(found), sep="\n\n")
    print("", "The same by op, on equal shapes:", "", ops_table(), sep="\n")


if __name__ == "__main__":
    main()
