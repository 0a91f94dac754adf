"""What a check of a user's own arrays found."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from samebits.bits.causes import SIGN_OF_ZERO
from samebits.bits.compare import Difference
from samebits.bits.formats import Array
from samebits.parity.operands import WIDENED_HINT
from samebits.parity.report import CheckReport
from samebits.runtime.semantics import OWNERS, RULE_SETS


@dataclass(repr=False)
class ArraysReport(CheckReport):
    """`ok` if our kernels match, and the user's result, if there is one, follows `expect`."""

    # By rule set, the numbers from our kernel and from its reference. 16-bit floats are widened.
    ours: dict[str, Array]
    expected: dict[str, Array]
    # By rule set, how the user's result differs from it. Empty if there is no result.
    result: dict[str, Difference | None]
    between_rule_sets: Difference | None
    expect: str = RULE_SETS[0]
    could_be_widened: bool = False  # only looked into if the result is not as expected

    @property
    def follows(self) -> list[str]:
        """The rule sets whose bits the user's result has."""
        return [rules for rules, difference in self.result.items() if difference is None]

    @property
    def ok(self) -> bool:
        return super().ok and self.result.get(self.expect) is None

    def as_dict(self) -> dict[str, Any]:
        between = self.between_rule_sets
        mismatches = {rules: found.elements if found else 0 for rules, found in self.result.items()}
        return {
            **super().as_dict(),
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

    def _details(self) -> list[str]:
        details = super()._details()
        for rules, difference in self.result.items():
            if difference is not None:
                details.append(f"Your result against {OWNERS[rules]} rules: {difference.message}")
        if not self.result:
            between = self.between_rule_sets
            found = between.message if between else "no element differs."
            details.append(f"CANN's rules against TensorFlow's: {found}")
        return details + [WIDENED_HINT] * self.could_be_widened

    def _verdict(self) -> str:
        ours = CheckReport(self.route, self.rows)._verdict()
        if not self.result or not self.elements:
            return ours
        if len(self.follows) == len(RULE_SETS):
            follows = "both rule sets, which agree on these inputs"
        elif self.follows:
            follows = f"{OWNERS[self.follows[0]]} rules"
        else:
            follows = "neither rule set"
        return f"Our kernels: {ours}\nYour result follows {follows}."
