"""The manual tells the truth: its commands give its outputs, and its links lead somewhere."""

import doctest
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.support.programs import command, environment, project_file, python

ROOT = project_file("docs/glossary.md").parents[1]
PAGES = ["README.md", *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def shows(output, expected):
    """`...` stands for anything, and lines may wrap elsewhere. TensorFlow's logs may come first."""

    def unwrapped(text):
        return re.sub(r"\nsamebits:   ", "\n", text)

    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    pattern = unwrapped("...\n" + expected)
    return doctest.OutputChecker().check_output(pattern, unwrapped("\n-\n" + output), flags)


def follow(page, folder):
    """Does what a reader would: saves each program, applies each diff, and types each command.

    Returns each command with the output that the page shows and the real one.
    """
    found, status = [], 0
    ours = f"{shlex.quote(sys.executable)} -u"
    shell = f'python() {{ {ours} "$@"; }}; samebits() {{ {ours} -m samebits "$@"; }}'
    env = environment(SAMEBITS_BACKEND=None, PYTHONUNBUFFERED=1, TF_CPP_MIN_LOG_LEVEL=3)
    for kind, body in BLOCK.findall(text_of(page)):
        if kind == "python":
            program = folder / re.match(r"# (\w+\.py)\n", body)[1]
            program.write_text(body)
        elif kind == "diff":
            old, new = (line[1:] for line in body.splitlines())
            assert old in program.read_text()
            program.write_text(program.read_text().replace(old, new))
        elif kind == "console":
            for typed, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", body, re.MULTILINE):
                result = subprocess.run(
                    ["bash", "-c", f"{shell}; (exit {status}); {typed} 2>&1"],
                    cwd=folder,
                    env=env,
                    stdout=subprocess.PIPE,
                    text=True,
                )
                status = result.returncode
                found.append((typed, shown, result.stdout))
    return found


@pytest.mark.parametrize(("page", "commands"), [("README.md", 2), ("docs/first-walk.md", 8)])
def test_the_commands_give_the_outputs_that_are_shown(tmp_path, page, commands):
    found = follow(page, tmp_path)
    assert len(found) == commands
    for typed, shown, output in found:
        assert shows(output, shown), f"$ {typed}\n{output}"


def test_a_wrong_output_is_noticed():
    assert shows("a log\nloss 1.5\nsamebits: the end\n", "loss 1.5\n...\n")
    assert not shows("loss 1.5\nthe end\n", "loss 2.5\n...\n")
    assert not shows("10\n", "0\n")


def test_ci_runs_the_readmes_other_commands():
    (block,) = [body for kind, body in BLOCK.findall(text_of("README.md")) if kind == "sh"]
    ci = [line.strip() for line in project_file(".ci/run").read_text().splitlines()]
    assert [line for line in block.splitlines() if line not in ci] == []


def test_the_picture_shows_todays_results(tmp_path):
    drawn = tmp_path / "picture.png"
    python(ROOT / "examples/draw_relu6_grad.py", drawn, env={"MPLCONFIGDIR": tmp_path})
    stored = Image.open(ROOT / "docs/relu6_grad.png")
    assert Image.open(drawn).info["Description"] == stored.info["Description"]


def prose_of(page):
    return BLOCK.sub("", text_of(page))


def anchors_of(page):
    """As GitHub makes them."""
    titles = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def links_of(page):
    for link in re.findall(r"\]\(([^)]+)\)", prose_of(page)):
        file, _, anchor = link.partition("#")
        yield os.path.normpath(Path(page).parent / file) if file else page, anchor


@pytest.mark.parametrize(
    "page", [*PAGES, "CHANGELOG.md", "examples/rules.ipynb", "examples/mobilenet.ipynb"]
)
def test_every_link_leads_somewhere(page):
    for target, anchor in links_of(page):
        assert (ROOT / target).exists(), target
        assert not anchor or anchor in anchors_of(target), f"{target}#{anchor}"


def test_the_readme_links_to_every_page():
    assert len(PAGES) > 15
    assert set(PAGES[1:]) <= {target for target, _ in links_of("README.md")}


def test_the_pages_that_the_code_names_exist():
    sources = [*ROOT.glob("python/samebits/**/*.py"), *ROOT.glob("kernels/**/*.[hc]*")]
    texts = (source.read_text(encoding="utf-8") for source in sources)
    named = {page for text in texts for page in re.findall(r"docs/[\w/-]+\.md", text)}
    assert named
    assert named <= set(PAGES)


@pytest.mark.parametrize("name", ["run", "compare", "scan", "check", "bench", "package"])
def test_every_flag_is_in_the_reference(name):
    flags = set(re.findall(r"^  (--[\w-]+)", command(name, "--help").stdout, re.MULTILINE))
    assert flags
    assert flags <= set(re.findall(r"--[\w-]+", text_of("docs/reference/commands.md")))
