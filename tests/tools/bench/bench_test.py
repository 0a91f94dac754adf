"""`samebits bench` reports the right things. How fast they are is not tested."""

import json
import os

import pytest

import samebits
from samebits.cli.commands import main
from tests.support.programs import command, project_file, script
from tests.support.versions import IS_TF1

os.environ["SAMEBITS_BACKEND"] = "sim"


def test_json_and_a_plot_for_the_users_own_shapes(capsys, tmp_path):
    before = samebits.launches()
    plot = tmp_path / "speed.svg"
    assert (
        main(
            [
                "bench",
                "--op",
                "mulnonan",
                "--shapes",
                "600X500",
                "[500]",
                "--json",
                "--plot",
                str(plot),
            ]
        )
        == 0
    )
    report = json.loads(capsys.readouterr().out)
    assert (report["route"], report["backend"]) == ("simulator", "sim")
    results = {result["dtype"]: result for result in report["results"]}
    assert list(results) == ["float32", "float16", "bfloat16", "int32"]
    first = results["float32"]
    assert (first["op"], first["x"], first["y"]) == ("MulNoNan", [600, 500], [500])
    assert first["moved_bytes"] == 4 * (2 * 600 * 500 + 500)
    assert first["ratio"] == first["ours_seconds"] / first["theirs_seconds"]
    assert min(first["limit_seconds"], first["modelled_seconds"]) > 0
    assert results["int32"]["theirs_seconds"] is None
    assert IS_TF1 or first["xla_seconds"] > 0
    assert report["ratio_from_1_mib"]["worst"] == first["ratio"]
    assert samebits.launches()["MulNoNan"] > before["MulNoNan"]
    assert 0.5 < first["modelled_vendor_seconds"] / first["modelled_seconds"] < 2
    assert "copy (measured)" in plot.read_text()
    assert "vendor's (modelled)" in plot.read_text()


def test_a_runs_audit_and_recording_give_its_shapes_and_a_total(capsys, tmp_path):
    text = """
        import tensorflow as tf
        tf.compat.v1.enable_eager_execution()
        step = tf.function(lambda x, y: tf.math.multiply_no_nan(x, y, name="loss"))
        for _ in range(4):
            step(tf.ones([3, 400, 300]), tf.ones([400, 1]))
        tf.raw_ops.Relu6Grad(gradients=[1.0], features=[1.0])
    """
    options = ["--audit-json", "audit.json", "--record", "calls"]
    command("run", *options, script(tmp_path, text), cwd=tmp_path)
    for source in ("audit.json", "calls"):
        assert main(["bench", "--json", "--semantics", "cann", str(tmp_path / source)]) == 0
        report = json.loads(capsys.readouterr().out)
        large, small = report["results"]
        assert (large["x"], large["y"], large["calls"]) == ([3, 400, 300], [400, 1], 4)
        assert (small["op"], small["calls"]) == ("Relu6Grad", 1)
        for column, total in report["total_seconds"].items():
            key = f"{column}_seconds"
            is_missing = IS_TF1 and column == "xla"
            assert total == (None if is_missing else pytest.approx(4 * large[key] + small[key]))
        assert bool(report["remarks"]) == (source == "calls")


def test_the_first_releases_files(capsys):
    recorded = project_file(
        "tests/compatibility/first_release/recording/1-masked_loss-call1-f3a84cae.npz"
    ).parent
    assert main(["bench", str(recorded)]) == 0
    assert "for the run" in capsys.readouterr().out
    assert main(["bench", str(project_file("tests/compatibility/first_release/audit.json"))]) == 2
    assert "audit.json: It gives no node's shapes" in capsys.readouterr().err


def test_the_table_keeps_measured_and_modelled_apart(capsys):
    arguments = ["bench", "--group", "mobilenetv3", "--dtype", "float16", "--max-mib", "0.01"]
    assert main(arguments) == 0
    assert "(modelled)" not in capsys.readouterr().out
    assert main([*arguments, "--modelled"]) == 0
    header, *lines = capsys.readouterr().out.splitlines()
    assert header.split()[3:] == [
        "ours",
        "TensorFlow",
        "XLA",
        "copy",
        "950",
        "(modelled)",
        "vendor's",
        "(modelled)",
        "ours/TensorFlow",
    ]
    assert sum(line.startswith("Relu6Grad  float16") for line in lines) == 2
    assert any(line.startswith("Measured: on the host") for line in lines)


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["--op", "Add"], "Unknown op 'Add'"),
        (["--group", "ResNet"], "no group 'ResNet'"),
        (["--op", "Relu6Grad", "--dtype", "int32"], "No case"),
        (["--shapes", "2x3", "4"], "[2,3] vs. [4]"),
        (["--shapes", "1", "1", "1"], "one shape or two"),
        (["--shapes", "16777216x1", "16777216"], "of memory"),
        (["missing.json"], "missing.json"),
        (["--plot", "speed.doc"], ".png, .svg or .pdf"),
    ],
)
def test_bad_options(capsys, arguments, text):
    assert main(["bench", *arguments]) == 2
    assert text in capsys.readouterr().err
