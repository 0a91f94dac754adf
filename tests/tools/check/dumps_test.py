"""`samebits check DUMPS`. The results in these dumps are written out by hand."""

import contextlib
import json
import shutil
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import samebits
from samebits import SamebitsError
from samebits.base.settings import read
from samebits.cli.commands import main
from samebits.tools.check import dump_files, folders
from samebits.tools.check import dumps as tool
from samebits.tools.check.reference import Reference
from tests.support import dumps
from tests.support.programs import command, project_file
from tests.support.screen import assert_one_screen

G, F = np.float32([[2, -2, np.inf]]), np.float32([[3, 7, -1]])
RESULTS = {
    "tensorflow": np.float32([[2, -0.0, np.nan]]),
    "cann": np.float32([[2, 0, 0]]),
    "neither": np.float32([[2.5, 0, 0]]),
}
# 1.0078125 squared needs more bits than bfloat16 has.
WIDE = np.float32([1.0078125, 3]), np.float32([1.0078125, 2]), np.float32([1.015625, 6])
TIME = "7.2.1766000000000000"


@pytest.fixture(scope="module", autouse=True)
def _one_reference_for_all():
    with Reference(read()) as reference, pytest.MonkeyPatch.context() as patch:
        patch.setattr(tool, "Reference", lambda _: contextlib.nullcontext(reference))
        yield


def write(folder, name, data):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(data)
    return folder / name


def relu(folder, rules, node=None, op="Relu6Grad", step=0, **options):
    node = node or rules
    data = dumps.native([G, F], [RESULTS[rules]], f"net/{node}", **options)
    return write(folder, f"20261225/0/model/1/{step}/{op}.net_{node}.{TIME}", data)


def converted(folder, stem, arrays, notes=None):
    for role, array in zip(("input.0", "input.1", "output.0"), arrays):
        if notes is None:
            np.save(folder / f"{stem}.{role}.npy", array)
        else:
            array.tofile(folder / f"{stem}.{role}.{array.size}.{notes}.bin")


def test_each_node_gets_its_rules_and_the_gravest_comes_first(tmp_path):
    relu(tmp_path, "tensorflow", op="SamebitsRelu6Grad", padding=52)
    relu(tmp_path, "cann")
    relu(tmp_path, "tensorflow", "late")
    wrong = relu(tmp_path, "neither", "late", step=1)
    x, y = np.int32([[2], [3]]), np.int32([0, 5])
    write(tmp_path, f"MulNoNan.m.{TIME}.8.1.0.0", dumps.native([x, y], [x * y], "m"))
    write(tmp_path, f"Conv2D.c.{TIME}", b"never opened")
    write(tmp_path, "notes.txt", b"")
    (tmp_path / "20261225/loop").symlink_to(tmp_path)
    report = json.loads(command("check", "--json", tmp_path, status=1).stdout)
    assert [(n["name"], n["dumps"], n["follows"]) for n in report["nodes"]] == [
        ("net/late", 2, []),
        ("net/cann", 1, ["cann"]),
        ("net/tensorflow", 1, ["tensorflow"]),
        ("m", 1, ["tensorflow", "cann"]),
    ]
    assert (report["files_of_other_ops"], report["other_files"], report["complete"]) == (1, 1, True)
    assert report["nodes"][0]["file"] == str(wrong)
    assert "at [0, 0]: gradients 0x40000000 (2.0)" in report["nodes"][0]["message"]
    assert report["nodes"][0]["reference"].startswith("TensorFlow ")


def test_a_healthy_run_on_canns_kernels_can_be_told_from_a_corrupt_one(tmp_path):
    healthy = relu(tmp_path, "cann")
    assert "add --expect cann" in repr(samebits.check_dumps(tmp_path))
    assert not samebits.check_dumps(healthy)
    assert "follows CANN's rules" in command("check", "--expect", "cann", tmp_path).stdout
    relu(tmp_path, "neither")
    assert samebits.check_dumps(tmp_path, expect="cann").mismatches == 1


