"""Proves that the graph engine runs this build's kernels, which no right result can.

CANN's kernel answers without a word if our package fails to load, and TensorFlow's CPU if the
adapter does. A marked node makes our kernel write its build's signature instead of a result.

The witnesses run in a child process: the first graph of a process fixes GE's options, and those
must be the program's.
"""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Callable, Sequence

from samebits import notices
from samebits.errors import SamebitsError
from samebits.routes.adapter import installation, node_log, project
from samebits.runtime import child
from samebits.runtime.runner import Runner
from samebits.runtime.semantics import RULE_SETS

# Names the package and device that have passed, so that the program's children need not ask again.
_PASSED_VARIABLE = "SAMEBITS_WITNESSED"
# With these, the child would join the job's other ranks.
_CLUSTER_VARIABLES = ["RANK_TABLE_FILE", "RANK_SIZE", "RANK_ID", "HELP_CLUSTER", "TF_CONFIG"]
_CLUSTER_VARIABLES += ["CM_CHIEF_IP", "CM_WORKER_SIZE"]
_SEE_DOCS = "docs/ascend950.md says what to send us."


def require(
    adapter: installation.Adapter,
    package: Path,
    start: Callable[[], Runner],
    chosen_device: int | None,
    default_device: str,
) -> None:
    """Raises SamebitsError, with the cause, unless every chosen op answers under both rule sets.

    The child calls `start`. It runs on the device that the program has chosen, or else on the one
    that the environment names, as the program will.
    """
    from samebits.routes.adapter import witness_child  # and with it NumPy

    device = default_device if chosen_device is None else str(chosen_device)
    passed = f"{package} {device}"
    if os.environ.get(_PASSED_VARIABLE) == passed:
        return
    notices.say(f"checking who answers on device {device}")
    with tempfile.TemporaryDirectory(prefix="samebits-witness-") as scratch:
        log = Path(scratch) / node_log.FILE_NAME
        log.touch()
        variables: dict[str, str | None] = dict.fromkeys(_CLUSTER_VARIABLES)
        variables[node_log.VARIABLE] = str(log)
        if chosen_device is not None:
            variables["ASCEND_DEVICE_ID"] = device
        answers = child.ask(
            f"A first graph through {adapter.name} on device {device}",
            witness_child.answers,
            start,
            fix="Run `samebits doctor`, or set SAMEBITS_BACKEND=sim to go without the NPU. "
            f"{_SEE_DOCS}",
            variables=variables,
            cwd=scratch,  # GE leaves files where it runs.
        )
        placement = node_log.read(log)
        for op, semantics, words in answers:
            cause = _cause(op, semantics, words, placement, adapter, package)
            if cause is not None:
                raise SamebitsError(
                    f"The witness for {op} under the {semantics} rules failed: {cause} {_SEE_DOCS}"
                )
    os.environ[_PASSED_VARIABLE] = passed


def _cause(
    op: str,
    semantics: str,
    words: Sequence[int],
    placement: node_log.Placement,
    adapter: installation.Adapter,
    package: Path,
) -> str | None:
    signature = project.generate().signature
    expected = signature + RULE_SETS.index(semantics)
    if set(words) == {expected}:
        return None
    if placement.host.get(op):
        return (
            f"TensorFlow's CPU answered, because {adapter.name} left the node on the host. Check "
            "that CANN's set_env.sh was sourced, and that the adapter is the one for this CANN."
        )
    if len(set(words)) == 1 and project.is_signature(words[0]):
        if words[0] - signature in range(len(RULE_SETS)):
            return (
                f"our kernel answered under the {RULE_SETS[words[0] - signature]} rules. Turn off "
                "any cache of compiled graphs."
            )
        return (
            f"a stale build of our kernel answered ({words[0]:#x}, not {expected:#x}). Remove "
            "older samebits packages from $ASCEND_OPP_PATH/vendors, and CANN's kernel cache "
            "($ASCEND_CACHE_PATH or ~/atc_data)."
        )
    if not placement.ours.get(op):
        if any(placement.ours.values()):
            return (
                f"our package took other ops, but another mapping of {op} won. Look for one in "
                "$ASCEND_OPP_PATH/vendors, or leave the op out of --ops."
            )
        return (
            "CANN's own kernel answered, because the graph engine did not load our package from "
            f"{package}. CANN's log in ~/ascend/log says why: look for libcust_tf_parsers.so and "
            "version.info."
        )
    return (
        "our package took the node, but the answer was "
        f"{' '.join(f'{word:#x}' for word in words)}, not {expected:#x}."
    )
