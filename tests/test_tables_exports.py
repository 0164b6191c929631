"""Exports as their owners have them: no header, other formats, and rows to leave out."""

import bz2
import datetime as dt
import gzip
import json
import lzma
import zipfile
from contextlib import suppress
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from table_support import lines, log, means, rates

import manyarms as ma
from manyarms import TableReservoir
from manyarms.cli import main
from manyarms.tables import delimited, files, pooling

LOG = "arm,ms\na,1\nb,4\na,3\n"


RATINGS = lines("1,1,5,900 / 1,2,3,901 / 1,30,4,902 / 2,30,2,903 / 2,1,3,904")


@pytest.mark.parametrize("sep", [",", "\t", ";", "::", " ", "  \t"])
def test_no_header(write, sep):
    path = write(RATINGS.replace(",", sep))
    assert means(TableReservoir.from_log(path, 1, 2, header=False)) == {"1": 4, "2": 3, "30": 3}
    for arm, reward, line in ("1", "2", 2), ("5", "900", 1):
        with pytest.raises(ValueError, match=f"line {line}: this looks like a row of data"):
            TableReservoir.from_log(path, arm, reward)


def test_numbers_may_be_names(write):
    for text in "Stars\n1,2,3\n1,0,1\n", "item,1,2,3\n7,1,0,1\n":
        assert TableReservoir.from_counts(write(text), {"1": 1, "2": 2, "3": 3}).best_mean == 2


def test_separators_that_cannot_be_told(write):
    path = write("a|x,1\nb|y,2\n")
    with pytest.raises(ValueError, match="pass sep="):
        TableReservoir.from_log(path, 0, 1, header=False)
    assert TableReservoir.from_log(path, 0, 1, header=False, sep=",").names == ("a|x", "b|y")
    path = write('arm<>ms\n"a<>b"<>1\n')
    with pytest.raises(ValueError, match="give their separator as sep="):
        log(path)
    assert means(log(path, sep="<>")) == {"a<>b": 1}
    with pytest.raises(ValueError, match="no column '2' among '0', '1'"):
        TableReservoir.from_log(write("a,1\n"), 0, 2, header=False)


@pytest.mark.parametrize(
    "text",
    [
        '"arm" "ms" / "1" "a" 1 / "2" "b" 4 / "3" "a" 3',
        '"","arm","ms" / "1","a",1 / "2","b",4 / "3","a",3',
        "arm\tms / x\ta\t1 / y\tb\t4 / z\ta\t3",
        '"arm" "n" "ms" / "1" "a" 7 1 / "2" "b" 7 4 / "3" "a" 7 3',
        "arm,ms / 1,a,1 / 2,b,4 / 3,a,3",
        "arm,ms,, / a,1 / b,4 / a,3",
        "The arm and its ms / arm,ms / a,1 / b,4 / a,3",
        "  arm   ms /   a      1 /   b      4 /   a      3",
        'arm, ms / "a", "1" / "b", "4" / "a", "3"',
        "arm,ms / a,1 / b,4 / arm,ms / a,3",
    ],
)
def test_other_writers(write, text):
    assert means(log(write(lines(text)))) == {"a": 2, "b": 4}


def test_row_names_can_be_the_arms_but_a_decimal_comma_is_not_taken_for_one(write):
    path = write('"n" "ms"\n"a" 0 1\n"b" 0 4\n')
    assert means(TableReservoir.from_log(path, "", "ms")) == {"a": 1, "b": 4}
    with pytest.raises(ValueError, match="line 2: expected 2 cells, found 3"):
        log(write("arm,ms\na,0,5\nb,1,5\n"))