def test_converted_files_under_every_name_that_the_converter_gives(tmp_path):
    arrays = (G, F, RESULTS["cann"])
    converted(tmp_path, f"Relu6Grad.a.{TIME}", arrays)
    converted(tmp_path, f"Relu6Grad.a.{TIME}", arrays, "float32.NHWC")
    write(tmp_path, f"Relu6Grad.a.{TIME}.space.0.bin", b"")
    long_name, mapping = f"Relu6Grad.{300 * 'b'}.{TIME}", "\ufeff"
    for number, (role, array) in enumerate(zip(("input.0", "input.1", "output.0"), arrays)):
        np.save(tmp_path / f"{number:032x}.npy", array)
        mapping += f"{number:032x}.npy,{long_name}.{role}.1x3.npy\r\n"
    write(tmp_path, "12345678901234567890", dumps.native(arrays[:2], arrays[2:], ""))
    write(tmp_path, "mapping.csv", f"{mapping}12345678901234567890,{long_name}\r\n".encode())
    report = samebits.check_dumps(tmp_path, expect="cann")
    assert {node.name: node.dumps for node in report.nodes} == {"a": 2, 300 * "b": 2}
    assert report.ok
    assert_one_screen(repr(report))
    one = samebits.check_dumps(tmp_path / f"Relu6Grad.a.{TIME}.input.1.npy", expect="cann")
    assert (one.ok, one.elements) == (True, 3)
    (tmp_path / "mapping.csv").unlink()
    assert samebits.check_dumps(tmp_path, expect="cann").unexamined == 4


def test_bfloat16_as_it_is_dumped_and_as_the_converter_widens_it(tmp_path):
    bits = [(array.view(np.uint32) >> 16).astype(np.uint16) for array in WIDE]
    write(tmp_path, f"MulNoNan.native.{TIME}", dumps.native(bits[:2], bits[2:], "native"))
    converted(tmp_path, f"MulNoNan.bin.{TIME}", WIDE, "bfloat16.ND")
    converted(tmp_path, f"MulNoNan.float32.{TIME}", (*WIDE[:2], WIDE[0] * WIDE[1]))
    assert samebits.check_dumps(tmp_path).ok
    converted(tmp_path, f"MulNoNan.npy.{TIME}", WIDE)
    plain = samebits.check_dumps(tmp_path)
    assert (plain.mismatches, "--dtype bfloat16" in repr(plain)) == (1, True)
    told = samebits.check_dumps(tmp_path, dtype="bfloat16")
    assert told.ok
    assert [node.name for node in told.nodes if node.dtype == "float32"] == ["float32"]


def test_single_arrays_take_expect_and_widened_bfloat16(tmp_path):
    converted(tmp_path, "a", WIDE)
    files = ["MulNoNan", "a.input.0.npy", "a.input.1.npy", "--result", "a.output.0.npy"]
    assert "add --dtype bfloat16" in command("check", *files, cwd=tmp_path, status=1).stdout
    assert samebits.check_arrays("MulNoNan", *WIDE, dtype="bfloat16").ok
    with pytest.raises(SamebitsError, match="never rounds"):
        samebits.check_arrays("MulNoNan", *WIDE[:2], WIDE[0] * WIDE[1], dtype="bfloat16")
    assert samebits.check_arrays("Relu6Grad", G, F, RESULTS["cann"], expect="cann").ok
    error = command("check", *files[:3], "--expect", "cann", cwd=tmp_path, status=2).stderr
    assert "--expect is for a result" in error


