"""A value is compared as what it is, however a file spells it or stores it."""

import json
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from samples import load, table, text, write

import advgame
from advgame import InputError
from advgame.data.levels import Levels
from advgame.data.options import DataOptions, RunLog
from advgame.data.preprocessing import Preprocessing
from advgame.data.read import read
from advgame.run.config_migration import upgraded

CODES = ["185621480586638370", "716681387943724463"]


@pytest.mark.parametrize(
    ("levels", "value", "expected"),
    [
        (["", "ios"], "null", 0),
        (["ios", "n/a"], "", 1),
        (["", "na"], "na", 1),
        (["ios", "web"], "null", None),
        (["f", "t", "(rare)"], "true", 1),
        (["no", "yes"], "0", 0),
        (["f", "m"], "false", None),
        (["01234", "1.50"], "1234", 0),
        (["01234", "1.50"], "1.5", 1),
        (CODES, str(float(CODES[1])), 1),
        (CODES, "185621480586638371", None),
        (CODES, "716681387943724000", 1),
        (CODES, f"{float(CODES[1]):.0f}", 1),
        (["f", "t", "unknown"], "true", 1),
        (CODES, str(1.2345678901234567e17), None),
    ],
)
def test_a_level_is_found_in_another_spelling(levels, value, expected):
    assert Levels("c", levels).place(value) == expected


@pytest.mark.parametrize(
    ("levels", "value"),
    [(CODES, "1.85621e+17"), ([CODES[0], "185621480586638371"], str(float(CODES[0])))],
)
def test_a_code_that_has_lost_digits_is_an_error(levels, value):
    with pytest.raises(InputError, match="lost digits"):
        Levels("c", levels).place(value)


def test_verdicts_outlast_an_export_in_other_types():
    frame = table(300).assign(
        device=lambda t: np.where(t.index % 6 == 0, "", "ios"),
        card_present=lambda t: np.where(t.index % 9 == 0, "f", "t"),
        shop_id=lambda t: np.take(CODES, t.index % 12 == 0),
    )
    model = advgame.fit(frame, "label", "tune=false", "adversary.change=[0]")
    exported = frame.assign(
        device=frame.device.replace("", "NULL"),
        card_present=frame.card_present == "t",
        shop_id=frame.shop_id.astype(float),
        abroad=frame.abroad.map({0: "n", 1: "Y"}),
    )
    for rows in (exported, exported.to_dict("records")):
        np.testing.assert_array_equal(model.decision_function(rows), model.decision_function(frame))


def test_codes_are_asked_about_and_quantities_of_one_length_are_not():
    rng = np.random.default_rng(0)
    mcc = rng.choice(rng.integers(1000, 9999, 60), 2000)
    frame = pd.DataFrame({"mcc": mcc, "label": (mcc % 5 == 0) ^ (rng.random(2000) < 0.05)})
    frame.loc[0, "mcc"] = 742
    load(write("t.csv", frame.rename(columns={"mcc": "amount"}).to_csv(index=False)))
    with pytest.raises(InputError, match=r"'mcc' seems to hold codes"):
        load(write("t.csv", frame.to_csv(index=False)))
    assert load("t.csv", numeric="mcc")[0].schema.numbers == ["mcc"]
    for label in (mcc > 7000, rng.random(2000) < 0.01):
        assert load(write("t.csv", frame.assign(label=label).to_csv(index=False)))[0].schema.numbers


def test_zeros_and_ones_are_a_flag_whatever_their_name():
    frame = table().rename(columns={"abroad": "GetCurrentThreadId"})
    assert "GetCurrentThreadId" in load(write("t.csv", frame.to_csv(index=False)))[0].schema.numbers


@pytest.fixture(scope="module")
def of_text():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    return advgame.fit([text(spam, rng) for spam in y], y, "tune=false")


def test_a_lone_column_of_ids_is_no_text(of_text):
    with pytest.raises(InputError, match="no column 'text'"):
        list(advgame.score_files(of_text, [write("t.csv", "id\na1\na2\na3\n")]))


