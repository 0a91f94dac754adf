"""What an audit found, as data."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from samebits import native
from samebits.base.report import Omission
from samebits.base.terms import CAUSES, OWNERS, RULE_SETS, TENSORFLOW
from samebits.tools.audit.parts import GRAVE, Finding, Hit, Node, ReachedNan, WatchedOp

PORTED_REASON = "the program imports an adapter, which can send its graphs to CANN unseen"


@dataclass(repr=False)
class Findings:
    route: str
    ops: list[str]
    nodes: list[Node]  # gravest first
    failed_calls: int
    not_examined: list[Omission] = field(default_factory=list)
    accept: list[str] = field(default_factory=list)  # globs over the names of nodes
    other_ops: list[str] = field(default_factory=list)  # the neighbours in the graphs that ran
    rules: list[str] = field(default_factory=list)  # those under which the program's calls ran
    not_chosen: list[str] = field(default_factory=list)  # ops there too, that --ops would bring in
    caveats: list[str] = field(default_factory=list)  # what the cann rules cannot know of `ops`
    other_nodes: int = 0  # in the graphs that ran, of all ops but `ops`
    watched_ops: list[WatchedOp] | None = None  # None without --other-ops
    has_float32_convolutions: bool = False
    has_float32_matmuls: bool = False
    checks_for_overflow: bool = False  # whether those graphs hold IsFinite, as loss scaling does
    # The nodes of `ops` in those graphs that TensorFlow simplified away or did not need.
    never_ran: list[Omission] = field(default_factory=list)
    xla_was_off: bool = False  # whether samebits switched it off for any node
    nans: list[ReachedNan] = field(default_factory=list)  # the earliest first
    has_non_finite_updates: bool = False  # whether a variable may have taken an overflow
    fail_on: str = "training"  # the level of the gate that the text is for
    tensorflow: str | None = None  # the version that ran

    @property
    def calls(self) -> int:
        return sum(node.calls for node in self.nodes)

    @property
    def omissions(self) -> list[Omission]:
        failed = Omission.because(f"{self.failed_calls:,} of the calls failed")
        is_unlisted = self.failed_calls and failed not in self.not_examined
        return [failed, *self.not_examined] if is_unlisted else self.not_examined

    @property
    def elements(self) -> int:
        return sum(node.elements for node in self.nodes)

    @property
    def causes(self) -> dict[str, int]:
        """How many elements would differ, for each cause that occurred."""
        return {
            cause: sum(found.elements for _, found in self.with_cause(cause))
            for cause in CAUSES
            if self.with_cause(cause)
        }

    @property
    def changes_training(self) -> bool:
        """Whether anything would differ but signs of zero, numbers too small to be normal and
        overflows that no variable took."""
        return any(cause in GRAVE for cause in self.without_overflows().causes) or not all(
            hit.is_tiny for hit in self.hits
        )

    @property
    def baselines(self) -> list[str]:
        """The rule sets that CANN's was held against. They differ only in the gates."""
        gates = [node for node in self.nodes if node.op in native.gates()]
        used = {node.baseline for node in gates or self.nodes} or {TENSORFLOW}
        return [rules for rules in RULE_SETS if rules in used]

    @property
    def baseline_owners(self) -> str:
        return " and ".join(OWNERS[rules] for rules in self.baselines)

    @property
    def hits(self) -> list[Hit]:
        return [hit for watched in self.watched_ops or () for hit in watched.hits]

    def is_harmless_overflow(self, found: Finding) -> bool:
        """Loss scaling skips such a step, under either set of rules."""
        return found.overflowed_calls >= found.calls > 0 and not self.has_non_finite_updates

    def without_overflows(self) -> Findings:
        """Those that are harmless."""
        nodes = [
            replace(node, findings=[f for f in node.findings if not self.is_harmless_overflow(f)])
            for node in self.nodes
        ]
        return replace(self, nodes=nodes)

    def with_cause(self, cause: str) -> list[tuple[Node, Finding]]:
        """The earliest first, since that is where a NaN began to spread."""
        pairs = [(n, found) for n in self.nodes for found in n.findings if found.cause == cause]
        return sorted(pairs, key=_time_of)

    def earliest(self) -> tuple[Node, Finding] | None:
        """The first grave difference in time, or else the first of the gravest cause."""
        pairs = [pair for cause in GRAVE for pair in self.with_cause(cause)]
        lesser = (pair for cause in CAUSES for pair in self.with_cause(cause))
        return min(pairs, key=_time_of) if pairs else next(lesser, None)


def _time_of(pair: tuple[Node, Finding]) -> int:
    return pair[1].first.order if pair[1].first else 0
