"""`samebits bench`: speed on the backend at hand, beside the model's prediction."""

from __future__ import annotations

import os
import statistics
from typing import Iterable

from tqdm import tqdm

from samebits import adapters, direct, glue, native, route
from samebits.bench import built_in, measure, model
from samebits.bench.report import BenchReport, Result
from samebits.bench.suite import Case

DEVICE_REPEATS = 21


def bench(cases: list[Case]) -> BenchReport:
    return _on_host(cases) if route.choose().name == "simulator" else _on_npu(cases)


def _with_progress(cases: list[Case]) -> Iterable[Case]:
    return tqdm(cases, unit="case", disable=None, leave=False)


def _on_host(cases: list[Case]) -> BenchReport:
    loaded = glue.load()
    results = []
    for case in _with_progress(cases):
        times = measure.on_host(case)
        results.append(
            Result(
                case,
                times.ours,
                times.tensorflow,
                times.copy,
                model.predict(case, model.Conditions()).seconds,
            )
        )
    threads = loaded.tf.config.threading.get_intra_op_parallelism_threads() or len(
        os.sched_getaffinity(0)
    )
    setting = (
        f"on the host with {native.sim_isa()}, TensorFlow {loaded.tf.__version__} and {threads} "
        f"threads, the median of {measure.ROUNDS} interleaved rounds; "
        "the copy is of the output's size"
    )
    return BenchReport(loaded.route, setting, "a 64-core 950PR with its inputs not in L2", results)


def _on_npu(cases: list[Case]) -> BenchReport:
    # First, and in a child, because the graph engine wants the device to itself.
    theirs = built_in.times(cases) if adapters.installed() else [None] * len(cases)
    chip = direct.chip()
    kind = "950DT" if "950DT" in chip.soc_name else "950PR"
    part = native.Chip(chip.ub_bytes, chip.l2_bytes, chip.vector_cores)
    results = []
    for case, their_time in zip(_with_progress(cases), theirs):
        ours = direct.time_on_device(
            case.op, case.dtype, case.semantics, case.x, case.y, DEVICE_REPEATS
        )
        expected = model.predict(case, model.Conditions(kind, inputs_in_l2=True, part=part))
        results.append(
            Result(
                case,
                statistics.median(ours),
                their_time,
                expected.memory_limit_seconds,
                expected.seconds,
            )
        )
    setting = (
        f"ours between device events, the median of {DEVICE_REPEATS} launches; "
        "CANN's as a link of a chain through the adapter, which may hide its launch"
    )
    state = f"a {kind} of {chip.vector_cores} cores with its inputs in L2, as far as they fit"
    return BenchReport(chip.route(), setting, state, results)
