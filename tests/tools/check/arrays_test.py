"""`samebits check OP FILE...`"""

import contextlib
import io
import json
import re
import zipfile

import numpy as np
import pytest

import samebits
from samebits.base import settings
from samebits.base.bits import FORMATS
from samebits.cli.commands import main
from samebits.tools.check import arrays as tool
from samebits.tools.check import cases, judge
from samebits.tools.check.reference import Reference

GRADIENTS = np.array([[1, -2, np.inf], [4, 5, 0.5]], np.float32)
FEATURES = np.array([[1, 7, -1], [2, 6, 3]], np.float32)
BY_TENSORFLOW = np.array([[1, -0.0, np.nan], [4, 0, 0.5]], np.float32)
BY_CANN = np.array([[1, 0, 0], [4, 0, 0.5]], np.float32)


@pytest.fixture(scope="module")
def reference():
    with Reference(settings.read()) as shared:
        yield shared


@pytest.fixture
def check(tmp_path, monkeypatch, capsys, reference):
    """Runs the command in a folder of its own, with one reference process for all tests."""
    monkeypatch.setattr(tool, "Reference", lambda _: contextlib.nullcontext(reference))
    monkeypatch.chdir(tmp_path)
    np.save("g.npy", GRADIENTS)
    np.save("f.npy", FEATURES)

    def run(line, status):
        assert main(["check", *line.split()]) == status
        output = capsys.readouterr()
        return output.err if status == 2 else output.out

    return run


def npy(array=None, **header):
    file = io.BytesIO()
    fields = {"descr": "<f4", "fortran_order": False, "shape": (2, 3), **header}
    np.lib.format.write_array_header_2_0(file, fields)
    return file.getvalue() + (GRADIENTS if array is None else array).tobytes()


def bfloat16(array):
    return FORMATS["bfloat16"].encode(array)


def test_without_a_result_it_says_where_the_rule_sets_differ(check):
    report = json.loads(check("--json Relu6Grad g.npy f.npy", 0))
    assert (report["elements"], report["mismatches"], report["result"]) == (12, 0, None)
    assert report["causes"] == {"NaN or infinity hidden": 1, "sign of zero": 1}


@pytest.mark.parametrize(
    ("result", "status", "words"),
    [
        (BY_TENSORFLOW, 0, "follows TensorFlow's rules."),
        (BY_TENSORFLOW.ravel(), 0, "follows TensorFlow's rules."),
        (BY_CANN, 1, "follows CANN's rules."),
        (BY_CANN + 1, 1, "follows neither rule set."),
    ],
)
def test_it_says_which_rules_a_result_follows(check, result, status, words):
    np.save("z.npy", result)
    lines = check("relu6_grad g.npy f.npy --result z.npy", status).splitlines()
    assert lines[-2].startswith("Our kernels: Same bits")
    assert lines[-1].endswith(words)


def test_an_archive_with_broadcasting_and_a_result_that_follows_both(check):
    x, y = np.array([[2], [3]], np.int32), np.array([0, 5], np.int32)
    np.savez_compressed("call.npz", y=y, result=x * y, x=x)
    report = json.loads(check("--json MulNoNan call.npz", 0))
    assert report["result"]["follows"] == ["tensorflow", "cann"]


@pytest.mark.parametrize(
    "names", ["gradients features arr_0", "gradients features backprops", "x1 x2 y", "x y result"]
)
def test_a_third_array_is_judged(check, names):
    np.savez("call.npz", **dict(zip(names.split(), (GRADIENTS, FEATURES, BY_CANN + 1))))
    assert "follows neither rule set" in check("Relu6Grad call.npz", 1)


def test_no_array_is_skipped_in_silence(check):
    inputs = {"gradients": GRADIENTS, "features": FEATURES}
    np.savez("call.npz", **inputs, mine=BY_CANN)
    assert "['mine'] beside the inputs" in check("Relu6Grad call.npz", 2)
    np.savez("call.npz", **inputs, result=BY_TENSORFLOW, backprops=BY_CANN)
    assert "would go unexamined" in check("Relu6Grad call.npz", 2)
    np.savez("call.npz", **inputs, result=BY_CANN)
    assert "two results" in check("Relu6Grad call.npz --result g.npy", 2)
    with zipfile.ZipFile("call.npz", "a") as archive:
        archive.writestr("result.bak", npy(BY_TENSORFLOW))
    assert "two arrays that are named 'result'" in check("Relu6Grad call.npz", 2)


def test_a_flag_may_stand_between_the_files(check):
    assert json.loads(check("Relu6Grad g.npy --json f.npy", 0))["ok"]


@pytest.mark.parametrize(
    ("op", "shapes"),
    [("MulNoNan", [(5, 1, 9), (7, 1)]), ("MulNoNan", [(), (3, 40)]), ("Relu6Grad", [(9, 7), (1,)])],
)
def test_arrays_in_pieces_give_the_report_of_the_whole(check, monkeypatch, op, shapes):
    random, form = np.random.RandomState(0), FORMATS["float32"]
    x, y = (form.decode(cases.mixed_values(random, shape, form)) for shape in shapes)
    result = np.ones(np.broadcast(x, y).shape, np.float32)
    whole = samebits.check_arrays(op, x, y, result)
    monkeypatch.setattr(judge, "PIECE_ELEMENTS", 20)
    in_pieces = samebits.check_arrays(op, x, y, result)
    assert re.sub(r"0x\w+ \(nan", "", repr(in_pieces)) == re.sub(r"0x\w+ \(nan", "", repr(whole))
    assert in_pieces.as_dict() == whole.as_dict()
    samebits.assert_same_bits(in_pieces.ours["cann"], whole.ours["cann"])
    samebits.assert_same_bits(in_pieces.expected["tensorflow"], whole.expected["tensorflow"])


