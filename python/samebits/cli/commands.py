"""The `samebits` command. Each tool is imported when it is asked for, so that all start quickly."""

from __future__ import annotations

import json
import os
import signal
import sys
import traceback
from argparse import Namespace
from pathlib import Path
from typing import Sequence

from samebits import __version__, native
from samebits.base import screen
from samebits.base.errors import SamebitsError
from samebits.base.report import CANNOT_TELL, Report
from samebits.base.settings import Settings
from samebits.base.settings import read as read_settings
from samebits.base.terms import TENSORFLOW
from samebits.cli import flags


def main(arguments: Sequence[str] | None = None) -> int:
    options = flags.parse(list(sys.argv[1:] if arguments is None else arguments))
    # Only our own commands are quietened: a user's program keeps its logging as it is.
    if "program" not in options:
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    try:
        return _COMMANDS[options.command](_settings_from(options), options)
    except (SamebitsError, OSError, MemoryError) as error:
        print(
            f"samebits: {screen.printable_lines(str(error) or 'Out of memory.')}", file=sys.stderr
        )
        return CANNOT_TELL
    except KeyboardInterrupt:
        return 130
    except Exception:
        # An uncaught exception would exit with 1, which here means that the bits differ.
        traceback.print_exc()
        return CANNOT_TELL


def _settings_from(options: Namespace) -> Settings:
    """What the command line leaves out stays as the environment has it."""
    given = {name: value for name, value in vars(options).items() if name in Settings._fields}
    if given.get("ops") is not None:
        given["ops"] = native.ops_named(given["ops"])
    # A program's rules come from the flag alone: the variable is for the package by itself.
    kept = {name: value for name, value in given.items() if value or name == "semantics"}
    return read_settings(**kept)


def _show(report: Report, options: Namespace) -> None:
    full = getattr(options, "full", False)
    print(json.dumps(report.as_dict()) if options.json else report.text(full), flush=True)


def _scan(settings: Settings, options: Namespace) -> int:
    from samebits.tools.scan import nodes

    _show(nodes.scan(settings, Path(options.model), options.load), options)
    return 0


def _run(settings: Settings, options: Namespace) -> int:
    from samebits.tools.run import launcher, program

    program.refuse_what_would_run_nothing(options.program, ["samebits", "run", *options.ours])
    if any(
        (settings.audit_json, settings.fail_on, settings.accept, settings.full, settings.other_ops)
    ):
        settings = settings._replace(audit=True)
    launcher.run(settings, options.program)


def _compare(settings: Settings, options: Namespace) -> int:
    from samebits.tools.compare import runs

    for number in (signal.SIGTERM, signal.SIGHUP):  # so that the run ends, and its files go
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda number, frame: sys.exit(128 + number))
    report = runs.compare(settings, options.program, options.repeat_anyway)
    _show(report, options)
    return report.status


def _check(settings: Settings, options: Namespace) -> int:
    report = _checked(settings, options)
    _show(report, options)
    return report.status


def _checked(settings: Settings, options: Namespace) -> Report:
    """Tells the forms of the command apart by what it was given."""
    from samebits.tools.check import arrays, dumps, folders, operands, recordings, suite

    paths, expect = list(map(Path, options.what)), options.expect or TENSORFLOW
    of_a_result = options.result or options.dtype or options.expect
    if paths and options.exhaustive:
        raise SamebitsError("--exhaustive is for the built-in cases. Leave it out, or the files.")
    has_dumps = len(paths) == 1 and not options.built_in and folders.has_dumps(paths[0])
    if paths and options.only is not None and not has_dumps:
        raise SamebitsError("--ops is for the built-in cases and for dumps. Leave it out.")
    if options.built_in:
        if paths[1:] or options.exhaustive or of_a_result:
            raise SamebitsError(
                "--built-in takes only a recording: samebits check --built-in [DIR]"
            )
        if paths:
            return suite.check_built_in(settings, *recordings.calls(paths[0]))
        return suite.check_built_in(settings, suite.standard_calls(options.only), [])
    if paths[1:]:
        usage = "Use `samebits check OP X.npy Y.npy` or `samebits check OP XY.npz`."
        op = native.op_named(options.what[0], usage)
        given = operands.read_files(op, paths[1:], options.result)
        if options.expect and not given[2:]:
            raise SamebitsError("--expect is for a result from elsewhere. Name it with --result.")
        return arrays.check(settings, op, given, options.dtype, expect)
    if has_dumps and not options.result:
        return dumps.check(settings, paths[0], expect, options.dtype, options.only)
    if of_a_result:
        raise SamebitsError(
            "--result, --dtype and --expect need inputs: samebits check OP X.npy Y.npy. The last "
            "two also take CANN's dumps, which are named TYPE.NODE.TASK.STREAM.TIME."
        )
    if paths:
        return recordings.replay(settings, paths[0])
    return suite.check(settings, options.exhaustive, options.only)


def _package(settings: Settings, options: Namespace) -> int:
    from samebits.tools import package

    make = package.write_source if options.source_only else package.build
    make(settings, options.folder.absolute())
    return 0


def _bench(settings: Settings, options: Namespace) -> int:
    from samebits.tools.bench import results, run, suite

    figure = results.new_figure(options.plot) if options.plot else None
    workload = suite.workload_of(options.run) if options.run else None
    op = None if options.op is None else native.op_named(options.op).name
    if workload is not None:
        if options.shapes or options.group:
            raise SamebitsError("A run has its own shapes. Leave --shapes and --group out.")
        calls = workload.calls
        cases = sorted(calls, key=lambda case: -case.moved_bytes * calls[case])
    elif options.shapes is None:
        cases = suite.of_group(options.group, options.max_mib)
    elif len(options.shapes) > 2:
        raise SamebitsError("--shapes takes one shape or two.")
    else:
        cases = suite.of_shapes(options.shapes[0], options.shapes[-1], op)
    cases = [
        case for case in cases if op in (None, case.op) and options.dtype in (None, case.dtype)
    ]
    if not cases:
        raise SamebitsError("No case has that op, type, group and size. Leave an option out.")
    cases = [case._replace(semantics=settings.semantics) for case in cases]
    report = run.bench(settings, cases, modelled=options.modelled or options.json)
    report.workload = workload
    _show(report, options)
    if figure is not None:
        results.draw(figure, report)
        figure.savefig(options.plot)
    return 0


def _doctor(settings: Settings, options: Namespace) -> int:
    from samebits.tools import doctor

    return 0 if doctor.print_report(settings, __version__) else 1


_COMMANDS = {
    "scan": _scan,
    "run": _run,
    "compare": _compare,
    "check": _check,
    "package": _package,
    "bench": _bench,
    "doctor": _doctor,
}
