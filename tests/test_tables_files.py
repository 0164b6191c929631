"""Files as people and spreadsheets write them: the same arms, or an error that says where."""

import csv
import os
import re
import sys
import venv
import zipfile
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from manyarms.reservoirs.table import TableReservoir
from manyarms.tables import delimited, files, sources, workbook

CLEAN = "ad,page_views,clicks\nCafé €5,1250,30\nb,282,47\nc,40,0\n"
NAMES = ("Café €5", "b", "c")
MEANS = [30 / 1250, 47 / 282, 0]
COLUMNS = {"ad": NAMES, "Page views": [1250, 282, 40], "clicks": [30, 47, 0]}


def rates(source, arm="ad"):
    return TableReservoir.from_rates(source, "clicks", "page_views", arm=arm)


def log(source):
    return TableReservoir.from_log(source, "arm", "ms")


def is_clean(table):
    return (table.names, table.means.tolist(), table.left_out) == (NAMES, MEANS, 0)


SPELLINGS = {
    "clean": CLEAN,
    "names": CLEAN.replace("ad,page_views,clicks", " AD ,Page Views,Clicks_"),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "decimal comma": CLEAN.replace(",", ";").replace("282", "282,0"),
    "decimal point": CLEAN.replace("282", "282.0").replace("1250", "1.25e3"),
    "three decimals": CLEAN.replace("282", "282.000").replace(",0\n", ",0.000\n"),
    "thousands": CLEAN.replace("1250", '"1,250"'),
    "spaced thousands": CLEAN.replace("1250", "1 250"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": 'sep=,\n"Report; 12" screens\nclicks,all\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\nb", "\n\n,,\n  \n\xa0,,\nb") + ",,,,\n",
    "trailing separator": CLEAN.replace("\n", ",\n").replace("clicks,", "clicks"),
    "line breaks": CLEAN.replace("page_views", '"page\nviews"').replace("Café €5", '"Café\n€5"'),
    "a break that ends a name": CLEAN.replace("page_views", '"page views\n"'),
    "total": CLEAN + "Grand Total,1572,77\n",
    "total first": CLEAN.replace("clicks\n", "clicks\nGesamt:,1572,77\n"),
    **{code: CLEAN.encode(code) for code in ("utf-8-sig", "utf-16", "utf-32", "cp1252")},
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings(write, spelling):
    table = rates(str(write(SPELLINGS[spelling])))
    assert is_clean(table)
    assert table == rates(COLUMNS)


@pytest.mark.parametrize(
    "names", [("№0", "a1b2c3 Café Zürich1"), ("\x1b[32mWell, café time\x1b[0m", "bb")]
)
def test_noisy_utf8_is_still_utf8(write, names):
    assert log(write("arm\tms\n" + "".join(f"{name}\t1\n" for name in names))).names == names


def test_an_accent_far_down_a_file(write):
    text = "arm,ms\n" + "a,1\n" * 50_000 + "é,2\n"
    assert log(write(text.encode("cp1252"))).names == ("a", "é")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1250", "1.000", "line 2, column 'page_views': '1.000' may mean 1000 or 1;"),
        ("1250", "1,250", "line 2: expected 3 cells, found 4; put quotes around a cell with ','"),
        ("1250,30", "1,250,", "line 2: expected 3 cells, found 4"),
        ("47", "283", "line 3, column 'clicks': 283 is more than the trials"),
        ("47", "-1", "line 3, column 'clicks': -1 is a negative count"),
        ("47", "4.5", "line 3, column 'clicks': 4.5 is not a whole count"),
        ("47", "", "line 3, column 'clicks': the cell is empty"),
        ("47", "n/a", "line 3, column 'clicks': 'n/a' is not a number"),
        ("47", "4%", "line 3, column 'clicks': '4%' is a percentage, not a count"),
        ("282", "1e16", "line 3, column 'page_views': 1e+16 takes the sum of counts"),
        ("282", "1e999", "line 3, column 'page_views': '1e999' is too large"),
        (",47", "", "line 3: expected 3 cells, found 2"),
        ("\nb", '\n"b', "line 3: unbalanced quotes"),
        ("47\n", '"47\n', "line 3: a quote opens here and swallows the rows down to line 4"),
        ("b,282,47\nc", '"b,282,47\nc"', "line 3: a quote opens here and swallows the rows down"),
        ("b,282,47\nc,40", '"b\nb",282,47\nc,x', "line 5, column 'page_views'"),
        ("clicks", "taps", "line 1: no column 'clicks' among 'ad', 'page_views', 'taps'"),
        ("clicks", "Clicks,CLICKS", "line 1: 2 columns are named 'clicks'"),
        (CLEAN, "ad,page_views,clicks\n", "there are no rows of data"),
        (CLEAN, "", "is the file empty?"),
    ],
)
def test_faults_name_their_place(write, old, new, message):
    with pytest.raises(ValueError, match=rf"^t\.csv.*{re.escape(message)}.*\Z"):
        rates(write(CLEAN.replace(old, new)))


