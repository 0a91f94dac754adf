"""Proves that the graph engine runs this build's kernels, which no right result can.

CANN's kernel answers without a word if our package fails to load, and TensorFlow's CPU if the
adapter does. A marked node makes our kernel write its build's signature instead of a result.

The witnesses run in a child process: the first graph of a process fixes GE's options, and those
must be the program's.
"""

from __future__ import annotations

import contextlib
import tempfile
from pathlib import Path
from typing import Any, Callable, Sequence

from samebits import native
from samebits.base import child, events, messages
from samebits.base.errors import SamebitsError
from samebits.base.settings import Settings, pass_on
from samebits.base.terms import RULE_SETS
from samebits.native import cann
from samebits.routes.adapter import project
from samebits.routes.adapter.node_log import NodeLog, Placement
from samebits.routes.runners import Runner
from samebits.tf import adapters, installed

_MARK = "_samebits_witness"  # as in kernels/cann/parsing.h
# The child must not see these variables, or it would join the other ranks of a distributed job.
_CLUSTER_VARIABLES = ["RANK_TABLE_FILE", "RANK_SIZE", "RANK_ID", "HELP_CLUSTER", "TF_CONFIG"]
_CLUSTER_VARIABLES += ["CM_CHIEF_IP", "CM_WORKER_SIZE"]
_SEE_DOCS = "docs/how-to/when-a-step-fails.md says what to send us."


def require(
    settings: Settings,
    adapter: adapters.Adapter,
    package: Path,
    start: Callable[[Settings], Runner],
    device: str,
    is_the_programs_choice: bool,
) -> None:
    """Raises SamebitsError, with the cause, unless every chosen op answers under each rule set.

    The child calls `start`. Unless the program has chosen the device, the child takes it from the
    environment, as the program will.
    """
    messages.say(f"checking that our kernels run on device {device}")
    environment: dict[str, str | None] = dict.fromkeys(_CLUSTER_VARIABLES)
    if is_the_programs_choice:
        environment["ASCEND_DEVICE_ID"] = device
    with tempfile.TemporaryDirectory(prefix="samebits-witness-") as scratch:
        events.Log.create(Path(scratch))
        answers = child.ask(
            f"A first graph through {adapter.name} on device {device}",
            _answers,
            start,
            settings._replace(run_folder="", npu_owner=(), node_log=scratch),
            fix="Run `samebits doctor`, or set SAMEBITS_BACKEND=sim to go without the NPU. "
            f"{_SEE_DOCS}",
            environment=environment,
            cwd=scratch,  # GE leaves files where it runs.
        )
        placement = NodeLog(scratch).placement()
    signature = project.generate(settings).signature
    for op, semantics, words in answers:
        cause = _cause(op, semantics, words, signature, placement, adapter, package)
        if cause is not None:
            raise SamebitsError(
                f"samebits tries a test node, the witness, before your program runs. The witness "
                f"for {op} under the {semantics} rules failed: {cause} {_SEE_DOCS}"
            )


def _answers(
    start: Callable[[Settings], Runner], settings: Settings
) -> list[tuple[str, str, list[int]]]:
    """In the child: the op, the rule set and the words that came back, for each witness."""
    try:
        with contextlib.closing(start(settings)) as runner:
            return _ask_all(runner, native.chosen_ops(settings))
    except Exception:
        name = ""
        with contextlib.suppress(SamebitsError, AttributeError):
            name = cann.soc_name()
        if not name or name.startswith("Ascend950"):
            raise
    # On any other chip the graph engine says only that it found no kernel.
    raise SamebitsError(
        f"This chip is an {name}, and samebits has kernels only for the Ascend 950PR and 950DT."
    )


def _ask_all(runner: Runner, ops: list[str]) -> list[tuple[str, str, list[int]]]:
    import numpy as np  # Here, because `import samebits` loads no NumPy.

    def marked_nodes(x: Any, y: Any) -> list[Any]:
        with adapters.marking(_MARK):
            return [installed.stock_op(native.ops()[op], x, y) for op in ops]

    # No real kernel turns zeros into anything like our signature, so the answer cannot be mistaken.
    zeros = np.zeros(8, np.float32)
    found = []
    for semantics in RULE_SETS:
        pass_on(semantics=semantics)
        answers = runner.prepare(marked_nodes, "float32", 2 * [zeros.shape])(zeros, zeros)
        found += [(op, semantics, one.view(np.uint32).tolist()) for op, one in zip(ops, answers)]
    return found


def _cause(
    op: str,
    semantics: str,
    words: Sequence[int],
    signature: int,
    placement: Placement,
    adapter: adapters.Adapter,
    package: Path,
) -> str | None:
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
