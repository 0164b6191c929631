"""Any text gives a sound table or a clear refusal, however it is cut into blocks.

Set MANYARMS_FUZZ to a larger number of cases for a long run.
"""

import csv
import io
import json
import os
import random
import re

import pytest

from manyarms import TableReservoir
from manyarms.tables import delimited

CASES = 2 * int(os.environ.get("MANYARMS_FUZZ", "50"))
NUMBERS = ["0", "1", "2", "30", "30", "400"]
LABELS = ["a", "b", '"c,d"']
ODD = [
    *("", " ", "NA", "0.5", '"1,250"', "1.000", "1 000", "-1", "1e308", "-1e308", "inf", "٣", "²"),
    *("4.5%", "%", "1,250%", "mean", "a Average", "4294967295", "Total,", "Grand Max"),
    *("Total", "a Total", "Total: x", "Grand Total", "Average", "all", "#REF!", "2024-01-01", "x"),
    *('"', '""', '"a\nb"', ' "a"', '"a" b', ",", ";", "\r", "\0", "\x1f", "\ufeff", "\u2028", "é"),
]
READERS = [
    lambda path, **options: TableReservoir.from_log(path, "arm", "x", **options),
    lambda path, **options: TableReservoir.from_log(path, [0, 1], 2, header=False, **options),
    lambda path, **options: TableReservoir.from_log(path, "arm", "x", where={"y": 30}, **options),
    lambda path, **options: TableReservoir.from_rates(path, "x", "y", **options),
    lambda path, **options: TableReservoir.from_counts(
        path, {"x": 0, "y": 1}, arm="arm", **options
    ),
    lambda path, **options: TableReservoir.from_columns(path, ["x", "y"], **options),
    lambda path, **options: TableReservoir.from_columns(path, **options),
]


def any_text(chance):
    rows = [["arm", "x", "y"]] * (chance.random() < 0.8)
    for _ in range(chance.randrange(7)):
        rows.append([chance.choice(LABELS), *chance.choices(NUMBERS, k=2)])
    for row in chance.choices(rows, k=chance.randrange(5)) if rows else ():
        row[chance.randrange(3)] = chance.choice(ODD)
    sep, end = chance.choice([",", ",", ";", "\t", "::", " "]), chance.choice(["\n", "\r\n", "\r"])
    return end.join(map(sep.join, rows)) + end * chance.randrange(3)


def outcome(read, path, skip_invalid):
    try:
        table = read(path, skip_invalid=skip_invalid)
    except ValueError as error:
        message = str(error)
    else:
        assert (
            table.reward_range[0] <= table.means.min() <= table.best_mean <= table.reward_range[1]
        )
        return table, table.names, table.skipped
    assert re.fullmatch(r"t\.\w+[,:] .+", message)
    return message


@pytest.mark.filterwarnings("error")
def test_any_text(tmp_path, monkeypatch):
    path, tables = tmp_path / "t.csv", 0
    for seed in range(CASES):
        chance = random.Random(seed)
        path.write_bytes(any_text(chance).encode())
        arguments = chance.choice(READERS), path, chance.random() < 0.5
        whole = outcome(*arguments)
        with monkeypatch.context() as patch:
            patch.setattr(delimited, "BLOCK_SIZE", 30)
            in_blocks = outcome(*arguments)
        assert isinstance(in_blocks, str) if isinstance(whole, str) else in_blocks == whole, seed
        tables += not isinstance(whole, str)
    assert tables > CASES / 5


def any_json(chance, depth=2):
    if depth and chance.random() < 0.3:
        keys = chance.sample(["arm", "x", "y", "", "a.b", "X"], chance.randrange(4))
        items = {key: any_json(chance, depth - 1) for key in keys}
        return items if chance.random() < 0.7 else list(items.values())
    return chance.choice([None, True, 0.5, 10**30, float("nan"), "\ud800", chance.choice(ODD)])


@pytest.mark.filterwarnings("error")
def test_any_json(write):
    tables = 0
    for seed in range(CASES):
        chance = random.Random(seed)
        records = [
            {"arm": chance.choice("ab"), "x": chance.randrange(9), "y": 30} for _ in range(4)
        ]
        for record in chance.choices(records, k=chance.randrange(3)):
            record[chance.choice(["arm", "x", "y", "z"])] = any_json(chance)
        arguments = chance.choice(READERS), chance.random() < 0.5
        texts = json.dumps(records), "\n".join(map(json.dumps, records))
        array, by_line = (outcome(arguments[0], write(t, "t.json"), arguments[1]) for t in texts)
        assert isinstance(by_line, str) if isinstance(array, str) else by_line == array, seed
        tables += not isinstance(array, str)
        cut = chance.randrange(len(text := chance.choice(texts)))
        outcome(
            arguments[0], write(text[:cut] + chance.choice(ODD) + text[cut + 1 :], "t.json"), True
        )
    assert tables > CASES / 5


def test_valid_text_and_its_lines_agree_with_the_csv_module(write, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 64)
    for seed in range(CASES):
        chance, file = random.Random(seed), io.StringIO()
        sep, end = chance.choice(",;\t|"), chance.choice(["\n", "\r\n", "\r"])
        quoting = chance.choice([csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
        writer = csv.writer(file, delimiter=sep, lineterminator=end, quoting=quoting)
        file.write(f"A title{end}" * chance.randrange(3))
        writer.writerow(["arm", "x", "note"])
        expected = {}
        for k in range(chance.randrange(1, 9)):
            arm, note = ("".join(chance.choices('ab ,;"\n\ré', k=5)) for _ in range(2))
            expected[" ".join(f"{k}{arm}".split())] = k
            writer.writerow([f"{k}{arm}", k, note])
            file.write(chance.choice(["", "", end, " " + end]))
        table = READERS[0](write(text := file.getvalue()), totals=False)
        assert dict(zip(table.names, table.means, strict=True)) == expected, seed
        for fault in f"z{sep}oops{sep}", f"z{sep}1":
            with pytest.raises(ValueError, match=f"line {len(text.splitlines()) + 1}[,:]"):
                READERS[0](write(text + fault), totals=False)