@pytest.mark.parametrize("indent", [None, 1])
def test_rows_under_a_key_are_read_with_their_formatted_text(of_text, indent):
    marked = ["cheap ", {"type": "bold", "text": "viagra"}]
    rows = [{"id": 1, "text": marked}, {"id": 2, "text": "lunch agenda"}]
    write("t.json", json.dumps({"name": "Group", "data": {"messages": rows}}, indent=indent))
    scores = [verdict.score for verdict in advgame.score_files(of_text, ["t.json"])]
    assert scores == pytest.approx(of_text.decision_function(["cheap viagra", "lunch agenda"]))


def test_one_row_with_a_list_of_its_own_stays_one_row():
    model = advgame.fit(table(), "label", "tune=false")
    row = table().iloc[0].to_dict()
    write("t.json", json.dumps(row | {"items": [{"sku": k, "amount": 1} for k in range(30)]}))
    [verdict] = advgame.score_files(model, ["t.json"])
    assert verdict.score == model.decision_function(row)


def test_thai_in_its_windows_encoding():
    lines = ["ยินดีด้วย คุณได้รับรางวัลเงินสด,spam", "พรุ่งนี้เราไปกินข้าวด้วยกันไหม,ham"] * 9
    content = "\n".join(["text,label", *lines])
    legacy, _ = load(write("a.csv", content.encode("cp874")))
    assert legacy.digest() == load(write("b.csv", content))[0].digest()


def test_a_date_as_weka_saves_it():
    head = "@relation r\n@attribute date date 'yyyy-MM-dd\\'T\\'HH:mm:ss'\n@attribute x numeric\n"
    rows = "2024-01-02T03:04:05,1,spam\n2024-02-02T03:04:05,2,ham\n"
    data, _ = load(write("t.arff", f"{head}@attribute class {{spam,ham}}\n@data\n{rows}"))
    assert str(data.dates[0]) == "2024-01-02T03:04:05"


def test_parquet_with_a_further_suffix_in_partitions_and_with_string_views():
    frame = table().drop(columns=["id", "date"])
    frame.to_parquet("t.parquet.gzip", compression="gzip")
    frame.to_parquet("parts", partition_cols=["label", "city"])
    whole, parts = (load(path)[0] for path in ("t.parquet.gzip", "parts"))
    assert (parts.schema.columns, parts.labels.sum()) == (whole.schema.columns, 40)
    assert sorted(parts.records.categories["city"]) == sorted(whole.records.categories["city"])
    codes = pa.array([str(1000 + k % 7) for k in range(120)], pa.string_view())
    parquet.write_table(pa.table(frame).append_column("mcc", codes), "views.parquet")
    assert "mcc" in load("views.parquet")[0].schema.categories


def test_a_run_of_format_2_goes_on_without_the_columns_of_its_folders():
    table().drop(columns=["id", "date"]).to_parquet("parts", partition_cols=["city"])
    earlier = upgraded({"learner": {}, "adversary": {}}, begun_in=2)["preprocessing"]
    data = read(DataOptions("parts/*/*"), RunLog(), preprocessing=Preprocessing(**earlier))
    assert data.schema.columns == ["amount", "tries", "abroad"]


def test_a_workbooks_escapes_are_undone_and_a_strict_one_is_named():
    book = openpyxl.Workbook()
    for row in [("text", "label"), ("cheap_x000D_\npills", "spam"), ("see you", "ham")]:
        book.active.append(row)
    book.save("t.xlsx")
    assert list(load("t.xlsx")[0].records.words.vocabulary) == ["cheap", "pills", "see", "you"]
    with zipfile.ZipFile("t.xlsx") as usual, zipfile.ZipFile(Path("s.xlsx"), "w") as strict:
        for name in usual.namelist():
            old, new = b"schemas.openxmlformats.org/officeDocument/2006", b"purl.oclc.org/ooxml/od"
            strict.writestr(name, usual.read(name).replace(old, new))
    with pytest.raises(InputError, match="Strict"):
        load("s.xlsx")
