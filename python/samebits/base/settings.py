"""All that a user can choose, and the one way in which it reaches the processes of a program.

A front door calls `read` with its flags or arguments, and hands the value down. No other module
reads or writes a SAMEBITS_ variable.
"""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any, Mapping, NamedTuple, Sequence

from samebits.base.terms import TENSORFLOW

PACKAGE = Path(__file__).absolute().parent.parent
# With this folder on PYTHONPATH, a Python process runs our hook.
HOOK_FOLDER = PACKAGE / "tools/run/site"


class Settings(NamedTuple):
    # The user's choices. docs/reference/commands.md describes each.
    backend: str = ""
    ops: Sequence[str] = ()  # as the user wrote them; native.chosen_ops() checks and completes them
    semantics: str = TENSORFLOW
    follow_precision: bool = False
    ported: bool = False
    sim_isa: str = ""
    cache: str = ""

    # The flags that only the launcher of `samebits run` acts on. The paths are absolute.
    audit: bool = False
    audit_json: str = ""
    fail_on: str = ""
    accept: Sequence[str] = ()
    full: bool = False
    other_ops: bool = False
    record: str = ""
    record_limit: float = 64  # in megabytes

    # What samebits itself tells the processes of a program.
    run_folder: str = ""  # where they count launches and leave messages
    launcher_package: str = ""  # the installation of samebits that made that folder
    audits: Sequence[Any] = ()  # of that run and those round it, each with its table and its flags
    outcome_folder: str = ""  # where they leave their variables for `samebits compare`
    npu_owner: Sequence[Any] = ()  # the number, rank and device of the process that has the NPU
    witnessed: str = ""  # the operator package and the device that have been proved to work
    node_log: str = ""

    def variables(self) -> dict[str, str]:
        """What to add to this process's environment so that `read` returns these settings."""
        changed = {
            name: value
            for name, value in self._asdict().items()
            if value != getattr(_DEFAULT, name)
        }
        variables = {
            variable: _as_text(getattr(self, name))
            for name, variable in OWN_VARIABLES.items()
            if name in changed or variable in os.environ
        }
        others = {
            name: value
            for name, value in changed.items()
            if name not in OWN_VARIABLES and name not in _ONLY_FOR_THE_LAUNCHER
        }
        if others or CHANNEL in os.environ:
            variables[CHANNEL] = json.dumps(others)
        return variables


_DEFAULT = Settings()
_ONLY_FOR_THE_LAUNCHER = (
    "audit",
    "audit_json",
    "fail_on",
    "accept",
    "full",
    "other_ops",
    "record",
    "record_limit",
)
OWN_VARIABLES = {
    # Users set these.
    "backend": "SAMEBITS_BACKEND",
    "ops": "SAMEBITS_OPS",
    "semantics": "SAMEBITS_SEMANTICS",
    "follow_precision": "SAMEBITS_FOLLOW_PRECISION",
    "ported": "SAMEBITS_PORTED",
    "sim_isa": "SAMEBITS_SIM_ISA",
    "cache": "SAMEBITS_CACHE",
    # Our plugin reads this. CANN loads it, so we have no other way to tell it anything.
    "node_log": "SAMEBITS_NODE_LOG",
}
# Every other setting travels in this one variable, as JSON.
CHANNEL = "SAMEBITS_SETTINGS"


def read(**flags: Any) -> Settings:
    """The settings in the environment, with each flag that is not None in place of its own."""
    inherited = json.loads(os.environ.get(CHANNEL) or "{}")
    # A launcher of another release may have added settings that this one lacks.
    values = {name: value for name, value in inherited.items() if name in Settings._fields}
    for name, variable in OWN_VARIABLES.items():
        if os.environ.get(variable):
            values[name] = _from_text(os.environ[variable], getattr(_DEFAULT, name))
    values.update((name, value) for name, value in flags.items() if value is not None)
    return Settings(**values)


def pass_on(**changes: Any) -> None:
    """Changes settings for all that this process starts from now on, and for our plugin."""
    os.environ.update(read(**changes).variables())


def for_the_program(settings: Settings) -> dict[str, str]:
    """The environment in which a Python process runs under our hook, with these settings."""
    path = os.pathsep.join([str(HOOK_FOLDER), *_path_without_hooks(os.environ)])
    return {**os.environ, **settings.variables(), "PYTHONPATH": path}


def for_a_clean_child() -> dict[str, str]:
    """The environment in which a Python process keeps TensorFlow's own kernels."""
    dropped = (CHANNEL, OWN_VARIABLES["semantics"])
    kept = {name: value for name, value in os.environ.items() if name not in dropped}
    # Absolute, because the child may work in another folder.
    paths = [os.path.abspath(path) for path in _path_without_hooks(kept) if path]
    return {**kept, "PYTHONPATH": os.pathsep.join(paths)}


def _path_without_hooks(environment: Mapping[str, str]) -> list[str]:
    """Those of other installations go too, because only one samebits may hook a process."""
    paths = environment["PYTHONPATH"].split(os.pathsep) if environment.get("PYTHONPATH") else []
    return [path for path in paths if not re.search("/samebits/(tools/run|launch.*)/site$", path)]


def _from_text(text: str, default: object) -> object:
    if isinstance(default, bool):
        return text != "0"
    return text if isinstance(default, str) else text.split(",")


def _as_text(value: bool | Sequence[str]) -> str:
    if isinstance(value, bool):
        return str(int(value))
    return value if isinstance(value, str) else ",".join(value)
