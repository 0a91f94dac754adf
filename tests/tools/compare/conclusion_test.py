"""compare's verdict, as a function of the folders of its runs."""

import io
import pickle

import numpy as np
import pytest

from samebits.base.messages import Gap
from samebits.base.terms import HIDDEN, SIGN_OF_ZERO
from samebits.tools.compare.conclusion import conclude
from samebits.tools.compare.watch import Obstacle, Unseen
from samebits.tools.run.last_values import BEGAN, OTHER_STATE, Saving
from tests.support.folders import add_outcome, audited

NAN = float("nan")
OF_THE_OUTCOME = ("w", "output", "errors", "written")


def npy(value):
    file = io.BytesIO()
    np.save(file, np.float32([value]))
    return {"/work/result.npy": file.getvalue()}


def concluded(tmp_path, first, second, third=None, *further):
    """Each run is told by how it departs from one that hides a NaN and ends with w = 1."""
    runs = iter([first, second, first if third is None else third, *further])

    def outcome_under(semantics, purpose):
        run = {"causes": [HIDDEN], "w": 1.0, **next(runs)}
        left = {key: run.pop(key) for key in OF_THE_OUTCOME if key in run}
        return add_outcome(audited(tmp_path, semantics=semantics, **run), **left)

    return conclude(outcome_under)


@pytest.mark.parametrize(
    ("first", "second", "part"),
    [
        ({"w": NAN}, {"w": 0.0}, "the variable w"),
        ({"status": 3}, {}, "the exit status"),
        ({"output": "nan\n"}, {"output": "0.0\n"}, "standard output"),
        ({"errors": "[0.25 nan]\n"}, {"errors": "[0.25 0]\n"}, "standard error"),
        ({"written": npy(NAN)}, {"written": npy(0)}, "/work/result.npy"),
        ({"written": npy(NAN)}, {}, "which files it writes"),
        ({"written": {"/g=nan": b""}}, {"written": {"/g=0.0": b""}}, "which files it writes"),
        ({"output": "NaNs: 1 min: 0\n"}, {"output": "NaNs: 0 min: 0\n"}, "standard output"),
    ],
)
def test_a_difference_that_the_control_confirms(tmp_path, first, second, part):
    report = concluded(tmp_path, first, second)
    assert (report.status, report.findings, len(report.runs)) == (1, [part], 3)
    assert concluded(tmp_path, first, second, third=second).status == 2


@pytest.mark.parametrize(
    ("run", "gap"),
    [
        ({"ran": "tensorflow"}, "chooses its own rules"),
        ({"events": [Saving(BEGAN, "a process")]}, "before it could save its variables"),
        ({"events": [Gap("a node was in float64")]}, "float64"),
        ({"w": None}, "no variables, and prints nothing"),
        ({"events": [Saving(OTHER_STATE, "a lookup table")]}, "keeps state in a lookup table"),
        ({"events": [Unseen(True, "connects to a server")]}, "connects to a server"),
        ({"events": [Unseen(False, "starts x")], "causes": [SIGN_OF_ZERO]}, "starts x"),
    ],
)
def test_an_equal_outcome_is_no_pass_if_something_was_missed(tmp_path, run, gap):
    report = concluded(tmp_path, run, run)
    assert (report.status, gap in " ".join(report.not_examined)) == (2, True)


def test_bytes_that_differ_are_neither_the_same_nor_proof(tmp_path):
    runs = ({"written": {"/work/g": pickle.dumps(value)}} for value in (NAN, 0.0))
    assert concluded(tmp_path, *runs).status == 2


def test_bytes_that_might_be_signs_of_zero_are_no_pass(tmp_path):
    runs = (
        {"written": {"/g": np.float32(n).tobytes()}, "causes": [SIGN_OF_ZERO]} for n in (1, 0.5)
    )
    assert concluded(tmp_path, *runs).status == 2


