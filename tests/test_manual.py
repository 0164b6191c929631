"""Every example in the manual and the docstrings runs, and the manual names what exists."""

import doctest
import importlib
import inspect
import itertools
import pkgutil
import random
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pytest
from study_support import EXAMPLES, ROOT

import manyarms as ma
from manyarms.cli import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES = [info.name for info in pkgutil.walk_packages(ma.__path__, "manyarms.")]

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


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


@every_page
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


@every_page
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_reference_has_every_public_name_and_the_readme_every_page():
    reference = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert [name for name in ma.__all__ if not re.search(rf"`{name}\b", reference)] == []
    assert [page for page in PAGES[1:] if page.name not in PAGES[0].read_text("utf-8")] == []


@pytest.mark.usefixtures("seeded")
def test_the_docstrings_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    modules = [importlib.import_module(name) for name in MODULES if "__main__" not in name]
    outcomes = [doctest.testmod(module) for module in modules]
    assert sum(outcome.attempted for outcome in outcomes) > 50
    assert sum(outcome.failed for outcome in outcomes) == 0


def test_the_reference_has_the_present_parameters():
    reference = (ROOT / "docs" / "reference.md").read_text("utf-8")
    calls = re.findall(r"`(?!help)([\w.]+)\((.*?)\)`", reference)
    assert len(calls) > 20
    for name, parameters in calls:
        written = re.findall(r"(?:^|, )\**(\w+)", parameters)
        assert written == list(inspect.signature(attrgetter(name)(ma)).parameters), name


def test_the_version_is_the_projects():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert ma.__version__ == project["version"]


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