def test_quotes_that_swallow_rows_in_an_unused_column(write):
    text = 'page_views,clicks,note\n9,1,"Hi, she said\n8,2,x\n7,3,a, b"\n'
    with pytest.raises(ValueError, match=r"line 2: a quote opens here .* line 4"):
        rates(write(text), arm=None)


@pytest.mark.parametrize(
    ("delimiter", "cells", "outcome"),
    [
        (";", ["1,250", "0,5"], [1.25, 0.5]),
        (";", ["1.250", "0.5"], [1.25, 0.5]),
        (",", ["1.250", "980"], [1.25, 980]),
        (",", ["−2", "１２"], [-2, 12]),
        (";", ["1,250", "980"], "line 2, column 'ms': '1,250' may mean"),
        (";", ["980", "1.250"], "line 3, column 'ms': '1.250' may mean"),
        (";", ["0,5", "1.250"], [0.5, 1250]),
        (";", ["0.5", "1,250"], [0.5, 1250]),
        (";", ["0,5", "2.5"], "line 3, column 'ms': '2.5' has another decimal mark"),
        (";", ["1.234,5", "2"], [1234.5, 2]),
    ],
)
def test_decimal_marks(write, delimiter, cells, outcome):
    path = write("arm|ms\na|{}\nb|{}\n".format(*cells).replace("|", delimiter))
    if isinstance(outcome, list):
        assert log(path).means.tolist() == outcome
    else:
        with pytest.raises(ValueError, match=outcome):
            log(path)


@pytest.mark.parametrize("cell", ["inf", "1_0", '"2,5"', "1e200", "0x1"])
def test_a_fault_after_the_first_block(write, monkeypatch, cell):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 100)
    good = 50
    with pytest.raises(ValueError, match=f"line {good + 2}, column 'ms'"):
        log(write("arm,ms\n" + "a,0.5\n" * good + f"a,{cell}\n"))


def test_limits(write, monkeypatch):
    monkeypatch.setattr(sources, "MAX_ROWS", 2)
    with pytest.raises(ValueError, match="limit of 2 rows"):
        rates(write(CLEAN))
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10)
    with pytest.raises(ValueError, match="bytes is past the limit"):
        rates(write(CLEAN))


def test_sources_that_are_not_tables(tmp_path):
    with pytest.raises(FileNotFoundError):
        rates(tmp_path / "absent.csv")
    with pytest.raises(ValueError, match="not a regular file"):
        rates(tmp_path)
    with pytest.raises(TypeError, match="source must be"):
        rates([1, 2])
    with pytest.raises(TypeError, match="column 'clicks' must be a flat sequence"):
        rates({**COLUMNS, "clicks": 3})
    with pytest.raises(ValueError, match="2 rows, but 'clicks' has 3"):
        rates({**COLUMNS, "ad": ["a", "b"]})


@pytest.fixture
def pandas():
    return pytest.importorskip("pandas")


def test_frames(pandas):
    frame = pandas.DataFrame(COLUMNS)
    arrow = pytest.importorskip("pyarrow").table(COLUMNS)
    for source in frame, frame.set_index("ad"), frame.convert_dtypes(), frame.astype(str), arrow:
        assert is_clean(rates(source))


def test_missing_values_in_frames(pandas):
    for column in (
        [30, None, 0],
        np.array([30, np.nan, 0]),
        np.ma.masked_equal([30, 47, 0], 47),
        pandas.Series([30, None, 0], dtype="Int64"),
    ):
        with pytest.raises(ValueError, match="row 2, column 'clicks': the cell is empty"):
            rates({**COLUMNS, "clicks": column})


def test_odd_cells():
    with pytest.raises(ValueError, match=r"row 2, column 'clicks': '\[47\]' is not a number"):
        rates({**COLUMNS, "clicks": [30, [47], 0]})
    assert rates({**COLUMNS, "ad": np.float32([0.1, 2, 2])}).names == ("0.1", "2")
    for labels in np.float32([1, np.nan, 2]), np.array(["2024", "NaT", "2025"], "datetime64[ns]"):
        assert rates({**COLUMNS, "ad": labels}).skipped == {"no label": 1}


def test_totals_in_the_index_of_a_frame(pandas):
    frame = pandas.DataFrame({"page_views": [3, 3], "clicks": [1, 1]}, index=["a", "Total"])
    assert len(rates(frame.rename_axis("ad"))) == 1


def test_parquet(pandas, tmp_path):
    pandas.DataFrame(COLUMNS).to_parquet(tmp_path / "t.parquet")
    assert is_clean(rates(tmp_path / "t.parquet"))
    with pytest.raises(ValueError, match=r"^t\.parquet: no column 'ms'"):
        log(tmp_path / "t.parquet")


def test_workbook(pandas, tmp_path):
    path = tmp_path / "t.XLSX"

    def save(**sheets):
        with path.open("wb") as file, pandas.ExcelWriter(file, engine="openpyxl") as book:
            for name, columns in sheets.items():
                frame = pandas.DataFrame(columns)
                frame.to_excel(book, sheet_name=name, startrow=2, startcol=1, index=False)

    save(notes={"about": ["clicks"]}, data=COLUMNS)
    assert is_clean(rates(path))
    save(data={**COLUMNS, "clicks": [30, "n/a", 0]})
    with pytest.raises(ValueError, match="sheet 'data', row 5, column 'clicks': 'n/a'"):
        rates(path)
    save(may=COLUMNS, june=COLUMNS)
    with pytest.raises(ValueError, match="'june', 'may'"):
        rates(path)