@pytest.mark.parametrize(
    ("cause", "second", "status"),
    [
        (SIGN_OF_ZERO, "pid 2\n3.14\n", 0),
        (SIGN_OF_ZERO, "pid 2\n-3.14\n", 2),
        (SIGN_OF_ZERO, "pid 2 -3.14\n", 2),
        (HIDDEN, "pid 2\n3.14\n", 2),
    ],
)
def test_an_output_that_varies_is_named_and_hides_no_steady_word(tmp_path, cause, second, status):
    runs = (
        {"output": text, "causes": [cause]} for text in ("pid 1\n3.14\n", second, "pid 3\n3.14\n")
    )
    report = concluded(tmp_path, *runs)
    assert (report.status, "standard output" in repr(report)) == (status, True)


@pytest.mark.parametrize(
    "texts",
    [
        ("a\nb\n", "b\na\n"),
        ("-0,5", "0,5"),
        ("-000.0", "0000.0"),
        ("g-0.0", "g0.0"),
        ("g....-0.0", "g.....0.0"),
        ("+----+\n|-0.0|", "+---+\n|0.0|"),
        ("(-0-0j)", "0j"),
    ],
)
def test_a_text_that_is_open_to_doubt_is_neither_the_same_nor_proof(tmp_path, texts):
    runs = ({"output": text, "causes": [SIGN_OF_ZERO]} for text in texts)
    assert concluded(tmp_path, *runs).status == 2


@pytest.mark.parametrize("runs_made", [1, 2, 3])
def test_no_run_follows_an_obstacle(tmp_path, runs_made):
    runs = [{"w": NAN}, {"w": 0.0}, {"w": NAN}][:runs_made] + [{"no": "such run"}] * (3 - runs_made)
    runs[runs_made - 1]["events"] = [Obstacle("the program connects to a server")]
    report = concluded(tmp_path, *runs)
    assert (report.status, report.was_stopped) == (2, True)
    assert "connects to a server" in repr(report)
    assert "same bits" not in repr(report)


@pytest.mark.parametrize("cause", [HIDDEN, SIGN_OF_ZERO])
@pytest.mark.parametrize(
    ("ends", "status"), [("121212121", 1), ("1211", 2), ("12122", 2), ("121212122", 2)]
)
def test_a_race_with_two_ends_is_not_blamed_on_the_rules(tmp_path, cause, ends, status):
    report = concluded(tmp_path, *({"w": float(end), "causes": [cause]} for end in ends))
    assert (report.status, len(report.runs)) == (status, len(ends))


def test_a_sign_that_no_zero_explains_is_no_pass(tmp_path):
    assert concluded(tmp_path, {"output": "0.00"}, {"output": "-0.00"}).status == 2


@pytest.mark.parametrize(("second", "status"), [(b"3.14", 0), (b"-3.14", 2)])
def test_a_file_whose_name_varies_is_still_compared(tmp_path, second, status):
    files = ({f"/result_{pid}": data} for pid, data in enumerate([b"3.14", second, b"3.14"], 1))
    runs = ({"written": one, "causes": [SIGN_OF_ZERO]} for one in files)
    assert concluded(tmp_path, *runs).status == status


def test_a_cached_result_is_not_the_same_outcome(tmp_path):
    report = concluded(tmp_path, {"calls": 2}, {}, {})
    assert (report.status, report.control.other_nodes_ran) == (2, True)


@pytest.mark.parametrize(
    ("first", "second", "runs"),
    [
        ({"causes": []}, None, 1),
        ({}, {}, 2),
        ({"causes": [SIGN_OF_ZERO], "w": -0.0}, {"causes": [SIGN_OF_ZERO], "w": 0.0}, 2),
    ],
)
def test_the_same_outcome_takes_no_more_runs_than_it_needs(tmp_path, first, second, runs):
    report = concluded(tmp_path, first, second)
    assert (report.status, len(report.runs)) == (0, runs)
