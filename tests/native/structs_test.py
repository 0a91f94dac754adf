"""The mirrors of the C structs."""

import ctypes

import pytest

from samebits import SamebitsError, native
from samebits.native import structs, table
from samebits.native.run_folder import RunFolder


def test_a_mirror_of_another_size_is_refused(monkeypatch):
    monkeypatch.setattr(table, "Table", table.Row)
    with pytest.raises(SamebitsError, match=r"Row has \d+ bytes in Python"):
        RunFolder.create()
    monkeypatch.setattr(structs, "MIRRORS", (*structs.MIRRORS[:-1], structs.Input))
    with pytest.raises(SamebitsError, match=r"Input has \d+ bytes in Python"):
        native.library.__wrapped__()


def test_every_mirror_is_checked():
    kinds = (ctypes.Structure, ctypes.Array)
    mirrors = {v for v in vars(structs).values() if isinstance(v, type) and issubclass(v, kinds)}
    assert mirrors == set(structs.MIRRORS)