@pytest.mark.parametrize(
    ("body", "views"),
    [
        ('a,"1,250",1 / b,"1,200,000",1', [1250, 1200000]),
        ('a,"1,000",1 / b,400,1', [1000, 400]),
        ("a;1.250;1 / b;400;1", [1250, 400]),
        ("a;1\u202f250;1 / b;1'400;1", [1250, 1400]),
        ('a,"1,20,000",1 / b,"1,250.00",1', [120000, 1250]),
    ],
)
def test_thousands(write, body, views):
    head = "ad;views;clicks" if ";" in body else "ad,views,clicks"
    assert rates(write(lines(f"{head} / {body}"))).observations.tolist() == views


def test_an_option_settles_a_reward_and_other_columns_do_not(write):
    path = write("arm;ms;share\na;1,250;5,2 %\n")
    assert [log(path, decimal=mark).best_mean for mark in ".,"] == [1250, 1.25]
    with pytest.raises(ValueError, match=r"may mean 1250 or 1\.25; name the decimal mark"):
        log(path, skip_invalid=True)
    with pytest.raises(ValueError, match=r"1\.234 is not a whole count"):
        rates({"ad": ["a", "b"], "views": ["9000", 1.234], "clicks": [1, 1]})


RUNS = {
    "arm": list("aaab"),
    "region": ["north", "North", "north", "NORTH."],
    "version": ["1.1", "1.1", "1.10", "1.1"],
    "rate": ["1e-3", "0.001", "0.1", "0,001"],
    "ms": [1, 3, 9, 4],
}


def test_where_ignores_case_and_keeps_text_apart_from_numbers():
    assert means(log(RUNS, where={"region": "north", "version": "1.1"})) == {"a": 2, "b": 4}
    assert log(RUNS, where={"version": 1.1}).observations.sum() == 4
    table = log(RUNS, where={"rate": "0.001"})
    assert (means(table), table.skipped) == ({"a": 2, "b": 4}, {"where": 1})
    assert len(log({**RUNS, "rate": [0.5, 0.5, 0.5, 1]}, where={"rate": "0.50"})) == 1
    with pytest.raises(ValueError, match="no row has region = nroth; did you mean 'north'"):
        log(RUNS, where={"region": ["north", "nroth"]})
    with pytest.raises(ValueError, match="no row has the values asked for in all of"):
        log(RUNS, where={"arm": "b", "version": "1.10"})


@pytest.mark.parametrize("day", ["2024-01-02", dt.date(2024, 1, 2), np.datetime64("2024-01-02")])
def test_where_matches_dates(day):
    times = pd.Series(pd.to_datetime(["2024-01-01 00:00", "2024-01-02 00:00", "2024-01-02 13:30"]))
    for column in times, times.dt.tz_localize("Asia/Tokyo"), times.dt.date, times.astype(str):
        frame = pd.DataFrame({"arm": list("abc"), "ms": [1, 2, 4], "day": column})
        assert log(frame, where={"day": day}).names == ("b", "c")
    frame["day"] = times
    assert log(frame, where={"day": pd.Timestamp("2024-01-02")}).names == ("b",)


def test_nulls_neither_merge_arms_nor_join_one(tmp_path):
    ids = [2**62 + 1, 2**62 + 2, None]
    for column in pa.array(ids), pa.array([*map(str, ids[:2]), None]).dictionary_encode():
        arrow = pa.table({"arm": column, "ms": [1, 2, 9]})
        pq.write_table(arrow, tmp_path / "t.parquet")
        frame = arrow.to_pandas(types_mapper=pd.ArrowDtype)
        for source in arrow, frame, tmp_path / "t.parquet", arrow.to_pydict():
            table = log(source)
            assert means(table) == {str(ids[0]): 1, str(ids[1]): 2}
            assert table.skipped == {"no label": 1}
    assert len(log({"arm": pd.Categorical(ids), "ms": [Decimal("0.1")] * 3})) == 2


def test_periods_and_intervals_are_labelled_as_they_print():
    months = pd.Series(pd.period_range("2024", periods=2, freq="M"))
    assert log({"arm": months, "ms": [1, 2]}).names == ("2024-01", "2024-02")
    assert log({"arm": pd.Series(pd.cut([1], [0, 2])), "ms": [1]}).names == ("(0, 2]",)


