"""What site/sitecustomize.py calls inside the user's program."""

import os
from pathlib import Path
from types import ModuleType

from samebits.launcher import auditing, seeding, variables
from samebits.ops.enabling import enable
from samebits.runtime import counters, environment
from samebits.runtime.stopping import stopping_the_program


def after_import(module: ModuleType) -> None:
    if module.__name__ == "numpy.random":
        seeding.seed_numpy(module)
        return
    if module.__name__ != "tensorflow":
        auditing.note_an_adapter()
        return
    with stopping_the_program():
        enable(os.environ.get(environment.SEMANTICS_VARIABLE, "tensorflow"))
        auditing.attach()
    if environment.OUTCOME_VARIABLE in os.environ:
        seeding.seed_tensorflow(module)
        variables.keep_in(Path(os.environ[environment.OUTCOME_VARIABLE]))
    counters.table()[counters.TOOK_OVER] = 1
