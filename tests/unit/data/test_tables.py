"""Reading tables as people save them."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import load, table, write

from advgame import InputError
from advgame.data.encoder import Encoder


def csv(frame=None, **options):
    """Return a frame, or else the sample table, as the text of a CSV file."""
    if frame is None:
        frame = table()
    return frame.to_csv(index=False, **options)


def dated(date_format):
    frame = table()
    frame["date"] = pd.to_datetime(frame.date).dt.strftime(date_format)
    return csv(frame)


def arff():
    kinds = ["string", "date 'yyyy-MM-dd'", "real", "integer", "{0,1}", "string", "{fraud,legit}"]
    lines = [f"@attribute {name} {kind}" for name, kind in zip(table(), kinds, strict=True)]
    return "\n".join(["% a comment", "@relation t", *lines, "@data", csv(header=False)])


def sheet():
    table().to_excel("t.xlsx", index=False, startrow=2)
    return Path("t.xlsx").read_bytes()


# The sample table as different programs save it, by file name.
VARIANTS = {
    "semicolons.csv": lambda: csv(sep=";", decimal=","),
    "tabs.txt": lambda: csv(sep="\t", lineterminator="\r\n"),
    "bom.CSV": lambda: csv().encode("utf-8-sig"),
    "utf16.csv": lambda: csv().encode("utf-16"),
    "windows.csv": lambda: csv().encode("cp1252"),
    "title.csv": lambda: "Payments, all\n\n" + csv().replace("\n", "\n,,,,,,\n\n", 3),
    "padded title.csv": lambda: "Payments;;;;;;\n" + csv(sep=";"),
    "case.csv": lambda: csv().replace("fraud", "FRAUD ", 5).replace("Paris", " paris", 3),
    "thousands.csv": lambda: csv(float_format="${:,.2f}".format),
    "day first.csv": lambda: dated("%d/%m/%Y"),
    "month first.csv": lambda: dated("%m/%d/%y 00:00"),
    "month name.csv": lambda: dated("%d %b %Y"),
    "compact.csv": lambda: dated("%Y%m%d"),
    "yes no.csv": lambda: csv(table().assign(abroad=lambda t: t.abroad.map({0: "no", 1: "Yes"}))),
    "index.csv": lambda: table().to_csv(),
    "packed.csv.gz": lambda: gzip.compress(csv().encode()),
    "lines.jsonl": lambda: table().to_json(orient="records", lines=True),
    "array.json": lambda: table().to_json(orient="records"),
    "typed.parquet": lambda: table().assign(date=lambda t: pd.to_datetime(t.date)).to_parquet(),
    "weka.arff": arff,
    "sheet.xlsx": sheet,
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_gives_the_same_rows(name):
    data = load(write(name, VARIANTS[name]()))[0]
    expected = table()
    assert data.schema.numbers == ["amount", "tries", "abroad"]
    for column, values in data.records.numbers.items():
        np.testing.assert_array_equal(values, expected[column])
    assert data.records.categories["city"].tolist() == expected.city.str.lower().tolist()
    assert data.labels.tolist() == (expected.label == "fraud").tolist()
    assert data.dates.astype("datetime64[D]").astype(str).tolist() == expected.date.tolist()
    assert data.ids.tolist() == expected.id.tolist()


def test_several_files_with_their_columns_in_any_order():
    write("parts/a.csv", csv(table()[:50]))
    reversed_columns = table()[50:].iloc[:, ::-1]
    write("parts/b.tsv", csv(reversed_columns.rename(columns=str.upper), sep="\t"))
    for path in ("parts", "parts/*", ["parts/a.csv", "parts/b.tsv"]):
        np.testing.assert_array_equal(load(path)[0].records.numbers["amount"], table().amount)


def test_quotes_are_literal_where_they_do_not_pair_up():
    rows = [
        'spam\t"win now, you lucky thing',
        "ham\tsee you at the station",
        'ham\t"so" he said to me',
    ]
    data = load(write("sms", "\n".join(rows * 3)))[0]
    assert len(data) == 9
    assert data.schema.text == ["column2"]
    assert data.schema.unnamed == 2


def test_a_first_row_with_gaps_is_no_title():
    full_rows = "spam\twin a big prize now\nham\tsee you at noon\n" * 3
    data = load(write("t.tsv", "ham\t\n" + full_rows))[0]
    assert len(data) == 7


def test_rows_that_are_left_out_are_named():
    unlabelled = "Total,,9,9,9,,\n"
    too_wide = "t,2024-01-01,1,2,3,a,b,fraud\n"
    data, log = load(write("t.csv", csv() + unlabelled + too_wide))
    assert len(data) == 120
    assert sorted(log.left_out.values()) == [["t.csv:122"], ["t.csv:123"]]


def test_gaps_and_costs():
    frame = table().assign(worth=np.arange(120.0)).astype({"amount": str})
    frame.loc[:1, "amount"] = ["n/a", ""]
    data = load(write("t.csv", csv(frame)), learner_cost="Worth")[0]
    encoder = Encoder.fit(data.records)
    assert data.extras["learner_cost"].tolist() == frame.worth.tolist()
    assert encoder.feature_names[:4] == ["amount", "tries", "abroad", "amount is missing"]
    assert encoder.transform(data.records)[:3, 3].tolist() == [1, 1, 0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: csv(table().assign(date="01/02/2024")), "data.day_first"),
        (lambda: csv(table().assign(amount="1,234")), "data.decimal"),
        (lambda: csv().replace("\nt5,2024-01-06,", "\nt5,2024-01-06,about "), r"t.csv:7: 'about"),
        (lambda: csv(table().assign(amount=lambda t: t.amount.astype(str) + " kg")), "unit"),
        (lambda: csv(table().assign(label=["a", "b"] * 60)), "data.positive"),
        (lambda: csv(table().drop(columns="label").assign(result=[1, -1] * 60)), "data.positive"),
        (lambda: csv(table().drop(columns="label")), "candidates are 'abroad'"),
        (lambda: csv(table().assign(label="fraud")), "one class"),
        (lambda: csv().replace("Lyon", '"Lyon', 1).replace("Paris", '"a,b"'), "quotes"),
        (lambda: csv().replace("tries", "amount"), "2 columns called"),
        (lambda: csv(table()[:0]), "no rows"),
        (lambda: "", "empty"),
    ],
)
def test_doubt_gets_a_message_that_names_the_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        load(write("t.csv", content()))


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.jsonl", "t.svm", "t.csv.gz"])
def test_a_damaged_file_is_named(name):
    with pytest.raises(InputError, match=name):
        load(write(name, b"\x1f\x8bbroken" if name.endswith("gz") else b"broken: 1"))


def test_a_column_named_for_the_legitimate_class_turns_the_label_round():
    frame = table().drop(columns="label").assign(is_legit=[0, 1, 1] * 40)
    assert load(write("t.csv", csv(frame)))[0].labels[:3].tolist() == [True, False, False]


def test_svmlight_files_share_their_numbering():
    write("a.svm", "+1 1:1 2000000000:0.5\n-1\n")
    write("b.svm", "# comment\n-1 3:2\n")
    data = load(["a.svm", "b.svm"])[0]
    assert data.records.words.vocabulary.tolist() == ["1", "3", "2000000000"]
    assert data.records.words.presence.toarray().tolist() == [[1, 0, 0.5], [0, 0, 0], [0, 2, 0]]
    assert data.labels.tolist() == [True, False, False]


@pytest.mark.parametrize(
    "pattern", ["INV-{}", "/scan/{:x}.pdf", "C:\\My Files\\{}.exe", "{:032x}", "a8f3-{}-77b1"]
)
@pytest.mark.parametrize("beside", [[], ["id"]])
def test_a_column_of_codes_is_an_id_and_no_text(pattern, beside):
    frame = table()[["amount", "label", *beside]]
    frame["reference"] = [pattern.format(0xABCDEF * (k + 3)) for k in range(len(frame))]
    schema = load(write("t.csv", frame.to_csv(index=False)))[0].schema
    assert schema.columns == ["amount"]
    assert schema.id == ("id" if beside else "reference")


@pytest.mark.parametrize(
    "pattern", ["http://bank{}.example/login", "免费领取{}元", "win {} big prizes"]
)
def test_links_and_short_texts_stay_text(pattern):
    frame = table().assign(seen=[pattern.format(k) for k in range(120)])
    assert load(write("t.csv", frame.to_csv(index=False)))[0].schema.text == ["seen"]


def test_minus_1_is_positive_in_a_column_named_for_the_legitimate_class():
    frame = table().drop(columns="label").assign(is_legit=[-1, 1, 1] * 40)
    assert load(write("t.csv", csv(frame)))[0].labels[:3].tolist() == [True, False, False]
