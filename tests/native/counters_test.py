"""Counters that processes share."""

import multiprocessing

from samebits.native import counters, table
from samebits.native.run_folder import RunFolder


def test_no_count_is_lost_when_nested_runs_add_theirs_at_once(tmp_path):
    outer, inner = RunFolder.create(tmp_path).counts, counters.Counters(table.mapped(None))
    inner.add("MulNoNan", counters.TAKEOVERS)

    def work():
        for _ in range(20000):
            outer.add_all(inner)

    workers = [multiprocessing.get_context("fork").Process(target=work) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert outer.read(counters.TAKEOVERS)["MulNoNan"] == 80000
