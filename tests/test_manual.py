"""Every example in the manual and the docstrings runs, and the manual names what exists."""

import doctest
import importlib
import itertools
import pkgutil
import random
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pytest
from study_support import EXAMPLES, ROOT

import manyarms as ma
from manyarms.cli import main

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
#: The pages that show all that their examples print and draw.
SHOWN = [ROOT / "README.md", *sorted(DOCS.glob("tutorials/*.md"))]
MODULES = [info.name for info in pkgutil.walk_packages(ma.__path__, "manyarms.")]

LINK = re.compile(r"\]\((?!http)([^)#]*)#?([^)]*)\)")
CODE_AND_OUTPUT = re.compile(r"^(```python\n(.*?)^```\n)(?:\n```text\n.*?^```\n)?", re.S | re.M)


def each(pages):
    return pytest.mark.parametrize(
        "page", pages, ids=lambda page: page.relative_to(ROOT).as_posix()
    )


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture
def seeded(monkeypatch):
    """Examples that name no seed get the same one every time."""
    new_generator, seeds = np.random.default_rng, itertools.count()
    monkeypatch.setattr(
        np.random,
        "default_rng",
        lambda seed=None: new_generator(next(seeds) if seed is None else seed),
    )
    # A live search takes its seed from the system. File names that are made so must still differ.
    monkeypatch.setattr(
        "manyarms.live.settings.os", SimpleNamespace(urandom=random.Random(1).randbytes)
    )
    random.seed(1)


@pytest.mark.usefixtures("seeded")
def test_an_example_that_names_no_seed_is_given_one():
    assert ma.simulate(ma.UCBAIR(), ma.PowerReservoir(1), 10).seed == 5874934615388537135
    assert ma.Bandit(candidates=range(10**6)).ask().candidate == 285791


@each([page for page in PAGES if page not in SHOWN])
@pytest.mark.usefixtures("seeded")
def test_the_examples_run_in_order(page, tmp_path, monkeypatch):
    """Python blocks, study files, and the ``manyarms`` lines of shell blocks."""
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for number, (language, code) in enumerate(blocks(page)):
        if "import numba" in code:
            pytest.importorskip("numba")
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "toml":
            Path("study.toml").write_text(code, "utf-8")
            assert ma.run_study("study.toml", f"from-block-{number}")
        elif language == "sh":
            for line in re.findall(r"^manyarms (.*)", code, re.MULTILINE):
                assert not main(shlex.split(line, comments=True)), line
    plt.close("all")


@each(SHOWN)
def test_the_output_shown_is_the_output_produced(page, tmp_path, monkeypatch, capsys, request):
    """``make tutorials`` rewrites it. No seed is supplied here, since a reader gets none."""
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}

    def with_output(match):
        exec(compile(match[2], page.name, "exec"), names)
        printed = capsys.readouterr().out
        return match[1] + (f"\n```text\n{printed}```\n" if printed else "")

    shown = page.read_text("utf-8")
    produced = CODE_AND_OUTPUT.sub(with_output, shown)
    plt.close("all")
    # Pixels vary with matplotlib's version, so figures are matched only by name.
    figures = [page.parent / path for path, _ in LINK.findall(shown) if path.endswith(".png")]
    assert {path.name for path in figures} == {path.name for path in tmp_path.glob("*.png")}
    if request.config.getoption("regenerate"):
        page.write_text(produced, "utf-8", newline="\n")
        for figure in figures:
            shutil.copyfile(figure.name, figure)
    else:
        assert shown == produced


@each([*PAGES, ROOT / "CHANGELOG.md"])
def test_the_links_lead_somewhere(page):
    for path, anchor in LINK.findall(page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_front_page_links_to_every_page():
    front = DOCS / "index.md"
    linked = {DOCS / path for path, _ in LINK.findall(front.read_text("utf-8"))}
    assert set(DOCS.rglob("*.md")) - linked == {front}


def test_the_reference_has_every_public_name_once():
    reference = "".join(page.read_text("utf-8") for page in DOCS.glob("reference/*.md"))
    names = re.findall(r"^\.\. auto(?:class|function):: manyarms\.(\w+)", reference, re.MULTILINE)
    assert sorted([*names, "__version__"]) == sorted(ma.__all__)


def test_the_types_that_calls_return_are_public():
    reservoir = ma.TableReservoir.from_columns({"a": [0, 1], "b": [0, 0]})
    result = ma.simulate(ma.UCB1(), ma.PowerReservoir(1), 1000, rng=1, keep_arms=True)
    search = ma.optimize(float, [1, 2], 4)
    returned = [
        reservoir.outcomes,
        result.estimate(),
        result.final_arms[0],
        ma.fit_rate(result),
        ma.estimate_beta(np.linspace(0, 1, 100)),
        search.ask(),
        search.best(),
        search.history()[0],
    ]
    assert {type(value) for value in returned} <= {getattr(ma, name) for name in ma.__all__}


@pytest.mark.usefixtures("seeded")
def test_the_docstrings_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    modules = [importlib.import_module(name) for name in MODULES if "__main__" not in name]
    outcomes = [doctest.testmod(module) for module in modules]
    assert sum(outcome.attempted for outcome in outcomes) > 50
    assert sum(outcome.failed for outcome in outcomes) == 0


def test_the_version_is_the_projects():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert ma.__version__ == project["version"]
    assert f"\nversion: {ma.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")


def test_importing_needs_only_numpy():
    script = """
import sys, numpy
before = set(sys.modules)
import manyarms
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {name for name in loaded if not name.startswith(("_", "cython"))} <= {
        "manyarms",
        "numpy",
    }
