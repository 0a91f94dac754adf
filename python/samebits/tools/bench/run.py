"""Measures each case on the backend at hand, beside the model's prediction."""

from __future__ import annotations

import os
import statistics
from typing import Iterable

from tqdm import tqdm

from samebits import native, routes
from samebits.base.settings import Settings
from samebits.native import structs
from samebits.routes import direct
from samebits.routes.route import Route
from samebits.tf import installed
from samebits.tools.bench import measure, model
from samebits.tools.bench.results import BenchReport, Result
from samebits.tools.bench.suite import BenchCase

DEVICE_REPEATS = 21
_MODELLED = {"modelled": "950 (modelled)", "modelled_vendor": "vendor's (modelled)"}


def bench(settings: Settings, cases: list[BenchCase], modelled: bool) -> BenchReport:
    """A 950 always gets the modelled times too, since it can confirm or refute them."""
    route = routes.choose(settings)
    return _on_npu(route, cases) if route.uses_npu else _on_host(settings, cases, modelled)


def _modelled(case: BenchCase, conditions: model.Conditions) -> tuple[float, float | None]:
    """Ours and the vendor's. Tiling data is free: that end of its range suits us less."""
    vendors = model.predict_baseline(case, conditions)
    return model.predict(case, conditions).seconds, vendors.seconds if vendors else None


def _with_progress(cases: list[BenchCase]) -> Iterable[BenchCase]:
    return tqdm(cases, unit="case", disable=None, leave=False)


def _on_host(settings: Settings, cases: list[BenchCase], modelled: bool) -> BenchReport:
    measure.keep_freed_memory()
    route, tf = routes.started(settings), installed.tensorflow()
    results = []
    for case in _with_progress(cases):
        times = measure.on_host(case)
        predicted = _modelled(case, model.Conditions()) if modelled else (None, None)
        result = Result(case, times.ours, times.stock, times.copy, *predicted)
        results.append(result._replace(xla=times.xla))
    threads = tf.config.threading.get_intra_op_parallelism_threads() or len(os.sched_getaffinity(0))
    setting = (
        f"on the host with {native.sim_isa()}, TensorFlow {tf.__version__} and {threads} "
        f"threads, the median of {measure.ROUNDS} interleaved rounds; "
        "the copy is of the output's size, and XLA's time includes the call of a tf.function"
    )
    names = {"ours": "ours", "theirs": "TensorFlow", "xla": "XLA", "limit": "copy"}
    if not modelled:
        return BenchReport(route.info, setting, None, names, results)
    state = "ours and the vendor's design on a 64-core 950PR, with the inputs not in L2"
    return BenchReport(route.info, setting, state, {**names, **_MODELLED}, results)


def _on_device(case: BenchCase, cache_hints: bool | None) -> float:
    call = case.op, case.dtype, case.semantics, case.x, case.y
    return statistics.median(direct.time_on_device(*call, DEVICE_REPEATS, cache_hints))


def _on_npu(route: Route, cases: list[BenchCase]) -> BenchReport:
    # CANN's kernels are timed first, in a child process, because GE wants the device to itself.
    theirs = (
        measure.of_cann(route.settings, cases) if route.has_built_in_ops else [None] * len(cases)
    )
    chip = direct.chip()
    kind = "950DT" if "950DT" in chip.soc_name else "950PR"
    part = structs.Chip(chip.ub_bytes, chip.l2_bytes, chip.vector_cores)
    results = []
    for case, their_time in zip(_with_progress(cases), theirs):
        ours, *by_hints = (_on_device(case, hints) for hints in (None, True, False))
        conditions = model.Conditions(kind, inputs_in_l2=True, part=part)
        limit = model.predict(case, conditions).memory_limit_seconds
        times = ours, their_time, limit
        results.append(Result(case, *times, *_modelled(case, conditions), *by_hints))
    setting = (
        f"ours between device events, the median of {DEVICE_REPEATS} launches; "
        "CANN's as a link of a chain through the adapter, which may hide its launch"
    )
    state = f"a {kind} of {chip.vector_cores} cores with its inputs in L2, as far as they fit"
    names = {"ours": "ours", "theirs": "CANN", "limit": "limit (modelled)", **_MODELLED}
    names.update(hinted="with hints", unhinted="without hints")
    return BenchReport(chip.route(), setting, state, names, results)