def test_parquet_checksums(tmp_path):
    path = tmp_path / "t.parquet"
    table = pa.table({"arm": ["a", "a"], "ms": [1.5, 2.5]})
    options = {"compression": None, "use_dictionary": False, "write_statistics": False}
    pq.write_table(table, path, write_page_checksum=True, **options)
    path.write_bytes(path.read_bytes().replace(np.float64(2.5).tobytes(), np.float64(7).tobytes()))
    with pytest.raises(ValueError, match=r"not a readable Parquet file.*CRC"):
        log(path)


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        (["b", "#DIV/0!", "#N/A"], "'#N/A' is not a number"),
        (["b", "=B2*2", "=C2"], "the formula has no saved result"),
        (["#REF!", 5, 1], "the label is a spreadsheet's error"),
    ],
)
def test_workbook_cells_without_a_value(tmp_path, row, problem):
    book = openpyxl.Workbook()
    for cells in ["ad", "views", "clicks"], ["a", 10, 1], row:
        book.active.append(cells)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match=f"row 3, column '.*': {problem}.*skip_invalid=True"):
        rates(tmp_path / "t.xlsx")


def test_a_merged_label_belongs_to_each_of_its_rows(tmp_path):
    frame = pd.DataFrame({"arm": [7, 7, 8], "day": [1, 2, 1], "ms": [1, 3, 4]})
    frame.set_index(["arm", "day"]).to_excel(tmp_path / "t.xlsx")
    assert means(log(tmp_path / "t.xlsx")) == {"7": 2, "8": 4}


def test_a_merged_label_of_an_ods_file_does_too(tmp_path):
    def row(label, ms, repeated=1):
        number = f'<table:table-cell office:value="{ms}"/>'
        cells = f'<table:table-cell table:number-columns-repeated="2"/>{label}{number}'
        return f'<table:table-row table:number-rows-repeated="{repeated}">{cells}</table:table-row>'

    text = '<table:table-cell table:number-rows-spanned="{}" office:string-value="{}"/>'.format
    covered = "<table:covered-table-cell/>"
    rows = [
        row(text(1, "arm"), 0).replace('value="0"', 'string-value="ms"'),
        row(text(3, "a"), 1) + row(covered, 4, repeated=2),
        row("<table:table-cell/>", 9),
        row(text(99, "b"), 6) + row(covered, 8),  # too long, as pandas writes it
        row(text(1, "c"), 5),
    ]
    notes = f'<table:table table:name="notes">{row(text(9, "x"), 0)}</table:table>'
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest></manifest:manifest>")
        sheets = f'{notes}<table:table table:name="log">{"".join(rows)}</table:table>'
        archive.writestr("content.xml", f"<office:spreadsheet>{sheets}</office:spreadsheet>")
    table = log(tmp_path / "t.ods")
    assert (means(table), table.skipped) == ({"a": 3, "b": 7, "c": 5}, {"no label": 1})


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ("señor", "São Paulo")),
        ("cp1252", ("it’s", "25° ½")),
        ("cp1252", ("ÉÈ", "Ærø")),
        ("utf-8", ("№0", "coding: cp1252 ½")),
        ("utf-16", ("Łódź", "東京")),
        ("cp1250", ("żółta filiżanka", "łyżka stołowa")),
        ("cp1251", ("красный чайник", "синяя кружка")),
        ("cp932", ("東京の赤いやかん", "大阪の青い急須")),
        ("gb18030", ("红色水壶", "蓝色茶壶")),
        ("cp949", ("빨간 주전자", "파란 찻주전자")),
    ],
)
def test_the_encoding_is_detected_and_named(write, encoding, names):
    path = write("arm,ms\n{},1\n{},2\n".format(*names).encode(encoding))
    table = log(path)
    assert table.names == names
    assert f"read as {encoding}" in repr(table)


