"""`samebits check OP FILE...`: our kernels on a user's arrays, and the rules of their result."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from typing import Any, Mapping, Sequence

import numpy as np

from samebits import native
from samebits.base import screen
from samebits.base.bits import Array, Piece
from samebits.base.differences import Comparison, Difference
from samebits.base.report import status_of
from samebits.base.settings import Settings
from samebits.base.terms import CANN, OWNERS, SIGN_OF_ZERO, TENSORFLOW, beside, validated
from samebits.tools.check import operands
from samebits.tools.check.judge import Answer, judge
from samebits.tools.check.kernels import OurKernels
from samebits.tools.check.reference import Reference
from samebits.tools.check.tally import CheckReport


@dataclass(repr=False)
class ArraysReport(CheckReport):
    """`ok` if our kernels match, and the user's result, if there is one, follows `expect`."""

    # By rule set, the numbers from our kernel and from its reference. 16-bit floats are widened.
    ours: dict[str, Array]
    expected: dict[str, Array]
    # By rule set, how the user's result differs from it. Empty if there is no result.
    result: dict[str, Difference | None]
    between_rule_sets: Difference | None
    expect: str = TENSORFLOW
    could_be_widened: bool = False  # only looked into if the result is not as expected

    @property
    def follows(self) -> list[str]:
        """The rule sets whose bits the user's result has."""
        return [rules for rules, difference in self.result.items() if difference is None]

    @property
    def findings(self) -> list[str]:
        unexpected = self.result.get(self.expect)
        return [*super().findings, *([f"Your result: {unexpected.message}"] if unexpected else [])]

    def _own_keys(self) -> dict[str, Any]:
        between = self.between_rule_sets
        mismatches = {rules: found.elements if found else 0 for rules, found in self.result.items()}
        return {
            **super()._own_keys(),
            "expect": self.expect,
            "could_be_widened": self.could_be_widened,
            "causes": between.causes if between else {},
            "rule_sets_differ": self._by_older_names(between) if between else {},
            "result": {"follows": self.follows, "mismatches": mismatches} if self.result else None,
        }

    def _by_older_names(self, between: Difference) -> dict[str, int]:
        """The keys of `rule_sets_differ` are those of the first release, which programs read."""
        nans, zeros = between.nans, between.causes.get(SIGN_OF_ZERO, 0)
        counts = {"NaN": nans, SIGN_OF_ZERO: zeros, "subnormal": between.elements - nans - zeros}
        return {name: count for name, count in counts.items() if count}

    def _paragraphs(self, full: bool) -> list[str]:
        details = super()._paragraphs(full)
        for rules, difference in self.result.items():
            if difference is not None:
                details.append(f"Your result against {OWNERS[rules]} rules: {difference.message}")
        if not self.result:
            between = self.between_rule_sets
            found = between.message if between else "no element differs."
            details.append(f"CANN's rules against TensorFlow's: {found}")
        return details + [operands.WIDENED_HINT] * self.could_be_widened

    @property
    def verdict(self) -> str:
        """One on our kernels, and one on the user's result if there is one."""
        ours = self._verdicts()[status_of(self.examined, self.omissions, super().findings)]
        if not self.result or not self.elements:
            return ours
        if len(self.follows) == len(self.result) == 2:
            follows = "both rule sets, which agree on these inputs"
        elif self.follows:
            follows = f"{screen.listed(OWNERS[rules] for rules in self.follows)} rules"
        else:
            follows = "neither rule set"
        return f"Our kernels: {ours}\nYour result follows {follows}."


def check(
    settings: Settings,
    op: native.Op,
    given: Sequence[operands.Named],
    dtype: str | None,
    expect: str,
    keep_results: bool = False,
) -> ArraysReport:
    """Only `keep_results` fills the report's `ours` and `expected`, and takes memory for them."""
    rule_sets = beside(validated(expect))
    call, theirs = operands.as_call(op, given, dtype)
    form, between = call.form, Comparison(call.form, call.shape)
    numbers, kept = form.decode(np.zeros(0)).dtype, rule_sets if keep_results else []
    ours = {rules: np.empty(call.shape, numbers) for rules in kept}
    expected = {rules: np.empty(call.shape, numbers) for rules in kept}

    def watch(
        piece: Piece,
        inputs: Mapping[str, Array],
        results: Sequence[Array],
        wanted: Mapping[str, Array],
    ) -> None:
        between.add(wanted[CANN], wanted[TENSORFLOW], inputs)
        for rules, bits in zip(kept, results):
            ours[rules][piece], expected[rules][piece] = (
                form.decode(bits),
                form.decode(wanted[rules]),
            )

    with Reference(settings) as reference, contextlib.closing(OurKernels(settings)) as kernels:
        route = kernels.route.describe()
        answers = [Answer(rules, kernels.kernel(op.name, form, rules)) for rules in rule_sets]
        answers += [
            Answer(rules, bits, may_be_canns=True) for bits in theirs for rules in rule_sets
        ]
        judgements = judge(reference, call, answers, watch)
    of_ours, of_theirs = judgements[: len(rule_sets)], judgements[len(rule_sets) :]
    result = {judgement.rules: judgement.difference for judgement in of_theirs}
    is_suspect = bool(result.get(expect)) and dtype is None and operands.could_be_widened(given)
    report = ArraysReport(
        route, [], ours, expected, result, between.difference(), expect, is_suspect
    )
    for judgement in of_ours:
        report.add(call, judgement)
    return report


def check_arrays(
    settings: Settings, op_name: str, arrays: Sequence[object], dtype: str | None, expect: str
) -> ArraysReport:
    """As `samebits.check_arrays`."""
    op = native.op_named(op_name)
    given = list(map(operands.Named, (*op.inputs, "result"), map(np.asarray, arrays)))
    return check(settings, op, given, dtype, expect, keep_results=True)
