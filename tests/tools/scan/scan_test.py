"""`samebits scan`, on files that the installed TensorFlow writes."""

import json
import os

import pytest
import tensorflow as tf

import samebits
from samebits import SamebitsError
from samebits.base import screen
from samebits.ops import neighbours
from samebits.tools.scan import model_files
from tests.support.programs import command, project_file
from tests.support.screen import assert_one_screen
from tests.support.versions import IS_TF1

v1 = tf.compat.v1


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")

    @tf.function
    def inner(x):
        return tf.nn.relu6(tf.math.multiply_no_nan(x, x, name="nested"))

    @tf.function
    def outer(x):
        return tf.cond(x[0] > 0, lambda: inner(inner(x)), lambda: tf.math.xlogy(x, x))

    with tf.Graph().as_default() as graph, v1.Session() as session:
        x = v1.placeholder("float32", [3])
        tf.sign(outer(x * v1.Variable(1.0)))
        tf.math.multiply_no_nan(*2 * [tf.cast(x, "float64")], name="double")
        tf.maximum(tf.size(x, out_type=tf.int64), 2)
        v1.py_func(lambda: os._exit(9), [], [])
        session.run(v1.global_variables_initializer())
        for is_text, suffix in ((False, "pb"), (True, "pbtxt")):
            tf.io.write_graph(graph, str(folder), f"graph.{suffix}", is_text)
            builder = v1.saved_model.Builder(str(folder / suffix))
            builder.add_meta_graph_and_variables(session, ["serve"])
            builder.save(is_text)
        v1.train.export_meta_graph(str(folder / "model.meta"))
        tf.io.write_graph(graph, str(folder), "text.pb")
        tf.io.write_graph(graph, str(folder), "binary.pbtxt", False)
        v1.train.export_meta_graph(str(folder / "text.meta"), as_text=True)
        v1.train.Saver().save(session, str(folder / "estimator/model.ckpt"), 7)
    (folder / "comment.pbtxt").write_text(
        "# of graph_def { }\n" + (folder / "graph.pbtxt").read_text()
    )
    (folder / "renamed.pb").write_bytes((folder / "pb/saved_model.pb").read_bytes())
    text = (folder / "graph.pbtxt").read_text().replace("\n", "\r\n")
    (folder / "windows.pbtxt").write_bytes(f"\ufeff{text}from_a_newer_version: 1".encode())
    return folder


@pytest.mark.parametrize(
    "name",
    [
        "graph.pb",
        "graph.pbtxt",
        "windows.pbtxt",
        "model.meta",
        "pb",
        "pb/saved_model.pb",
        "pbtxt",
        "renamed.pb",
        "text.pb",
        "binary.pbtxt",
        "text.meta",
        "comment.pbtxt",
        "estimator",
        "estimator/model.ckpt-7",
        "estimator/model.ckpt-7.index",
    ],
)
def test_every_form_gives_the_same_lists(saved, name):
    report = samebits.scan(saved / name)
    assert [(node.name, bool(node.function)) for node in report.served] == [("nested", True)]
    assert [(node.name, node.dtype) for node in report.not_served] == [("double", "float64")]
    assert report.added_by_training == {"Relu6Grad": 2}
    rows = [("Sign", 1), ("Xlogy", 1), ("Relu6", 2), ("Mul", 1)]
    assert list(report.other_ops.items()) == (rows[1::2] if IS_TF1 else rows)
    assert {"Cast", "PyFunc"} <= set(report.unknown_ops)
    assert not any(op.startswith("__inference") for op in report.unknown_ops)


def test_the_command_and_its_json(saved):
    report = samebits.scan(saved / "pb")
    assert json.loads(command("scan", "--json", saved / "pb").stdout) == report.as_dict()
    assert repr(report).endswith(f"{len(report.unknown_ops)} other op types, which may differ too.")
    assert "PyFunc" in report.text(full=True)


def test_a_saved_model_of_the_first_release_with_our_own_ops():
    report = samebits.scan(
        project_file("tests/compatibility/first_release/saved_model/saved_model.pb")
    )
    assert {node.op for node in report.served} == {"MulNoNan", "Relu6Grad"}