def test_headers_and_totals_in_a_code_page(write):
    path = write(
        lines("ad,views,clicks / Москва,100,3 / Омск,102,5 / Итого,202,8").encode("cp1251")
    )
    assert means(rates(path)) == {"Москва": 0.03, "Омск": 5 / 102}
    path = write(lines("页面,得分 / 甲,1 / 乙,3").encode("gbk"))
    assert means(TableReservoir.from_log(path, "页面", "得分")) == {"甲": 1, "乙": 3}
    with pytest.raises(ValueError, match="read as cp1252, and if that is wrong, pass encoding="):
        TableReservoir.from_log(path, "页面", "得分", encoding="cp1252")


CODE_PAGES = {
    "cp1252": ("£5 été", "£5 ète"),
    "cp1250": ("łyżka", "łyźka"),
    "cp1251": ("чай №1", "чаи №1"),
    "cp932": ("ポット表", "ポット能"),
    "gb18030": ("红色1", "蓝色1"),
    "cp949": ("빨간", "파란"),
}


@pytest.mark.parametrize("encoding", CODE_PAGES)
@pytest.mark.parametrize("sep", ",;|")
def test_a_wrong_encoding_changes_no_number(write, encoding, sep):
    a, b = CODE_PAGES[encoding]
    text = lines(f"arm,ms / {a},12 / {b},30 / {a},14").replace(",", sep)
    for guess in [None, *CODE_PAGES]:
        with suppress(ValueError):
            assert log(write(text.encode(encoding)), encoding=guess).means.tolist() == [13, 30]


@pytest.mark.parametrize(
    "text", ["thé|900|30|2 / Zoé|901|30|2 / Noé|902|30|2", "Â1Â2,900,30,2 / b,901,30,2"]
)
def test_a_guess_never_swallows_a_separator_or_a_digit(write, monkeypatch, text):
    monkeypatch.setattr(files, "_detect", lambda data: "gb18030")
    path, options = write(lines(text).encode("cp1252")), {"header": False, "skip_invalid": True}
    with pytest.raises(ValueError, match=r"line 1: read as gb18030, which is a guess.*encoding="):
        TableReservoir.from_rates(path, 2, 1, arm=0, **options)
    table = TableReservoir.from_rates(path, 2, 1, arm=0, encoding="cp1252", **options)
    assert table.means[0] == 30 / 900


def test_a_row_that_a_guess_may_have_split_is_never_skipped(write, monkeypatch):
    monkeypatch.setattr(files, "_detect", lambda data: "cp1252")
    path = write(lines("ad|views|clicks / ポ|424|86 / a|405|22").encode("cp932"))
    with pytest.raises(ValueError, match=r"line 2: read as cp1252, which is a guess.*encoding="):
        rates(path, skip_invalid=True)
    assert rates(path, encoding="cp932").names == ("ポ", "a")


def test_a_letter_may_hold_the_byte_of_a_separator_that_is_not_in_use(write):
    text = "arm,ms\n東京のレポート,1\n大阪の青いポット,2\n"
    assert log(write(text.encode("cp932"))).names == ("東京のレポート", "大阪の青いポット")


def test_a_wrongly_decoded_letter_is_not_a_digit(write):
    with pytest.raises(ValueError, match="'5¹' is not a number"):
        log(write("arm,ms\na,5№\n".encode("cp1251")), encoding="cp1252")


def test_a_byte_order_mark_is_believed(write):
    path = write("\ufeffarm,ms\ncafé,1\ncafé,1\n".encode() + b"caf\xe9,0\n")
    with pytest.raises(ValueError, match="line 4: not utf-8 text"):
        log(path)


