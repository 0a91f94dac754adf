"""The environment variables that carry the takeover into a process, or keep it out."""

from __future__ import annotations

import os

from samebits.runtime import run_folder

# The rules of TensorFlow's own ops. The launcher's hook and the package's parser plugin read it.
SEMANTICS_VARIABLE = "SAMEBITS_SEMANTICS"
# Tells launcher/site/sitecustomize.py to stay out.
NO_HOOK_VARIABLE = "SAMEBITS_NO_HOOK"
# Names the process that uses the NPU through an adapter, so that its children leave it alone.
OWNER_VARIABLE = "SAMEBITS_NPU_OWNER"
# Under `samebits compare`: the folder in which the program's processes leave their variables.
OUTCOME_VARIABLE = "SAMEBITS_OUTCOME"


def clean() -> dict[str, str]:
    """For a child that must keep TensorFlow's own kernels, even under `samebits run`."""
    dropped = (run_folder.VARIABLE, SEMANTICS_VARIABLE, OWNER_VARIABLE, OUTCOME_VARIABLE)
    kept = {name: value for name, value in os.environ.items() if name not in dropped}
    # Absolute, because the child may work in another folder.
    paths = map(os.path.abspath, filter(None, kept.get("PYTHONPATH", "").split(os.pathsep)))
    return {**kept, "PYTHONPATH": os.pathsep.join(paths), NO_HOOK_VARIABLE: "1"}
