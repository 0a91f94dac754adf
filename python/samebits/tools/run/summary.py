"""What the launcher says of a run that has ended."""

from __future__ import annotations

from samebits import native, ops
from samebits.base.report import CANNOT_TELL
from samebits.base.settings import Settings
from samebits.base.terms import CANN, TENSORFLOW
from samebits.native import counters
from samebits.native.run_folder import RunFolder
from samebits.routes.route import Route, RouteInfo
from samebits.tf import xla
from samebits.tools.audit import reading
from samebits.tools.audit.json_file import JsonFile


def what_ran(settings: Settings, route: Route, info: RouteInfo, folder: RunFolder) -> list[str]:
    counts = folder.counts
    # The rules that ran may not be those of the flag: the program can call enable(), or pass
    # `semantics` to our ops.
    rules = route.rules_that_ran(counts)
    totals, *remarks = route.exit_report(counts)
    compiled = counts.read(counters.COMPILED_BY_XLA)
    if not settings.audit:  # An audit's report has this already.
        remarks += [f"warning: {xla.warning(op)}" for op in compiled if compiled[op]]
        remarks += [xla.SWITCHED_OFF] * counts.was_xla_switched_off()
    if not folder.log.is_whole:
        remarks = ["warning: something filled or deleted this run's folder. Counts may be too low."]
    elif not any(counts.read(counters.TAKEOVERS).values()):
        remarks = [
            "no kernel was launched: samebits never took over a TensorFlow in this program. "
            "Check that it imports TensorFlow."
        ]
    if CANN in rules and not settings.audit:  # An audit's report has this already.
        remarks += ops.caveats(counts.taken_over(native.chosen_ops(settings)))
    return [
        f"{info}, {' and '.join(rules or [settings.semantics or TENSORFLOW])} rules",
        totals,
        *remarks,
    ]


def of_the_audit(
    settings: Settings, folder: RunFolder, json_file: JsonFile | None
) -> tuple[list[str], int]:
    """The lines of its report, and the gate's status."""
    report = reading.audit_of(folder, settings.accept)
    report.fail_on = settings.fail_on or report.fail_on
    lines = report.text(settings.full).split("\n")
    gate = report.exit_status(settings.fail_on) if settings.fail_on else 0
    try:
        if json_file is not None:
            json_file.write(report.as_dict())
    except OSError as error:
        lines.insert(0, f"warning: cannot write {settings.audit_json}: {error.strerror}")
        gate = gate or (CANNOT_TELL if settings.fail_on else 0)
    return lines, gate
