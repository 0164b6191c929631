"""The three rules for totals: no arm is lost, and no total is taken for one."""

import json

import numpy as np
import pandas as pd
import pytest
from table_support import ADS, lines, log, means, rates

from manyarms import TableReservoir
from manyarms.cli import main

A, B = "a,,100,10 / a,,200,30", "b,,300,20 / b,,50,2"


@pytest.mark.parametrize("arm", ["ad", None])
@pytest.mark.parametrize(
    "body",
    [
        f"{A} / {B} / Total: Ads,,650,62 / Total: Account,,900,70 / Total: Video,Video,0,0",
        f"{A} / {B} / --,Total: Ads,650,62 / --,Total: Account,900,--",
        f"{A} / {B} / Total - all ads,,650,62 / Total - Search,,10,1",
        f"{A} / {B} / Total,,9000,700",
        f"{A} / {B} / ,TOTAL,650,62",
        f"{A} / {B} / **Total**,,650,62",
        f"{A} / {B} / Total,650",
        f"{A} / {B} / Account total,,650,62",
        f"{A} / {B} / All,,650,62",
        f"{A} / {B} / Average,,162.5,15.5",
        f"{A} / {B} / mean,,162.5,15.5 / std,,110.9,12.2",
        f"{A} / {B} / Average,,162.5,15.5 / Total,,650,62",
        f"All,,650,62 / {A} / {B}",
        f"a,Total,300,40 / {A} / b,Total,350,22 / {B}",
        f"{A} / a,All,300,40 / {B} / b,All,350,22 / All,,650,62",
        f"{A} / {B} / Total,,650,62 / Average,,162.5,15.5 / Median,,150,15",
        f"Gesamt: Konto,,700,70 / {A} / {B}",
        f"{A} / a Total,,300,40 / {B} / b Total,,350,22",
        f"{A} / a Total,,310,40 / {B} / b Total,,360,22",
        f"a Total,,300,40 / {A} / b Total,,350,22 / {B}",
        f"{A} / Total for a,,300,40 / {B} / Total for b,,350,22 / Grand Total,,650,62",
        f"{A} / a Average,,150,20 / {B} / b Average,,175,11",
        f"{A} / a Max,,200,30 / {B} / b Max,,300,20 / Grand Max,,300,30",
        f"{A} / a,Total,300,40 / {B} / b,Total,350,22",
        f"{A} / a,Average,150,20 / {B} / b,Average,175,11",
        f"{A} / Total,,300,40 / {B} / Total,,350,22 / Total,,650,62",
        f"{A} / Subtotal,,300,40 / {B}",
    ],
)
def test_totals_are_not_arms(write, body, arm):
    table = rates(write(lines(f"ad,note,views,clicks / {body}")), arm)
    assert table == rates(write(ADS), arm)
    assert table.skipped == {"total": body.count(" / ") - 3}


@pytest.mark.parametrize(
    "body",
    [
        "x,,9,2 / Total recall,,9,2 / total gym,,8,1 / y,,8,1",
        "Colgate,,90,9 / Colgate Total,,40,2 / Crest,,70,3",
        "good,,9,3 / average,,8,2 / poor,,7,1",
        "x,,90,2 / Total: the film,,20,3 / y,,80,1",
        "x,,90,2 / y,total,20,3 / z,,80,1",
        "x,Total,9,2 / y,Total,8,1",
        "Ann,,9,2 / Max,,9,2",
        "Colgate,,40,2 / Colgate Total,,90,9 / Crest,,70,3",
        "x,,90,2 / y,,80,1 / Average,,70,3",
        "Bert,,90,2 / Bert Max,,90,2 / T5,,80,1 / T5 Max,,80,1",
        "a,,1,0 / b,,1,1 / c,,2,1",
        "a,,10,1 / b,,20,2 / c,,30,3",
        "a,,9,2 / Total recall,,8,2 / sum,,7,1",
        "a,,9,2 / b,,8,1 / e,,30,5 / c,,7,1 / d,,6,1",
        "median,,1,1 / median,,1,1 / mean,,1,1 / mean,,1,1",
    ],
)
def test_arms_with_such_words_stay(write, body):
    table = rates(write(lines(f"ad,note,views,clicks / {body}")), None)
    assert (len(table), table.skipped) == (body.count(" / ") + 1, {})