GOOD = [G, F], [RESULTS["tensorflow"]]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (dumps.native([], GOOD[1]), "No input was dumped"),
        (dumps.native(GOOD[0], []), "lacks output.0"),
        (dumps.native(*GOOD, layout=dumps.NC1HWC0), "layout, NC1HWC0"),
        (dumps.native([np.ones(1), np.ones(1)], [np.ones(1)]), "holds float64"),
        (dumps.native([G, F[:, :2]], GOOD[1]), "Incompatible shapes"),
        (dumps.native(*GOOD)[:-1], "truncated"),
        (dumps.native(*GOOD, size=2**63), "truncated"),
        (dumps.native(*GOOD, dims=[2**64 - 1, 0]), "too large"),
        (dumps.native(*GOOD, dims=[2**20]), "has 12 bytes"),
        (b"", "does not begin with a header"),
        (b"\3\0\0\0\0\0\0\0\x22\xff\xff", "damaged"),
    ],
)
def test_a_dump_that_cannot_be_judged_is_named_and_makes_the_check_incomplete(
    tmp_path, data, words
):
    relu(tmp_path, "tensorflow")
    bad = write(tmp_path, f"Relu6Grad.bad.{TIME}", data)
    report = samebits.check_dumps(tmp_path)
    (reason,) = report.not_examined
    assert reason.startswith(f"{bad}: ")
    assert words in reason
    assert (report.ok, report.mismatches, report.elements) == (False, 0, 3)
    assert "INCOMPLETE" in report.verdict


def test_what_may_be_ours_is_never_skipped(tmp_path):
    for name in ("Relu6Grad.renamed", f"Relu6Grad.a.{TIME}.gz", f"MulNoNan..{TIME}.input.0.pt"):
        write(tmp_path, name, b"")
    converted(tmp_path, f"MulNoNan.flat.{TIME}", (G, G.T, G * G.T), "float32.ND")
    report = samebits.check_dumps(tmp_path)
    assert (report.unexamined, report.other_files) == (4, 0)
    assert ".bin files are flat" in report.text(full=True)


def test_nothing_to_judge_is_no_pass(tmp_path):
    assert "TYPE.NODE" in command("check", tmp_path, status=2).stderr
    write(tmp_path, f"Conv2D.c.{TIME}", b"")
    assert "cannot tell" in command("check", tmp_path, status=2).stdout


@settings(max_examples=300)
@given(st.data())
def test_any_damage_gives_the_files_own_bytes_or_an_error_with_its_name(tmp_path, data):
    numbers = st.sampled_from([0, 1, 3, 12, 13, 2**27, 2**32, 2**64 - 1])
    lies = {"dims": st.none() | st.lists(numbers, max_size=40), "size": st.none() | numbers}
    content = bytearray(dumps.native(*GOOD, **data.draw(st.fixed_dictionaries(lies))))
    places = st.integers(0, len(content) - 1)
    for place, byte in data.draw(st.lists(st.tuples(places, st.integers(0, 255)), max_size=3)):
        content[place] = byte
    path = write(tmp_path, f"Relu6Grad.n.{TIME}", content[: data.draw(st.none() | places)])
    (dump,) = folders.find(path)
    try:
        _, arrays = dump_files.read(dump)
    except SamebitsError as error:
        assert str(error).startswith(f"{path}: ")  # noqa: PT017
    else:
        assert len(arrays) == 3
        assert all(array.tobytes() in content for _, array in arrays)