def test_arrays_in_memory(check):
    gradients = np.asfortranarray(GRADIENTS).astype(">f4")
    report = samebits.check_arrays("Relu6Grad", gradients, FEATURES, BY_CANN.astype(">f4"))
    assert (report.ok, report.mismatches, report.follows) == (False, 0, ["cann"])
    for results in (report.ours, report.expected):
        samebits.assert_same_bits(results["tensorflow"], BY_TENSORFLOW)
        samebits.assert_same_bits(results["cann"], BY_CANN)
    assert "follows CANN&#x27;s rules" in report._repr_html_()


LAYOUTS = {
    "fortran": (lambda a: npy(a.T, fortran_order=True), "float32", ""),
    "big-endian": (lambda a: npy(a.astype(">f4"), descr=">f4"), "float32", ""),
    "float16": (lambda a: npy(a.astype(">f2"), descr=">f2"), "float16", ""),
    "bfloat16": (lambda a: npy(bfloat16(a), descr="<V2"), "bfloat16", ""),
    "big bfloat16": (lambda a: npy(bfloat16(a).byteswap(), descr=">V2"), "bfloat16", ""),
    "raw bits": (lambda a: npy(bfloat16(a), descr="<u2"), "bfloat16", "--dtype bfloat16"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(check, tmp_path, layout):
    encode, dtype, options = LAYOUTS[layout]
    for name, array in (("g", GRADIENTS), ("f", FEATURES), ("z", BY_CANN)):
        (tmp_path / f"{name}.npy").write_bytes(encode(array))
    output = check(f"{options} Relu6Grad g.npy f.npy --result z.npy", 1)
    assert f"2 of 6 {dtype} elements differ" in output
    assert "at [0, 2]" in output
    assert "follows CANN's rules" in output


def test_bfloat16_as_tensorflows_numpy_type_saves_it(check):
    import tensorflow as tf

    arrays = (np.asfortranarray(bfloat16(a)) for a in (GRADIENTS, FEATURES, BY_TENSORFLOW))
    np.savez("call.npz", *(array.view(tf.bfloat16.as_numpy_dtype) for array in arrays))
    output = check("Relu6Grad call.npz", 0)
    assert "bfloat16" in output
    assert "follows TensorFlow's rules" in output


BAD_FILES = {
    "empty": (b"", "not a NumPy array"),
    "text": (b"1,2,3\n4,5,6\n", "not a NumPy array"),
    "archive": (b"PK\x03\x04", "not a NumPy array"),
    "truncated": (npy()[:-1], "truncated"),
    "half a header": (npy()[:30], "damaged"),
    "two arrays": (npy() + npy(), "more data"),
    "newer": (npy()[:6] + b"\x09" + npy()[7:], "too new"),
    "huge header": (npy()[:8] + b"\xff" * 4, "too large"),
    "huge shape": (npy(shape=(2**40, 2**40)), "too large"),
    "negative shape": (npy(shape=(-2, -3)), "damaged"),
    "pickled": (npy(descr="|O"), "pickled"),
    "structured": (npy(descr=[("a", "<f4")]), "structured"),
    "float64": (npy(GRADIENTS.astype("<f8"), descr="<f8"), "holds float64"),
    "raw bits": (npy(descr="<u4"), "--dtype"),
    "mixed types": (npy(GRADIENTS.astype("<f2"), descr="<f2"), "one type"),
    "other shape": (npy(shape=(3, 2)), "shape"),
}


@pytest.mark.parametrize("line", ["bad.npy f.npy", "g.npy f.npy --result bad.npy"])
@pytest.mark.parametrize("kind", BAD_FILES)
def test_a_bad_file_exits_2_with_its_name_and_the_cause(check, tmp_path, kind, line):
    content, words = BAD_FILES[kind]
    (tmp_path / "bad.npy").write_bytes(content)
    message = check(f"Relu6Grad {line}", 2)
    assert "bad.npy" in message
    assert words in message


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("g.npy f.npy", "MulNoNan, Relu6Grad, DivNoNan or ReluGrad"),
        ("Relu6Grad g.npy", "two .npy files or one .npz"),
        ("Relu6Grad g.npy missing.npy", "missing.npy: No such file"),
        ("Relu6Grad odd.npz", "Name the inputs gradients and features"),
        ("MulNoNan outer.npz", "too large"),
        ("--dtype float16 Relu6Grad g.npy f.npy", "cannot be read as float16"),
        ("--exhaustive Relu6Grad g.npy f.npy", "built-in cases"),
        ("--result g.npy", "need inputs"),
    ],
)
def test_misuse_exits_2(check, line, words):
    np.savez("odd.npz", b=GRADIENTS, a=FEATURES)
    np.savez("outer.npz", x=np.ones((20000, 1), np.float16), y=np.ones(20000, np.float16))
    assert words in check(line, 2)


def test_a_quotient_within_its_last_bit_follows_canns_rules():
    off = np.uint32([0x3EAAAAAC]).view(np.float32)
    report = samebits.check_arrays("DivNoNan", np.float32([1]), np.float32([3]), off, expect="cann")
    assert (report.ok, report.follows, len(report.caveats)) == (True, ["cann"], 1)
