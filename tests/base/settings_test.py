"""Settings come from flags and the environment, and reach a program's processes unchanged."""

import json
import os

import pytest

from samebits import SamebitsError
from samebits.base import settings
from samebits.base.settings import Settings


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    plain = {name: value for name, value in os.environ.items() if "SAMEBITS" not in name}
    monkeypatch.setattr(os, "environ", plain)
    return plain


def test_a_flag_wins_over_its_variable(environment):
    environment.update(SAMEBITS_OPS="all", SAMEBITS_PORTED="1", SAMEBITS_FOLLOW_PRECISION="0")
    assert settings.read(ops=None) == Settings(ops=["all"], ported=True)
    assert settings.read(ops=["ReluGrad"]).ops == ["ReluGrad"]


def test_a_program_gets_all_but_the_launchers_own_flags(environment):
    inherited = Settings("sim", ["A", "B"], "cann", True, run_folder="/a b", audits=["c"])
    environment.update(settings.for_the_program(inherited._replace(audit_json="x", fail_on="any")))
    assert settings.read() == inherited
    assert environment["SAMEBITS_OPS"] == "A,B"


def test_a_default_replaces_what_was_inherited_and_adds_no_variable(environment):
    environment["SAMEBITS_SEMANTICS"] = "cann"
    assert Settings().as_environment() == {"SAMEBITS_SEMANTICS": ""}


def test_a_clean_child_is_outside_the_run(environment):
    environment["PYTHONPATH"] = "/theirs"
    environment.update(settings.for_the_program(Settings("sim", semantics="cann", run_folder="/r")))
    clean = settings.for_a_clean_child()
    assert clean["PYTHONPATH"] == "/theirs"
    assert [name for name in clean if "SAMEBITS" in name] == ["SAMEBITS_BACKEND"]


def test_a_setting_of_another_release_is_refused(environment):
    environment[settings.CHANNEL] = json.dumps({"run_folder": "/r", "from_the_future": 1})
    with pytest.raises(SamebitsError, match="Another release"):
        settings.read()


def test_a_switch_means_what_it_says(environment):
    for text, value in {"false": False, "No": False, "0": False, "TRUE": True, "1": True}.items():
        environment["SAMEBITS_PORTED"] = text
        assert settings.read().ported is value
    environment["SAMEBITS_PORTED"] = "maybe"
    with pytest.raises(SamebitsError, match="SAMEBITS_PORTED is 'maybe'"):
        settings.read()


def test_a_process_keeps_its_run_when_the_program_clears_the_environment(environment):
    environment.update(Settings(run_folder="/r").as_environment())
    settings.read()
    environment.clear()
    assert settings.current().run_folder == "/r"