def test_an_encoding_that_is_given(write):
    path = write("arm,ms\nŁódź,1\n".encode("iso8859-2"))
    assert log(path, encoding="Latin2").names == ("Łódź",)
    with pytest.raises(ValueError, match=r"not utf-8 text .* encoding="):
        log(path, encoding="utf8")


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed(write, monkeypatch, suffix):
    packed = PACKERS[suffix](LOG.encode() + b"\n" * 999)
    assert log(write(packed, f"t.csv.{suffix}")) == log(write(LOG))
    with pytest.raises(ValueError, match="not a readable compressed file"):
        log(write(packed[:-9], f"t.csv.{suffix}"))
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 500)
    with pytest.raises(ValueError, match="unpacked, is past the limit"):
        log(write(packed, f"t.csv.{suffix}"))


def test_zip(tmp_path, write):
    with zipfile.ZipFile(path := tmp_path / "t.zip", "w") as archive:
        archive.writestr("logs/t.jsonl", '{"arm": "a", "ms": 1}')
        archive.writestr("__MACOSX/logs/._t.jsonl", "")
    assert means(log(path)) == {"a": 1}
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("u.csv", LOG)
    with pytest.raises(ValueError, match="must hold one file, not 2"):
        log(path)


def test_json_lines(write):
    records = [
        {"arm": 2**64 + 1, "ms": True, "notes": [1]},
        {"arm": "2024-01-01", "ms": 0.5, "notes": {"a": 1}},
        {"arm": 2**64, "ms": None},
        {"ms": 3},
    ]
    text = "\n\n".join(map(json.dumps, records))
    table = log(write(text, "t.jsonl"))
    assert means(table) == {str(2**64 + 1): 1, "2024-01-01": 0.5}
    assert (table.left_out, table.skipped) == (1, {"no label": 1, "no reward": 1})
    with pytest.raises(ValueError, match="line 7: not a JSON object"):
        log(write(text[:-1], "t.jsonl"))


def test_a_json_array_and_nested_keys(write):
    records = [
        {"arm": {"name": "a"}, "grade": {"judge": {"ok": True}}},
        {"arm": {"name": "a"}, "grade": {"judge": {"ok": False}}},
        {"arm": {"name": "b"}, "grade": {"judge": {"ok": True}}},
        {"arm": {"name": "b"}, "grade": None},
    ]
    paths = [
        write(json.dumps(records, indent=2), "t.json"),
        write("\n".join(map(json.dumps, records)), "t.jsonl"),
        write(b"", "t.parquet"),
    ]
    pq.write_table(pa.Table.from_pylist(records), paths[2])
    for path in paths:
        table = TableReservoir.from_log(path, "arm.name", "Grade.Judge.OK")
        assert (means(table), table.skipped) == ({"a": 0.5, "b": 1}, {"no reward": 1})
        by_object = TableReservoir.from_log(path, "arm", "grade.judge.ok")
        assert by_object.names == ("{'name': 'a'}", "{'name': 'b'}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"arm": "a", "ms": 1},\n{"arm": "a", "ms": "x"}]', "record 2, column 'ms': 'x' is not"),
        ('[{"arm": "a", "ms": 1},\n{"arm": "a", "ms": }]', "line 2: not a JSON array"),
        ("[]", "no column 'ms' among none"),
        ('[["a", 1]]', "item 1 of the array is not a JSON object; to flatten"),
        ('{"rows": [{"arm": "a", "ms": 1}]}', "no column 'ms' among 'rows'; to flatten"),
        ('{\n"a": {"ms": [1, 2]}\n}', "line 1: not a JSON object on one line.*; to flatten"),
        ('{"arm": ["a"], "ms": [1]}', "column 'ms': this holds several values; to flatten"),
    ],
)
def test_other_json_is_refused_with_its_place_or_a_way_to_flatten_it(write, text, message):
    with pytest.raises(ValueError, match=message):
        log(write(text, "t.json"))


@pytest.mark.parametrize(
    "text",
    [
        "arm,ms / a,4.5% / b,12.0% / c,0 / d,-0.7%",
        "arm;ms / a;4,5 % / b;12\xa0% / c;0% / d;−0,7％",
        "arm;ms / a;%4,5 / b;%12 / c;%0 / d;%-0,7",
    ],
)
def test_percentages(write, text):
    assert means(log(write(lines(text)))) == {"a": 0.045, "b": 0.12, "c": 0, "d": -0.007}