def test_a_grand_total_does_not_make_a_subtotal_of_an_arm(write):
    path = write(lines("arm,ms / Colgate,90 / Colgate Total,40 / Crest,70 / Grand Total,200"))
    assert means(log(path)) == {"Colgate": 90, "Colgate Total": 40, "Crest": 70}


def test_subtotals_of_a_log():
    arms = ["a", "a", "a Total", "b", "b", "b Total"]
    assert means(log({"arm": arms, "ms": [10, 30, 40, 5, 7, 12]})) == {"a": 20, "b": 6}


def test_where_can_claim_an_arm_called_total(write):
    path = write(lines("ad,views,clicks / BP,90,2 / Total,70,3"))
    assert rates(path, where={"ad": ["BP", "Total"]}).names == ("BP", "Total")


def test_totals_that_pandas_adds():
    frame = pd.DataFrame(
        {"views": [30, 70, 20], "clicks": [1, 4, 2]}, index=list("abc"), dtype=float
    )
    clean = rates(frame, None)
    frame.loc["mean"] = frame.mean()
    assert rates(frame, None) == clean


@pytest.mark.parametrize(
    "word",
    ["Total", "TOTAL:", "Grand total", "Sub-total", "Gesamt", "Итого", "合計", "Total général"],
)
@pytest.mark.parametrize("place", range(4))
def test_a_plain_word_needs_no_arithmetic(word, place):
    arms, shares = ["a", "b", "c"], [13.33, 11.43, 6.92]
    arms.insert(place, word)
    shares.insert(place, 9.66)
    table = log({"arm": arms, "ms": shares})
    assert (means(table), table.skipped) == ({"a": 13.33, "b": 11.43, "c": 6.92}, {"total": 1})


@pytest.mark.parametrize("margin", [0.05, 0.09])
@pytest.mark.parametrize("place", range(3))
def test_a_total_that_is_neither_a_sum_nor_a_pooled_rate_is_refused(margin, place):
    firms, margins = ["BP", "Shell"], [0.07, 0.08]
    firms.insert(place, "Total")
    margins.insert(place, margin)
    with pytest.raises(ValueError, match=f"row {place + 1}: .*totals=False"):
        log({"arm": firms, "ms": margins})


def test_totals_of_rates():
    assert means(log({"arm": ["a", "b", "Total"], "ms": [40, 60, 50]})) == {"a": 40, "b": 60}
    assert len(log({"arm": ["Brand - all", "b", "c"], "ms": [5, 1.2, 3]})) == 3
    arms = ["a", "a", "a Total", "b", "b", "b Total"]
    assert means(log({"arm": arms, "ms": [4, 6, 5.5, 1, 3, 2.2]})) == {"a": 5, "b": 2}


@pytest.mark.parametrize("word", ["mean", "max", "sum", "min", "median"])
@pytest.mark.parametrize("decimals", [2, 3, 4])
def test_fair_names_are_always_arms(word, decimals):
    rng = np.random.default_rng(decimals)
    for _ in range(40):
        arms, scores = ["cls", "attention", "last"], rng.uniform(0.8, 0.86, 3).round(decimals)
        own = getattr(np, word.replace("sum", "mean"))(scores).round(decimals)  # the worst luck
        place = rng.choice([0, 1, 3, 3])
        arms.insert(place, word)
        assert log({"arm": arms, "ms": np.insert(scores, place, own)}).names == tuple(arms)


