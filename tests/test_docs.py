"""The manual's code runs, and its links and names resolve."""

import json
import re
import subprocess
import sys
from operator import attrgetter
from pathlib import Path

import pytest

import asktell_dmo as dmo

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
PAGES_WITH_CODE = [page for page, text in PAGES.items() if "```python" in text]
MOCK_SOLVER = """#!/bin/sh
[ "$1" = --serve ] && while read id flow vane; do echo "$id $flow $vane -1"; done
echo "1 2 -1" > case.out
"""


def find_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.S)


def execute_blocks(blocks, filename):
    """Execute the blocks in one namespace, and return it."""
    namespace = {}
    for number, block in enumerate(blocks, start=1):
        exec(compile(block, f"<{filename}, block {number}>", "exec"), namespace)
    return namespace


def find_defects(namespace, printed):
    """Return the signs of an example that raised no exception but did not work."""
    defects = [f"printed {word}" for word in re.findall(r"\b(?:nan|inf)\b", printed)]
    for name, value in namespace.items():
        if isinstance(value, dmo.coupling.Run) and value.failures:
            defects.append(f"{name} has failed evaluations: {value.failures}")
        state = value.state if isinstance(value, dmo.coupling.Run) else value
        if isinstance(state, dmo.State) and state.evaluations and not len(state.population):
            defects.append(f"{name} has {state.evaluations} evaluations but no solution")
    return defects


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    """Provide the files that the examples refer to, in an otherwise empty directory."""
    monkeypatch.chdir(tmp_path)
    Path("mesh.dat").touch()
    Path("solver").write_text(MOCK_SOLVER)
    Path("solver").chmod(0o755)


def test_readme_example_meets_the_load():
    namespace = execute_blocks(find_code_blocks("README.md", "python"), "README.md")
    assert namespace["point"].x.sum() == pytest.approx(8.5, abs=0.05)


@pytest.mark.parametrize("page", PAGES_WITH_CODE)
def test_the_code_runs(page, capsys):
    """`run` records a simulator's exception as a failure, so a broken example may not raise."""
    namespace = execute_blocks(find_code_blocks(page, "python"), page)
    assert find_defects(namespace, capsys.readouterr().out) == []


def test_an_example_with_a_broken_simulator_is_detected():
    example = """
import asktell_dmo as dmo
def simulate(candidate):
    return [candidate.x[0], 1 / (candidate.id % 5)]
result = dmo.coupling.run(dmo.start(dmo.Space([0], [1]), "nsga2", seed=1), simulate, budget=10)
"""
    printed, failed = find_defects(execute_blocks([example], "example"), "cost: nan")
    assert printed == "printed nan"
    assert "ZeroDivisionError" in failed


def test_protocol_dialogue_matches_the_server():
    Path("study.toml").write_text(find_code_blocks("docs/commands.md", "toml")[0])
    lines = [line[2:] for line in find_code_blocks("docs/commands.md", "text")[0].splitlines()]
    requests, expected_replies = lines[::2], lines[1::2]
    replies = subprocess.check_output(
        [sys.executable, "-m", "asktell_dmo.cli", "serve", "study.toml"],
        input="\n".join(requests),
        encoding="utf-8",
    ).splitlines()
    candidate, expected = (json.loads(texts[0])["rows"][0] for texts in (replies, expected_replies))
    assert candidate.keys() == expected.keys()
    assert replies[1:] == expected_replies[1:]


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_qualified_names_resolve():
    """Every `dmo.name` in the prose exists."""
    names = {name for text in PAGES.values() for name in re.findall(r"`dmo\.([\w.]*\w)", text)}
    assert "load" in names
    for name in names:
        attrgetter(name)(dmo)