def test_doubtful_percentages(write):
    with pytest.raises(ValueError, match="line 3, column 'ms': 12 has no percent sign"):
        log(write(lines("arm,ms / a,4.5% / b,12")), skip_invalid=True)
    with pytest.raises(ValueError, match=r"'1,250%' may mean 12\.5 or 0\.0125"):
        log(write(lines("arm;ms / a;1,250%")))


@pytest.mark.parametrize("sep", ["\t", ",", ";"])
@pytest.mark.parametrize("quote", ["", '"'])
def test_one_more_cell_in_each_row_is_never_shifted(write, sep, quote):
    rows = [["arm", "ms", "seconds"], ["1", "0.5", "12", "7"], ["2", "0.9", "21", "9"]]
    path = write("\n".join(sep.join(quote + cell + quote for cell in row) for row in rows))
    with pytest.raises(ValueError, match=r"line 2: expected 3 cells, found 4.*name every column"):
        log(path)
    with pytest.raises(ValueError, match=r"no rows of data; 2 left out \(wrong number of cells\)"):
        log(path, skip_invalid=True)


def test_missing_columns_are_sought_in_the_header_and_not_in_the_data(write):
    with pytest.raises(ValueError, match="line 1: no column 'clicks' among '', 'wins', 'games'"):
        rates(write(lines(",wins,games / red,3,10 / blue,6,10")))


def test_a_column_for_each_arm(write):
    wide = lines("Ad A,Ad B,Ad C / 1,0,0 / 0,0,0 / 1,1,0 / 0,0,0")
    expected = {"Ad A": 0.5, "Ad B": 0.25, "Ad C": 0}
    indexed = pd.read_csv(write(wide)).to_csv()
    for text in wide, "Clicks by ad,,\n\n" + wide, wide.replace(",", ";"), indexed:
        assert means(TableReservoir.from_columns(write(text))) == expected
    assert means(TableReservoir.from_columns(write(wide), ["ad_b"])) == {"Ad B": 0.25}
    table = TableReservoir.from_columns({"a": [1, 2], "b": [4], "c": []})
    assert (means(table), table.left_out) == ({"a": 1.5, "b": 4}, 1)
    days = write(lines("day,a,b / Mon,1,5 / Tue,3,7 / Total,4,12"))
    assert means(TableReservoir.from_columns(days, ["a", "b"])) == {"a": 2, "b": 6}
    frame = pd.DataFrame({"a": [1, 2, 3]}, index=pd.Index([5, 9, 2], name="user"))
    assert means(TableReservoir.from_columns(frame)) == {"a": 2}
    assert TableReservoir.from_columns(write("0,1\n1,1\n"), header=False).names == ("0", "1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("day,a / Mon,1 / Tue,3", "column 'day': it holds no numbers; name the arms"),
        ("round,a / 1,0 / 2,1 / 3,0", "column 'round': it numbers the rows; name the arms"),
        ("0,1 / 1,1", "line 1: this looks like a row of data"),
        ("a,a / 1,1", "two columns are named 'a'"),
        ("a,b / 1,1 / 0,x", "line 3, column 'b': 'x' is not a number"),
    ],
)
def test_columns_that_may_not_be_arms(write, text, message):
    with pytest.raises(ValueError, match=message):
        TableReservoir.from_columns(write(lines(text)))


def test_an_arm_named_by_several_columns(write):
    path = write(lines("depth,rate,ms / 2,0.1,1 / 2,,6 / 4,0.1,9 / 2.0,0.1,3 / ,,5"))
    table = TableReservoir.from_log(path, ["depth", "rate"], "ms")
    assert (means(table), table.skipped) == ({"2, 0.1": 2, "2, ": 6, "4, 0.1": 9}, {"no label": 1})