@pytest.mark.skipif(IS_TF1, reason="TensorFlow 1 has no jit_compile")
def test_xla_reaches_inner_functions_and_each_signature_is_not_counted_anew(tmp_path):
    inner = tf.function(lambda x: tf.nn.relu6(tf.math.multiply_no_nan(x, x, name="n")))
    model, spec = tf.Module(), [tf.TensorSpec([2])]
    model.call = tf.function(lambda x: inner(x), input_signature=spec, jit_compile=True)
    tf.saved_model.save(model, str(tmp_path), {"a": model.call, "b": model.call})
    report = samebits.scan(tmp_path)
    assert [(node.name, node.reason) for node in report.not_served] == [("n", "XLA compiles it")]
    assert (report.served, report.added_by_training) == ([], {"Relu6Grad": 1})
    assert "--semantics xla" in repr(report)


def test_a_large_model_fits_one_screen_and_deep_or_circular_calls_end(tmp_path):
    graph = v1.GraphDef()
    for number in range(300):
        for op in ("MulNoNan", *(neighbour.op for neighbour in neighbours.NEIGHBOURS)):
            node = graph.node.add(name=f"<b>\x1b{number}" + 200 * "x", op=op)
            node.attr["T"].type = 1 + number % 2
    for number in range(3000):
        function = graph.library.function.add()
        function.signature.name = f"f{number}"
        function.node_def.add(name="call", op=f"f{(number + 1) % 3000}")
    (tmp_path / "model.pb").write_bytes(graph.SerializeToString())
    report = samebits.scan(tmp_path / "model.pb")
    assert (len(report.served), len(report.not_served)) == (150, 150)
    assert_one_screen(repr(report))
    assert ("Xlogy (150): gives NaN" if IS_TF1 else "Xlog1py (150): takes ln") in repr(report)
    assert "\x1b" not in report.text(full=True)
    assert "<b>" not in report._repr_html_()