def test_damaged_files_and_the_missing_extra(write, monkeypatch):
    for name in "t.xlsx", "t.pq":
        with pytest.raises(ValueError, match="not a readable"):
            rates(write(CLEAN, name))
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(ImportError, match=r"manyarms\[frames\]"):
        rates(write(CLEAN, "t.xlsx"))


@settings(
    max_examples=200,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.lists(st.tuples(st.text('ab ,;"\n\té'), st.floats(0, 0.9)), min_size=1, max_size=4),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-16", "cp1252"]),
)
def test_reads_what_the_csv_module_writes(write, notes, delimiter, encoding):
    path = write("")
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(["note", "ms", "arm"])
        writer.writerows([note, ms, arm] for arm, (note, ms) in enumerate(notes))
    table = TableReservoir.from_log(path, "arm", "ms", totals=False)
    assert table.means.tolist() == [ms for _, ms in notes]


def test_odd_missing_values_name_no_arm_and_a_vast_number_has_its_place(pandas):
    for missing in (pandas.NA, pandas.NaT, Decimal("sNaN")):
        assert log({"arm": ["a", missing], "ms": [1, 2]}).skipped == {"no label": 1}
    with pytest.raises(ValueError, match=r"row 2, column 'ms'.*too large"):
        log({"arm": ["a", "b"], "ms": [1, 10**5000]})


def test_limits_of_text(write, monkeypatch):
    assert is_clean(rates(write("a title\n" * 99 + CLEAN)))
    with pytest.raises(ValueError, match="no column"):
        rates(write("a title\n" * 100 + CLEAN))
    monkeypatch.setattr("manyarms._util.memory.available", lambda: 100)
    with pytest.raises(MemoryError, match=r"reading t\.csv"):
        rates(write(CLEAN))


def test_a_windows_line_break_in_a_cell_at_the_edge_of_a_block(write, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 32)
    for size in range(20, 32):
        with pytest.raises(ValueError, match="line 6, column 'ms'"):
            log(write(f'arm,ms\r\na,1\r\n"{"b" * size}\r\n\n",2\r\nc,x\r\n'))


def test_rows_longer_than_a_block(write):
    for cell in '"' + "x\n" * 2**21 + '"', "x" * 2**22:
        assert log(write(f"arm,ms,note\nb,2,\na,1,{cell}\nb,4,\n")).means.tolist() == [3, 1]
    with pytest.raises(ValueError, match="line 3: unbalanced quotes"):
        log(write('arm,ms\nb,2\n"a,1\n' + "a,1\n" * 2**20))


def test_a_parquet_file_of_too_many_rows_is_refused_unread(pandas, tmp_path, monkeypatch):
    pandas.DataFrame(COLUMNS).to_parquet(path := tmp_path / "t.parquet")
    monkeypatch.setattr(sources, "MAX_ROWS", 2)
    assert len(TableReservoir.from_rates(path, "clicks", "page_views", where={"ad": "b"})) == 1
    monkeypatch.delattr("pyarrow.parquet.ParquetFile.read")
    with pytest.raises(ValueError, match="limit of 2 rows"):
        rates(path)


def test_small_workbooks_that_stand_for_vast_ones_are_refused(tmp_path, monkeypatch):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active["J1048576"] = "a stray note"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="row 1,048,576 and column 10, which is past the limit"):
        rates(tmp_path / "t.xlsx")
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(ValueError, match="unpacks to"):
        rates(tmp_path / "t.xlsx")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit on memory")
def test_a_workbook_that_ends_its_reader_does_not_end_us(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_MEMORY_BYTES", 2**27)
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest></manifest:manifest>")
        archive.writestr(
            "content.xml",
            '<table:table table:name="a"><table:table-row table:number-rows-repeated="1000000">'
            '<table:table-cell table:number-columns-repeated="90" office:value="1"/>'
            "</table:table-row></table:table>",
        )
    with pytest.raises(ValueError, match="needs more memory"):
        rates(tmp_path / "t.ods")


def test_a_workbook_is_read_when_packages_are_found_through_sys_path(tmp_path, monkeypatch):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["s", "n"])
    book.active.append([1, 4])
    book.save(tmp_path / "t.xlsx")
    venv.create(tmp_path / "bare", symlinks=os.name != "nt")  # a Python with no packages
    python = tmp_path / "bare" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    monkeypatch.setattr(sys, "executable", str(python))
    assert TableReservoir.from_rates(tmp_path / "t.xlsx", "s", "n").means.tolist() == [0.25]
    monkeypatch.setattr(sys, "path", [])
    with pytest.raises(ValueError, match="No module named 'python_calamine'"):
        TableReservoir.from_rates(tmp_path / "t.xlsx", "s", "n")
