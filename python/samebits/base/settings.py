"""All that a user can choose, and the one way in which it reaches the processes of a program.

A front door calls `read` with its flags or arguments, and hands the value down. What a process has
only one of, such as its cache or its run, asks `current`. No other module reads or writes a
SAMEBITS_ variable.
"""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any, Mapping, NamedTuple, Sequence

from samebits.base.errors import SamebitsError
from samebits.base.terms import OWN_RULES

PACKAGE = Path(__file__).absolute().parent.parent
# With this folder on PYTHONPATH, a Python process runs our hook.
HOOK_FOLDER = PACKAGE / "tools/run/site"


class Settings(NamedTuple):
    # The user's choices. docs/reference/commands.md describes each.
    backend: str = ""
    ops: Sequence[str] = ()  # as the user wrote them; native.chosen_ops() checks and completes them
    semantics: str = OWN_RULES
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
    audits: Sequence[str] = ()  # the folders of that run and those round it, if they are audited
    outcome_folder: str = ""  # that of the run which `samebits compare` has started
    npu_owner: Sequence[Any] = ()  # the number, rank and device of the process that has the NPU
    witnessed: str = ""  # the operator package and the device that have been proved to work
    node_log: str = ""  # the folder in whose log the adapter route says where nodes went

    def as_environment(self) -> dict[str, str]:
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
_current: Settings | None = None
_SWITCH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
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
OTHER_RELEASE = "Another release of samebits started this program. Use one release throughout."


def read(**flags: Any) -> Settings:
    """The settings in the environment, with each flag that is not None in place of its own."""
    global _current
    values = json.loads(os.environ.get(CHANNEL) or "{}")
    if values.keys() - set(Settings._fields):
        raise SamebitsError(OTHER_RELEASE)
    for name, variable in OWN_VARIABLES.items():
        if os.environ.get(variable):
            values[name] = _from_text(variable, os.environ[variable], getattr(_DEFAULT, name))
    _current = Settings(**values)
    return _current._replace(**{name: flag for name, flag in flags.items() if flag is not None})


def current() -> Settings:
    """What the last front door found in the environment, with all that was passed on since."""
    return _current or read()


def pass_on(**changes: Any) -> None:
    """Changes settings for all that this process starts from now on, and for our plugin."""
    global _current
    _current = read(**changes)
    os.environ.update(_current.as_environment())


def for_the_program(settings: Settings) -> dict[str, str]:
    """The environment in which a Python process runs under our hook, with these settings."""
    return {**os.environ, **settings.as_environment(), "PYTHONPATH": path_with_the_hook()}


def path_with_the_hook() -> str:
    return os.pathsep.join([str(HOOK_FOLDER), *_path_without_hooks(os.environ)])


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
    return [path for path in paths if not path.endswith("/samebits/tools/run/site")]


def _from_text(variable: str, text: str, default: object) -> object:
    if isinstance(default, bool):
        if text.lower() not in _SWITCH:
            raise SamebitsError(f"{variable} is {text!r}. Set it to 1 or 0.")
        return _SWITCH[text.lower()]
    return text if isinstance(default, str) else text.split(",")


def _as_text(value: bool | Sequence[str]) -> str:
    if isinstance(value, bool):
        return str(int(value))
    return value if isinstance(value, str) else ",".join(value)