def test_damaged_foreign_and_oversized_files_are_named(saved, tmp_path):
    whole, text = (saved / "graph.pb").read_bytes(), (saved / "graph.pbtxt").read_bytes()
    files = {
        "empty.pb": b"",
        "half.pb": whole[: len(whole) // 2 + 1],
        "half.pbtxt": text[: text.index(b"op:") + 6],
        "utf16.pbtxt": text.decode().encode("utf-16"),
        "labels.pbtxt": b'item { id: 1 name: "cat" }',
        "deep.pbtxt": b"node {" + 5000 * b"a {",
        "onnx.pb": b"\x08\x07\x12\x07pytorch",
        "model.keras": b"PK\3\4",
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    for name, limit in (
        ("big.pb", model_files.MAX_BYTES),
        ("big.pbtxt", model_files.MAX_TEXT_BYTES),
    ):
        with open(tmp_path / name, "wb") as file:
            file.write(b" " * 5000 if name.endswith("txt") else b"")
            file.truncate(limit + 1)
    os.mkfifo(tmp_path / "pipe.pb")
    for path in [*tmp_path.iterdir(), tmp_path / "missing", tmp_path]:
        with pytest.raises(
            SamebitsError, match="too large" * path.name.startswith("big") or None
        ) as caught:
            samebits.scan(path)
        assert str(caught.value).startswith(f"{path}: ")
    assert "big.pb: It is too large" in command("scan", tmp_path / "big.pb", status=2).stderr


def test_the_docs_show_the_table():
    def versions(row):
        if row.since > (0, 0):
            return "from {}.{}".format(*row.since)
        return "1.15" if row.before == (2, 0) else "all"

    rows = [
        (f"`{row.op}`", versions(row), row.kind, row.how, f"`{row.read_in}`")
        for row in neighbours.NEIGHBOURS
    ]
    how = f"On the 950, CANN {neighbours.CANN_READ}"
    table = screen.as_markdown(("Op", "TensorFlow", "Kind", how, "Read in"), rows)
    page = project_file("docs/reference/other-ops.md").read_text()
    assert table in page
    rows = [(f"`{row.op}`", row.condition) for row in neighbours.NEIGHBOURS if row.condition]
    assert screen.as_markdown(("Op", "Differs where"), rows) in page


def test_nodes_that_another_choice_of_ops_would_bring_in(tmp_path):
    with tf.Graph().as_default() as graph:
        x = tf.nn.relu(tf.nn.relu(v1.placeholder("float32", [3])))
        tf.math.divide_no_nan(x, x, name="mean")
    path = tf.io.write_graph(graph, str(tmp_path), "graph.pb", False)
    report = samebits.scan(path, ops="MulNoNan,Relu6Grad")
    assert (report.served, report.caveats) == ([], [])
    assert "--ops all, samebits would also examine DivNoNan (1) and ReluGrad (2)." in repr(report)
    report = samebits.scan(path)
    assert ([node.name for node in report.served], report.not_chosen) == (["mean"], {})
    assert (report.added_by_training, len(report.caveats)) == ({"ReluGrad": 2}, 2)


def test_a_graph_without_its_functions_is_read_and_they_are_named(saved, tmp_path):
    graph = v1.GraphDef.FromString((saved / "graph.pb").read_bytes())
    graph.ClearField("library")
    graph.node.add(name="loop", op="While").attr["body"].func.name = "while_body_12"
    graph.node.add(name="call", op="Forward_a1B2c3")
    (tmp_path / "dumped.pb").write_bytes(graph.SerializeToString())
    report = samebits.scan(tmp_path / "dumped.pb")
    outer, loop, call = sorted(report.missing_functions, key=lambda name: "_wF".index(name[0]))
    assert ("outer" in outer, loop, call) == (True, "while_body_12", "Forward_a1B2c3")
    assert "It calls 3 functions that the file lacks" in repr(report)
    assert samebits.scan(saved / "graph.pb").missing_functions == []


def test_float64_nodes_are_in_a_list(tmp_path):
    with tf.Graph().as_default() as graph:
        x = v1.placeholder("float64", [2])
        tf.math.xlogy(tf.math.divide_no_nan(tf.nn.relu6(x), x), x)
    report = samebits.scan(tf.io.write_graph(graph, str(tmp_path), "wide.pb", False))
    assert report.unknown_types == {op: ["float64"] for op in ("Relu6", "Xlogy")}
    assert [(node.op, node.dtype) for node in report.not_served] == [("DivNoNan", "float64")]
    assert "in float64: Relu6 and Xlogy." in repr(report)


def test_other_files_of_a_model_are_named_for_what_they_are(tmp_path):
    with tf.Graph().as_default(), v1.Session() as session:
        session.run(v1.Variable(1.0).initializer)
        v1.train.Saver().save(session, str(tmp_path / "values/a"), write_meta_graph=False)
        writer = tf.raw_ops.SummaryWriter(shared_name="w")
        options = {"max_queue": 1, "flush_millis": 1, "filename_suffix": ""}
        session.run(
            tf.raw_ops.CreateSummaryFileWriter(
                writer=writer, logdir=str(tmp_path / "logs"), **options
            )
        )
    (tmp_path / "a.tflite").write_bytes(b"\x1c\0\0\0TFL3\0\0")
    (tmp_path / "a.onnx").write_bytes(b"\x08\x07\x12\x07tf2onnx")
    for path, words in [
        (tmp_path / "values", "only values"),
        (tmp_path / "values/a", "only values"),
        (next((tmp_path / "logs").iterdir()), "no TensorFlow model.*Give a SavedModel"),
        (tmp_path / "a.tflite", "TensorFlow Lite.*converted from"),
        (tmp_path / "a.onnx", "ONNX.*converted from"),
    ]:
        with pytest.raises(SamebitsError, match=words):
            samebits.scan(path)


def test_a_row_of_other_ops_is_for_the_tensorflows_that_it_holds_for():
    def among(version):
        return [
            row.op for row in neighbours.among(["Sign", "Maximum", "RealDiv", "Xdivy"], [version])
        ]

    assert (among("1.15.5"), among("2.22.0")) == (["Maximum", "Xdivy"], ["Sign", "Xdivy"])


@pytest.mark.parametrize("op", [lambda x: tf.nn.conv2d(x, x, 1, "SAME"), lambda x: x @ x])
def test_float32_convolutions_and_matmuls_get_a_word_on_hf32(tmp_path, op):
    for dtype in ("float32", "float16"):
        with tf.Graph().as_default() as graph:
            op(v1.placeholder(dtype, [1, 1, 1, 1]))
        report = samebits.scan(tf.io.write_graph(graph, str(tmp_path), "graph.pb", False))
        assert ("HF32" in repr(report)) == (dtype == "float32")


def test_ops_that_the_installed_tensorflow_lacks_are_named(saved, tmp_path):
    graph = v1.GraphDef.FromString((saved / "graph.pb").read_bytes())
    graph.node.add(name="new", op="MatMulV9")
    graph.node.add(name="ours", op="SamebitsMulNoNan")
    (tmp_path / "new.pb").write_bytes(graph.SerializeToString())
    report = samebits.scan(tmp_path / "new.pb")
    assert f"TensorFlow {tf.__version__} cannot load it, for lack of MatMulV9." in repr(report)
    assert samebits.scan(saved / "graph.pb").missing_ops == []