@pytest.mark.parametrize("word", ["subtotal", "Total", "Grand total", "average"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_word_in_another_column_marks_nothing(word, order):
    columns = {
        "ad": list("aaabbb"),
        "shows": ["price", word, "tax"] * 2,
        "clicks": [3, 4, 5, 6, 7, 9],
        "views": [100, 110, 130, 100, 100, 100],
    }
    table = rates(dict(list(columns.items())[::order]))
    assert (means(table), table.skipped) == ({"a": 12 / 340, "b": 22 / 300}, {})


def test_any_column_of_an_arm_is_its_label():
    source = {"site": ["x", "x", "x", "y"], "ad": ["a", "b", "Total", "a"], "ms": [1, 3, 2, 4]}
    assert TableReservoir.from_log(source, ["site", "ad"], "ms").names == ("x, a", "x, b", "y, a")


def test_a_total_with_no_arm_is_labelled_by_its_first_cell(write):
    table = log(write(lines("day,arm,ms / 1,a,0.1 / 1,b,0.2 / 2,a,0.4 / Total,,0.7")))
    assert (table.names, table.reward_range, table.skipped) == (
        ("a", "b"),
        (0.1, 0.4),
        {"total": 1},
    )


@pytest.mark.parametrize("label", ["Yhteensä", "Итоговое значение", "Σύνολο", "Somme", "7"])
@pytest.mark.parametrize("share", [0.96, 1, 1.01, 1.05])
@pytest.mark.parametrize("first", [True, False])
def test_in_any_language_the_sum_of_the_others_is_refused(write, label, share, first):
    rows = ["a,900,120", "b,700,80", "c,650,45"]
    rows.insert(0 if first else 3, f"{label},{round(2250 * share)},{round(245 * share)}")
    path = write("\n".join(["ad,views,clicks", *rows, "Exported today,,"]))
    for read in (
        rates,
        lambda path, **options: TableReservoir.from_log(path, "ad", "views", **options),
    ):
        with pytest.raises(ValueError, match=f"line {2 if first else 5}: .* the sum.*totals=False"):
            read(path, skip_invalid=True)
        assert label in read(path, totals=False).names


@pytest.mark.parametrize(
    ("body", "arm", "line"),
    [
        ("a,900,20 / b,800,10 / Yhteensä,1700,30", "ad", 4),
        ("a,900,20 / b,800,10 / Yhteensä,1717,31", "ad", 4),
        ("a,9,2 / b,8,1 / c,7,1 / Yhteensä,24,4", "ad", 5),
        ("a,9,2 / b,8,1 / ,50,9 / c,7,1 / Yhteensä,74,13", "ad", 6),
        ("a,9,2 / b,8,1 / Subtotal,17,3 / c,7,1 / Yhteensä,24,4", "ad", 6),
        ("a,9,2 / b,8,1 / ,17,3", None, 4),
        ("a,9,2 / ,17,3 / b,8,1", None, 3),
        ("a,9,2 / b,8,1 / All ads,17,3", "ad", 4),
        ("a,90,2 / b,80,1 / Account total,400,9", "ad", 4),
        ("a,90,2 / b,80,1 / Total: Search,180,3 / c,5,1", "ad", 4),
        ("BP,90,2 / Total,85,2 / Shell,80,1", "ad", 3),
        ("BP,90,2 / Total,70,1", "ad", 3),
        ("a,90,2 / b,80,1 / Max,90,2 / Total,170,3", "ad", 4),
        ("a,90,2 / b,80,4 / Average,85,3", "ad", 4),
        ("a,100,10 / a,200,30 / b,300,20 / b,50,2 / mean,162,16", "ad", 6),
        ("North,30,3 / a,10,1 / b,20,2 / South,5,1 / c,5,1 / Grand Total,35,4", "ad", 7),
    ],
)
def test_what_the_rules_cannot_settle_is_refused(write, body, arm, line):
    with pytest.raises(ValueError, match=f"line {line}: .*total.*; remove"):
        rates(write(lines(f"ad,views,clicks / {body}")), arm, skip_invalid=True)


ARMS, SHARES = "a,1000 / b,2000 / c,1500 / d,701", "a,3.0% / b,2.5% / c,4.7%"


@pytest.mark.parametrize(
    "body",
    [
        f"{ARMS} / Sum,5201 / Mean,1300.25",
        f"Sum,5201 / {ARMS} / Sum,5201",
        "a,1000 / b,2000 / Sum,3000 / c,1500 / d,701 / Sum,2201",
        "a,1000 / b,2000 / Sum,3000 / c,1500 / d,701 / Sum,2201 / Sum,5201",
    ],
)
def test_numbers_can_prove_a_sum(write, body):
    table = log(write(lines(f"arm,ms / {body}")))
    assert means(table) == {"a": 1000, "b": 2000, "c": 1500, "d": 701}


@pytest.mark.parametrize(
    "body",
    [
        f"{ARMS} / sum,9000",
        f"sum,900 / {ARMS}",
        "a,400 / b,300 / c,200 / d,100",
        "a,900 / b,310 / c,100 / d,100 / e,105",
        "a,9.1% / b,4.2% / c,3.1% / d,2.0%",
        "a,9.1 / b,4.2 / c,3.1 / d,2.0",
        "Colgate,90 / Colgate Total,40 / Listerine,80 / Listerine Total,300 / Crest,70",
    ],
)
def test_rewards_that_are_no_sum_stay(write, body):
    assert len(log(write(lines(f"arm,ms / {body}")))) == body.count(" / ") + 1


@pytest.mark.parametrize(
    ("body", "line"),
    [
        (f"{ARMS} / Somme,5201 / Moyenne,1300.25", 6),
        (f"{ARMS} / Yhteensä,5230 / Keskiarvo,1300.25 / zz,0", 6),
        (f"Keskiarvo,1300.25 / Yhteensä,5201 / {ARMS}", 3),
        (f"Yhteensä,5201 / {ARMS} / Yhteensä,5201", 7),
        (f"{ARMS} / Sum,5230", 6),
        ("a,1000 / b,2000 / Somme,3000 / Keskiarvo,1500", 4),
        ("a,50% / b,30% / c,19.9% / Yhteensä,100%", 5),
        ("a,50 / b,30 / c,19.8 / Yhteensä,99.9", 5),
        ("a,4.5 / b,3.5 / Total (2019),4", 4),
        ("a,4 / a,6 / a Total,10 / b,1 / b,2 / b Total,9 / c,1", 7),
        (f"{SHARES} / Account total,3.2% / Average,3.3%", 5),
        *(
            case
            for name in ("Account total", "Overall", "All campaigns", "Totals for the period")
            for case in ((f"{SHARES} / {name},3.2%", 5), (f"{name},3.2% / {SHARES}", 2))
        ),
    ],
)
def test_doubtful_rows_near_an_end_are_refused(write, body, line):
    path = write(lines(f"arm,ms / {body}"))
    with pytest.raises(ValueError, match=f"line {line}: .*total.*; remove"):
        log(path)
    assert log(path, totals=False).skipped == {}


@pytest.mark.parametrize(
    "foot",
    [
        "Grand Total,N/A,900,21",
        "Total,3 ads,900,21",
        "Total,a,100,3 / Total,b,200,4",
        "4,Total - Eclipse,150,4",
        "4,Yhteensä,600,12 / 5,zz,0,0",
    ],
)
def test_a_doubtful_foot_under_an_id_is_refused(write, foot):
    body = "id,ad,views,clicks / 1,a,100,3 / 2,b,200,4 / 3,c,300,5"
    with pytest.raises(ValueError, match=r"line 5: .*total.*; remove"):
        rates(write(lines(f"{body} / {foot}")))


def test_a_first_cell_that_says_total_in_every_row_marks_nothing(write):
    assert len(log(write(lines("segment,arm,ms / Total,a,1 / Total,b,5")))) == 2


def test_a_subtotal_is_never_below_its_counts(write):
    body = "Colgate,1000,30 / Colgate Total,500,20 / Listerine,800,10 / Listerine Total,300,9"
    assert len(rates(write(lines(f"ad,views,clicks / {body} / Crest,900,5")))) == 5


def test_a_column_called_total():
    wide = {"a": [1, 4], "b": [2, 7], "Total": [3, 11]}
    with pytest.raises(ValueError, match=r"column 'Total': it looks like a total; .* columns="):
        TableReservoir.from_columns(wide)
    assert TableReservoir.from_columns(wide, ["a", "Total"]).names == ("a", "Total")


def test_the_mean_that_pandas_adds_to_a_log():
    frame = pd.DataFrame({"ms": [0.81, 0.85, 0.84]}, index=pd.Index(list("abc"), name="arm"))
    frame.loc["mean"] = frame.mean()
    assert log(frame).names == ("a", "b", "c")
    frame.iloc[:3, 0] = np.random.default_rng(1).random(3)
    frame.loc["mean"] = frame[:3].mean()
    with pytest.raises(ValueError, match="row 4: this row looks like a total or an average"):
        log(frame)


def test_the_flag_that_makes_every_row_an_arm(write, capsys):
    path = write(lines("ad,views,clicks / BP,90,2 / Total,70,3"))
    flags = [
        "--arm",
        "ad",
        "--successes",
        "clicks",
        "--trials",
        "views",
        "--horizon",
        "9",
        "--beta",
        "1",
        "--json",
    ]
    for more, rows in ([], 1), (["--no-totals"], 2):
        assert not main(["run", "--table", str(path), *flags, *more])
        assert json.loads(capsys.readouterr().out)["results"][0]["reservoir"]["rows"] == rows
