"""Damaged tables, study files and result files give a sound value or a clear refusal.

Set MANYARMS_FUZZ to a larger number of cases for a long run.
"""

import dataclasses
import io
import json
import os
import random
import re
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from study_support import EXAMPLES, SAMPLE, assert_same, rewritten

import manyarms as ma
from manyarms._util.errors import Problems
from manyarms.config.reservoirs import RESERVOIR_KEYS
from manyarms.policies import BUILT_IN
from manyarms.results.exports import as_json
from manyarms.study.file import read_study

CASES = int(os.environ.get("MANYARMS_FUZZ", "50"))
PIECES = [
    *(bytes([code]) for code in b",;\t\"'\n\r\0\xff\x7f-.[]{}=#019"),
    *(b"", b"e99", b"e-999", b"000", b"9" * 30, b"Total", b"nan", b"true", b"\xff" * 4),
    *(text.encode() for text in ("\ufeff", "\u2028", "²", "٣", "１", "\x1b[2J")),
]

pytestmark = pytest.mark.filterwarnings("error")
seeded = settings(max_examples=CASES, derandomize=True, database=None, deadline=None)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return shutil.copytree(EXAMPLES, tmp_path_factory.mktemp("fuzz") / "examples")


def damaged(content, seed):
    """With a few bytes overwritten, inserted, copied or cut."""
    chance, content = random.Random(seed), bytearray(content)
    for _ in range(chance.choice([1, 1, 2, 4])):
        start, source = (chance.randint(0, len(content)) for _ in range(2))
        piece = chance.choice(
            [*chance.sample(PIECES, 2), chance.randbytes(1), content[source : source + 20]]
        )
        content[start : start + chance.choice([len(piece)] * 6 + [0, 0, 1, 9, 9999])] = piece
    return bytes(content)


def damaged_inside(content, seed, members):
    """A zip archive whose checksums are right, so that the damage reaches the reader behind."""
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(out := io.BytesIO(), "w") as new,
    ):
        victim = random.Random(seed).choice([name for name in old.namelist() if members in name])
        for name in old.namelist():
            new.writestr(name, damaged(old.read(name), seed) if name == victim else old.read(name))
    return out.getvalue()


READERS = {
    "ratings": lambda source: ma.TableReservoir.from_counts(
        source, {"unfunny": 1, "somewhat_funny": 2, "funny": 3}
    ),
    "clicks": lambda source: ma.TableReservoir.from_rates(
        source, "clicks", "views", arm="headline", where={"day": [1, 2]}
    ),
    "latencies": lambda source: ma.TableReservoir.from_log(source, "server", "ms", maximize=False),
}


def check_table(kind, source):
    try:
        table = READERS[kind](source)
    except ValueError as error:
        assert re.fullmatch(r"(t\.\w+|the table)[,:] .+", str(error))  # noqa: PT017
    else:
        low, high = table.reward_range
        assert low <= table.means.min() <= table.best_mean <= table.means.max() <= high
        assert np.isfinite(ma.simulate(ma.UCBV(arms=3), table, 20, rng=1).regret).all()


@pytest.mark.parametrize("kind", READERS)
@pytest.mark.parametrize("form", ["utf-8", "utf-16", "parquet"])
def test_damaged_tables(folder, kind, form):
    frame = pd.read_csv(EXAMPLES / f"made-up-{kind}.csv")
    path = folder / ("t.parquet" if form == "parquet" else "t.csv")
    if form == "parquet":
        content = frame.to_parquet(compression=None)
    else:
        content = frame.to_csv(index=False, sep="," if form == "utf-8" else ";").encode(form)
    for seed in range(CASES):
        path.write_bytes(damaged(content, seed))
        check_table(kind, path)


