"""The files of a recording."""

import errno
import json
import os
import shutil
import zipfile

import numpy as np
import pytest

import samebits
from samebits.cli.commands import main
from samebits.tools.check import recordings
from samebits.tools.check.reference import Expected
from tests.support.programs import project_file

KEPT = project_file("tests/compatibility/first_release/recording")
SAMPLE = recordings.files(KEPT)[0]
BITS = np.zeros(3, np.uint32)
CALL = recordings.WholeCall(
    "MulNoNan", "float32", "../<b>\n\udcff" + "x" * 999, 1, "sample", [3], [0]
)


def rewritten(path, meta=(), **changes):
    arrays = {**np.load(SAMPLE), **changes}
    arrays["meta"] = json.dumps({**json.loads(arrays["meta"].item()), **dict(meta)}).encode()
    np.savez(path, **{name: array for name, array in arrays.items() if array is not None})


def test_the_first_version_replays():
    before = sum(samebits.launches().values())
    report = samebits.replay(KEPT)
    if report.route.name == "adapter":  # It has nodes to count, and no launches.
        assert all(samebits.placement().ours.values())
    else:
        assert sum(samebits.launches().values()) - before == len(recordings.files(KEPT))
    assert report.ok
    assert {(row.op, row.dtype, row.reference) for row in report.rows} == {
        (op, dtype, "TensorFlow 2.22.0 CPU")
        for op in ("MulNoNan", "Relu6Grad")
        for dtype in ("float32", "float16", "bfloat16")
    }


def test_one_other_bit_exits_1_and_names_the_file_and_the_node(tmp_path, capsys):
    expected = np.load(SAMPLE)["expected"]
    expected.flat[0] ^= 1
    rewritten(tmp_path / "changed.npz", {"node": "<i>\x1b"}, expected=expected)
    assert main(["check", str(tmp_path)]) == 1
    assert "changed.npz (node <i>\\x1b, call 1): 1 of" in capsys.readouterr().out
    assert "<i>" not in samebits.replay(tmp_path / "changed.npz")._repr_html_()


def bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:  # noqa: SIM117
        with archive.open("x.npy", "w") as member:
            np.save(member, np.zeros(recordings.MAX_FILE_BYTES + 1, np.uint8))


BAD_FILES = {
    "empty": (lambda path: path.write_bytes(b""), "not a zip file"),
    "text": (lambda path: path.write_text("hello"), "not a zip file"),
    "truncated": (lambda path: path.write_bytes(SAMPLE.read_bytes()[:-30]), "damaged"),
    "foreign": (lambda path: np.savez(path, weights=BITS), "not a samebits recording"),
    "other format": (lambda path: rewritten(path, {"format": "x"}), "not a samebits recording"),
    "newer": (lambda path: rewritten(path, {"version": 3}), "newer samebits"),
    "other op": (lambda path: rewritten(path, {"op": "Add"}), "kernel for Add"),
    "no result": (lambda path: rewritten(path, expected=None), "damaged"),
    "other type": (lambda path: rewritten(path, x=np.zeros(3)), "not the bits"),
    "pickled": (lambda path: rewritten(path, x=np.array([{}])), "pickled"),
    "bomb": (bomb, "too large"),
    "pipe": (os.mkfifo, "not a regular file"),
}


@pytest.mark.parametrize("kind", BAD_FILES)
def test_a_bad_file_among_good_ones_exits_2_with_its_name(tmp_path, capsys, kind):
    make, words = BAD_FILES[kind]
    shutil.copy(SAMPLE, tmp_path)
    make(tmp_path / "bad.npz")
    assert main(["check", str(tmp_path)]) == 2
    output = capsys.readouterr()
    assert "bad.npz: " in output.err
    assert words in output.err
    assert output.out == ""


def test_no_damaged_byte_changes_what_is_read(tmp_path):
    def contents(path):
        call = recordings.read(path)
        arrays = (call.case.x, call.case.y, call.known["tensorflow"].bits)
        return call[:2], [(array.shape, array.tobytes()) for array in arrays]

    path = recordings.write(tmp_path, 0, CALL, BITS, BITS + 1, Expected(BITS + 2, True, 0, "2"))
    original, good, refusals = path.read_bytes(), contents(path), []
    for place in range(0, len(original), 3):
        path.write_bytes(original[:place] + bytes([original[place] ^ 0x11]) + original[place + 1 :])
        try:
            assert contents(path) == good
        except samebits.SamebitsError as error:
            refusals.append(str(error))
    assert len(refusals) > len(original) / 6
    assert all(path.name in refusal for refusal in refusals)


@pytest.mark.parametrize("name", ["", "missing"])
def test_no_recording_exits_2(tmp_path, capsys, name):
    (tmp_path / ".left-by-a-killed-run.npz.partial").write_text("half")
    assert main(["check", str(tmp_path / name)]) == 2
    assert str(tmp_path / name) in capsys.readouterr().err


def test_a_name_that_is_taken_is_left_alone(tmp_path, monkeypatch):
    tokens = iter([b"a", b"a", b"b"])
    monkeypatch.setattr(os, "urandom", lambda _: next(tokens))
    first = recordings.write(tmp_path, 0, CALL, BITS, BITS, Expected(BITS, True, 0, "2"))
    before = first.read_bytes()
    second = recordings.write(tmp_path, 0, CALL, BITS + 1, BITS, Expected(BITS, True, 0, "2"))
    assert sorted(tmp_path.iterdir()) == [first, second]
    assert first.read_bytes() == before


def test_a_full_disk_leaves_no_part_of_a_file(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        recordings.write(tmp_path, 0, CALL, BITS, BITS, Expected(BITS, True, 0, "2"))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "status"), [("inner/a.npz", 1), ("a.NPZ", 1), (".a.npz", 1), ("a.npz.bak", 2)]
)
def test_a_call_is_never_passed_over_for_its_name_or_its_folder(tmp_path, name, status):
    shutil.copy(SAMPLE, tmp_path)
    (tmp_path / "._a.npz").write_bytes(b"\0\5\26\7")  # what macOS leaves beside a file
    assert main(["check", str(tmp_path)]) == 0
    (tmp_path / "inner").mkdir()
    with open(tmp_path / name, "wb") as file:
        rewritten(file, expected=np.load(SAMPLE)["expected"] ^ 1)
    assert main(["check", str(tmp_path)]) == status


def test_dumps_beside_a_recording_make_its_replay_incomplete(tmp_path):
    shutil.copy(SAMPLE, tmp_path)
    (tmp_path / "Relu6Grad.n.1.2.3").touch()
    report = samebits.replay(tmp_path)
    assert (report.status, "Relu6Grad.n.1.2.3 was not examined" in report.text()) == (2, True)