def test_what_is_left_out_is_counted_by_cause(write):
    path = write(lines("arm,ms / z,NA / NA,1 / z,2 / ,3 / y, / x,-inf / z,99 / z,1,1 / , / z,oops"))
    with pytest.raises(ValueError, match=r"line 9: expected 2 cells.*skip_invalid=True"):
        log(path)
    table = log(path, skip_invalid=True, reward_range=(0, 10))
    assert (table.names, table.means.tolist(), table.left_out) == (("NA", "z"), [1, 2], 2)
    assert table.skipped == {
        **{"wrong number of cells": 1, "no label": 1, "no reward": 2, "not a number": 2},
        "outside reward_range": 1,
    }
    summary = str(ma.simulate(ma.UCBV(arms=2), table, 10, rng=1))
    for text in repr(table), summary:
        assert "from 1 observation" in text
        assert "read as utf-8, skipped (wrong number of cells: 1, no label: 1, no rew" in text


def test_impossible_counts_can_be_skipped(write):
    path = write(lines("ad,views,clicks / a,1,2 / b,30,9 / c,5,-1 / d,5,0.5 / e,5, / f,NA,NA"))
    with pytest.raises(ValueError, match="skip_invalid=True"):
        rates(path)
    table = rates(path, skip_invalid=True)
    assert (means(table), table.left_out) == ({"b": 0.3}, 5)
    causes = "missing count", "negative count", "fractional count", "more successes than trials"
    assert table.skipped == dict.fromkeys(causes, 1)


@pytest.mark.parametrize("decimals", [0, 2])
def test_the_size_of_blocks_changes_nothing(write, monkeypatch, decimals):
    rng = np.random.default_rng(1)
    arms, values = rng.integers(9, size=600), rng.normal(0, 0.6, 600).round(decimals)
    rows = [f'{arm},{value},"x,y"' for arm, value in zip(arms, values, strict=True)]
    rows[200], rows[400] = rows[200].replace("x,", "x\r\n"), rows[400] + "\r\n\r\n3,NA,"
    path = write("\r\n".join(["arm,ms,note", *rows]))
    whole = log(path)
    assert means(whole) == pytest.approx({str(k): values[arms == k].mean() for k in range(9)})
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 301)
    monkeypatch.setattr(pooling, "PART", 8)
    assert (log(path), log(path).means.tolist()) == (whole, whole.means.tolist())
    with pytest.raises(ValueError, match="line 605, column 'ms': 'x' is not a number"):
        log(write(path.read_bytes() + b"\r\n1,x,"))


@pytest.mark.parametrize(
    ("text", "flags", "keys"),
    [
        (
            "é#x#1,250\né#x#no\nb#y#2\n",
            "--no-header --sep # --encoding cp850 --decimal , --skip-invalid "
            "--arm 0 --arm 1 --reward 2",
            'header = false, sep = "#", encoding = "cp850", decimal = ",", skip_invalid = true, '
            "arm = [[0, 1]], reward = 2",
        ),
        ("a,b,c\n1.25,2,7\n", "--columns a --columns b", 'columns = ["a", "b"]'),
        ("a,b\n1.25,2\n", "--layout columns", 'layout = "columns"'),
    ],
)
def test_every_option_has_its_flag_and_study_key(write, tmp_path, capsys, text, flags, keys):
    path = write(text.encode("cp850"))
    expected = log({"arm": ["a", "b"], "ms": [1.25, 2]}).digest
    main(["run", "--table", str(path), *flags.split(), "--horizon", "9", "--beta", "1", "--json"])
    assert expected in capsys.readouterr().out
    study = 'horizon = 9\nfigures = []\npolicies = [{policy = "UCBAIR"}]\n'
    study += f'reservoirs = [{{table = "t.csv", beta = 1, {keys}}}]'
    (results,) = ma.run_study(write(study, "s.toml"), tmp_path / "out", replications=1).values()
    assert results["UCBAIR"].metadata["reservoir"]["digest"] == expected