def test_damaged_workbooks(folder):
    pd.read_csv(EXAMPLES / "made-up-clicks.csv").to_excel(path := folder / "t.xlsx")
    content = path.read_bytes()
    for seed in range(CASES // 10):  # each takes a process
        path.write_bytes(
            damaged_inside(content, seed, "sheet") if seed % 4 else damaged(content, seed)
        )
        check_table("clicks", path)


CELLS = st.one_of(
    st.none() | st.integers() | st.floats() | st.decimals() | st.dates() | st.binary(max_size=2),
    st.text("019.,e-+ ²٣Total", max_size=6) | st.lists(st.integers(), max_size=1),
    st.sampled_from([10**400, 10**5000, 1j, True, pd.NA, pd.NaT, np.float16(1), "\ud800"]),
)


@seeded
@given(st.sampled_from(list(READERS)), st.lists(st.tuples(st.integers(0), CELLS), max_size=2))
def test_any_cells(kind, changes):
    frame = pd.read_csv(EXAMPLES / f"made-up-{kind}.csv")
    columns = frame.to_dict("list")
    for place, cell in changes:
        row, column = divmod(place % frame.size, len(columns))
        columns[frame.columns[column]][row] = cell
    check_table(kind, columns)


def check_study(folder, content):
    (folder / "study.toml").write_bytes(content)
    try:
        study = read_study(folder / "study.toml", {})
    except Problems as error:
        lines = str(error).splitlines()
        assert all(line.startswith("study.toml: ") and line.isprintable() for line in lines)
    else:
        assert study.jobs
        assert all(jobs.keys() == study.policies.keys() for jobs in study.jobs.values())


@pytest.mark.parametrize("name", ["tables", "best-arm", "policies"])
def test_damaged_study_files(folder, name):
    content = re.sub(b"#.*\n", b"", (EXAMPLES / f"{name}.toml").read_bytes())
    for seed in range(CASES):
        check_study(folder, damaged(content, seed))


ATOMS = st.sampled_from(
    [
        *("0", "1", "2", "-1", "0.5", "1e-320", "1e308", "9" * 400, "nan", "inf", "true"),
        *("2020-01-01", "{}", "[]", "{a = 1}", "{ms = [{}]}", '{region = "north"}', "[0, 200]"),
        *('""', '"."', '"~x"', '"\\u0000"', '"log"', '"ms"', '"server"', '"made-up-latencies.csv"'),
        *(
            '"uniform"',
            '"beta:0,-1"',
            '"beta(1e308,1e-308)"',
            '"uniform:self=1"',
            '"rv_continuous"',
        ),
    ]
)
VALUES = st.recursive(
    ATOMS, lambda v: st.lists(v, max_size=3).map(", ".join).map("[{}]".format), max_leaves=4
)
BASES = [
    {"beta": "1"},
    {"distribution": '"beta(1, 2)"', "beta": "2"},
    {"table": '"made-up-latencies.csv"', "arm": '"server"', "reward": '"ms"', "beta": "1"},
]


@seeded
@given(st.data(), st.sampled_from(BUILT_IN), st.sampled_from(BASES))
def test_any_values_give_a_study_or_its_problems(folder, data, policy, base):
    def table(fixed, keys, separator):
        changes = data.draw(st.dictionaries(st.sampled_from(keys), VALUES, max_size=2))
        return separator.join(f"{key} = {value}" for key, value in (fixed | changes).items())

    top = ["horizon", "replications", "seed", "checkpoints", "figures", "metrics", "bound", "slope"]
    fields = ["name", "policy", *(field.name for field in dataclasses.fields(policy))]
    policies = table({"policy": f'"{policy.__name__}"'}, fields, ", ")
    reservoirs = table(base, ["name", *RESERVOIR_KEYS], ", ")
    lines = table({"horizon": "50"}, top, "\n")
    check_study(
        folder, f"{lines}\npolicies = {{{policies}}}\nreservoirs = {{{reservoirs}}}".encode()
    )


def loaded_or_none(path):
    try:
        return ma.load(path)
    except (ValueError, MemoryError) as error:
        refusal = str(error)
    assert path.name in refusal
    return None


def test_damaged_bytes_never_give_other_numbers(folder):
    for seed in range(CASES):
        (folder / "result.npz").write_bytes(damaged(SAMPLE.read_bytes(), seed))
        if (results := loaded_or_none(folder / "result.npz")) is not None:
            assert_same(results, ma.load(SAMPLE))


def test_any_arrays_are_refused_or_usable(folder):
    for seed in range(CASES):
        (folder / "result.npz").write_bytes(damaged_inside(SAMPLE.read_bytes(), seed, "npy"))
        if (results := loaded_or_none(folder / "result.npz")) is not None:
            check_usable(results, folder)


def check_usable(results, folder):
    assert "regret" in str(results)
    assert json.loads(as_json(results.by_reservoir(), {}))["horizon"] == 100
    results.save(folder / "again.npz")
    assert_same(ma.load(folder / "again.npz"), results)


def places(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from places(node[key])


@seeded
@given(st.data())
def test_any_metadata_is_refused_or_usable(folder, data):
    scratch = folder / "result.npz"
    words = st.sampled_from(["table", "power", "beta", "result", "KLAIR", ""]) | st.text(max_size=3)
    values = st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | words,
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner, max_size=2),
        max_leaves=3,
    )

    def edit(header, _):
        if data.draw(st.booleans()):  # alone, a result has no other to disagree with
            del header["results"][1]
        node, key = data.draw(st.sampled_from(list(places(header))))
        if data.draw(st.booleans()):
            node[key] = data.draw(values)
        else:
            del node[key]

    if (results := loaded_or_none(rewritten(scratch, edit))) is not None:
        check_usable(results, folder)
