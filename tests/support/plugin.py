"""Settings for every test process."""

import os

import pytest
from hypothesis import HealthCheck, settings

import samebits.base.settings
from samebits.native import cann

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
# With CANN and the NPU's driver present, the tests run on the chip unless they are told otherwise.
if cann.is_configured() and cann.has_driver():
    os.environ.setdefault("SAMEBITS_BACKEND", "npu")
if "TEST_TMPDIR" in os.environ:
    os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", os.environ["TEST_TMPDIR"])

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _as_in_a_new_process(monkeypatch):
    monkeypatch.setattr(samebits.base.settings, "_current", None)