def test_memory_does_not_grow_with_the_files(tmp_path):
    peaks = []
    for steps in (range(1), range(1, 3), range(3, 103)):
        for step in steps:
            for node in range(25):
                relu(tmp_path, "neither", f"node{node}", step=step)
        tracemalloc.start()
        report = samebits.check_dumps(tmp_path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert report.elements == 103 * 25 * 3
    # 160 bytes a dump. Python's own caches move the peak by up to half of that.
    assert peaks[2] < peaks[1] + 400_000
    assert_one_screen(repr(report))


def test_canns_quotient_may_be_off_in_its_last_bit_and_ours_may_not(tmp_path):
    x, y = np.float32([1, 2.0**-126, 5]), np.float32([3, 1, 0])

    def follows(op, bits, inputs=(x, y)):
        result = np.array(bits, f"u{inputs[0].itemsize}").view(inputs[0].dtype)
        path = write(tmp_path, f"{op}.n.{TIME}", dumps.native(inputs, [result]))
        return samebits.check_dumps(path).nodes[0].follows

    assert follows("DivNoNan", [0x3EAAAAAB, 0x00800000, 0]) == ["tensorflow", "cann"]
    assert follows("DivNoNan", [0x3EAAAAAD, 0x00800000, 0]) == []
    assert follows("DivNoNan", [0x3EAAAAAB, 0x00800000, 1]) == []
    assert follows("SamebitsDivNoNan", [0x3EAAAAAA, 0x00800000, 0]) == []
    # In float16 that last bit shows only at a tie, which 5 * 2^-24 / 2 is.
    halves = np.float16([1, 5 * 2.0**-24]), np.float16([3, 2])
    assert follows("DivNoNan", [0x3556, 2], halves) == []
    assert follows("DivNoNan", [0x3555, 3], halves) == ["cann"]
    (tmp_path / f"SamebitsDivNoNan.n.{TIME}").unlink()
    assert follows("DivNoNan", [0x3EAAAAAA, 0, 0]) == ["cann"]
    report = samebits.check_dumps(tmp_path, expect="cann")
    assert (report.ok, "off by one in the last bit" in repr(report)) == (True, True)

    relu(tmp_path, "tensorflow", op="SamebitsRelu6Grad")
    assert "add --ops MulNoNan,Relu6Grad." in repr(samebits.check_dumps(tmp_path))
    report = samebits.check_dumps(tmp_path, ops="MulNoNan,Relu6Grad")
    assert (report.ok, report.files_of_other_ops) == (True, 1)


RECORDING = project_file("tests/compatibility/first_release/audit.json").parent / "recording"


def packed(kind):
    return lambda top, wrong: shutil.make_archive(str(top / "step"), kind, str(wrong))


@pytest.mark.parametrize(
    ("hide", "status"),
    [
        (
            lambda top, wrong: (
                (top / "a").symlink_to(wrong / "empty"),
                (top / "b").symlink_to(wrong),
            ),
            1,
        ),
        (lambda top, wrong: (top / "step").symlink_to(wrong / "unmounted"), 2),
        (packed("zip"), 2),
        (packed("gztar"), 2),
        (packed("tar"), 2),
        (lambda top, wrong: shutil.copy(next(wrong.rglob("Relu6Grad*")), top / "renamed.bin"), 2),
        (lambda top, wrong: np.save(top / "gradients.npy", G), 2),
        (lambda top, wrong: shutil.copytree(RECORDING, top / "calls"), 2),
        (lambda top, wrong: shutil.copy(next(RECORDING.iterdir()), top), 2),
    ],
)
def test_whatever_could_hold_a_call_is_judged_or_makes_the_check_incomplete(tmp_path, hide, status):
    top, wrong = tmp_path / "top", tmp_path / "wrong"
    relu(top, "tensorflow"), relu(wrong, "neither"), (wrong / "empty").mkdir()
    hide(top, wrong)
    assert main(["check", str(top)]) == status


def test_the_walk_does_not_compare_each_link_with_every_other(tmp_path):
    for number in range(200):
        relu(tmp_path / str(number), "cann")
        (tmp_path / "top").mkdir(exist_ok=True)
        (tmp_path / f"top/{number}").symlink_to(tmp_path / str(number))
    calls = []
    sys.setprofile(lambda *event: calls.append(None))
    try:
        assert len(list(folders.find(tmp_path / "top"))) == 200
    finally:
        sys.setprofile(None)
    assert len(calls) < 200 * 3000


def test_the_cause_is_named(tmp_path, monkeypatch, capsys):
    relu(tmp_path, "tensorflow")
    write(tmp_path, f"Relu6Grad.a.{TIME}.csv", b"Input/Output,Index,Data Size")
    assert "dump_data set to tensor" in samebits.check_dumps(tmp_path).not_examined[0]
    monkeypatch.setattr(dump_files, "_array", lambda *_: np.empty(1 << 60, np.uint8))
    assert "not enough memory" in samebits.check_dumps(tmp_path).not_examined[1]

    odd = write(tmp_path, "\x1b[2J/notes.txt", b"").parent
    for words in ([odd], [odd, "--expect", "cann"], ["Relu6Grad", odd / "x.npy"]):
        assert main(["check", *map(str, words)]) == 2
    with pytest.raises(SamebitsError, match=r"\\x1b"):
        samebits.check_dumps(odd)
    assert "\x1b" not in capsys.readouterr().err
