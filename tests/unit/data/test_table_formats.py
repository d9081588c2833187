"""What Parquet, xlsx, JSON and ARFF say of their columns is kept, and text is decoded right."""

from datetime import timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from samples import load, table, write

from advgame import InputError

CLASSES = "@attribute class {spam,ham}\n"


def arff(attributes, rows):
    return load(write("t.arff", f"@relation r\n{attributes}\n{CLASSES}@data\n{rows}\n"))[0]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Price €20", "utf-8"),
        ("Boë Gébé-Viçfôtî", "utf-8"),
        ("It’s free", "cp1252"),
        ("Łódź żółć", "cp1250"),
        ("無料のプレゼントです", "cp932"),
        ("привет мир", "cp1251"),
        ("Köln", "utf-16"),
        ("Köln", "utf-16-le"),
    ],
)
def test_text_is_decoded_as_it_was_written(text, encoding):
    content = f"place,label\n{text},spam\nhome,ham\n".encode(encoding)
    data = load(write("t.csv", content), categorical="place")[0]
    assert data.records.categories["place"][0] == text.casefold()


@pytest.mark.parametrize("encoding", ["utf-8", "UTF8", None])
def test_a_byte_order_mark_is_no_part_of_a_name(encoding):
    data = load(write("t.csv", "\ufefflabel,a\n0,5\n1,7\n"), encoding=encoding)[0]
    assert data.schema.label == "label"


@pytest.mark.parametrize("suffix", ["xlsx", "jsonl", "parquet"])
@pytest.mark.parametrize("decimal", [None, ","])
def test_typed_numbers_are_not_parsed(suffix, decimal):
    weights = [1.234, 2, 3.125, 4.5]
    frame = pd.DataFrame({"weight": weights, "fee": ["0,50", "1,50"] * 2, "label": [0, 1] * 2})
    savers = {
        "xlsx": lambda path: frame.to_excel(path, index=False),
        "jsonl": lambda path: frame.to_json(path, orient="records", lines=True),
        "parquet": frame.to_parquet,
    }
    savers[suffix](f"t.{suffix}")
    numbers = load(f"t.{suffix}", decimal=decimal)[0].records.numbers
    assert numbers["weight"].tolist() == weights
    assert numbers["fee"].tolist() == [0.5, 1.5] * 2


def test_a_column_of_a_sheet_may_mix_typed_and_written_numbers():
    frame = pd.DataFrame({"fee": [1.234, "1,50", True, None], "label": [0, 1] * 2})
    frame.to_excel("t.xlsx", index=False)
    np.testing.assert_array_equal(load("t.xlsx")[0].records.numbers["fee"], [1.234, 1.5, 1, np.nan])


def test_the_index_of_pandas_is_an_id():
    frame = table()[["amount", "label"]].sample(60, random_state=0)
    frame.to_parquet("t.parquet")
    data = load("t.parquet")[0]
    assert data.schema.columns == ["amount"]
    assert data.ids.tolist() == frame.index.astype(str).tolist()


def test_nested_values_become_numbers_or_are_left_out_by_name():
    columns = {
        "vector": [[0.5, k] for k in range(4)],
        "took": [timedelta(seconds=k / 2) for k in range(4)],
        "geo": [{"place": {"lat": k + 0.25}} for k in range(4)],
        "fee": [Decimal("1.234")] * 4,
        "label": [0, 1] * 2,
    }
    parquet.write_table(pa.table(columns), "t.parquet")
    data, log = load("t.parquet", decimal=",")
    assert {name: values[1] for name, values in data.records.numbers.items()} == {
        "took": 0.5,
        "geo.place.lat": 1.25,
        "fee": 1.234,
    }
    assert list(log.left_out.values()) == [["column vector"]]


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_digits_that_are_stored_as_strings_beside_numbers_are_a_category(suffix):
    frame = table()[["amount", "label"]].assign(zip=["10115", "75001", "94103"] * 40)
    as_json = frame.to_json(orient="records", lines=True)
    path = write(f"t.{suffix}", frame.to_parquet() if suffix == "parquet" else as_json)
    assert load(path)[0].schema.categories == ["zip"]
    assert load(path, numeric="zip")[0].schema.numbers == ["amount", "zip"]


def test_a_categorical_of_pandas_is_a_category():
    table().astype({"tries": "category"}).to_parquet("t.parquet")
    assert load("t.parquet")[0].schema.categories == ["tries", "city"]


def test_chunks_that_differ_in_their_types_join(monkeypatch):
    monkeypatch.setattr("advgame.data.tables.chunks.MIN_CHUNK_ROWS", 2)
    monkeypatch.setattr("advgame.data.tables.chunks.CHUNK_CELLS", 2)
    values = ["null", "null", "1", "2", "1.234", "true"]
    write("t.jsonl", "".join(f'{{"a": {v}, "label": {k % 2}}}\n' for k, v in enumerate(values)))
    numbers = load("t.jsonl", decimal=",")[0].records.numbers["a"]
    np.testing.assert_array_equal(numbers, [np.nan, np.nan, 1, 2, 1.234, 1])


@pytest.mark.parametrize("wrap", [str, lambda text: [text], lambda text: {"inner": text}])
def test_repeated_strings_count_towards_the_limit_of_parquet(wrap, monkeypatch):
    monkeypatch.setattr("advgame.data.sources.ALWAYS_ALLOWED_SIZE", 100_000)
    columns = {"text": [wrap("word " * 1000)] * 1000, "label": [0, 1] * 500}
    parquet.write_table(pa.table(columns), "t.parquet")
    monkeypatch.delattr("advgame.data.tables.formats.parquet._rows")  # it is refused unread
    with pytest.raises(InputError, match="unpacks to more than"):
        load("t.parquet")


def test_arff_integers_are_not_truncated():
    data = arff("@attribute a integer", "0.7,spam\n1.9,ham")
    assert data.records.numbers["a"].tolist() == [0.7, 1.9]


def test_arff_nominals_are_categories():
    data = arff("@attribute port {80,443,22}", "80,spam\n443,ham")
    assert data.records.categories["port"].tolist() == ["80", "443"]


@pytest.mark.parametrize(
    ("declared", "cell"),
    [
        ('"MM.dd.yyyy"', "01.02.2024"),
        ("dd/MM/yy", "02/01/24"),
        ("\"yyyy-MM-dd'T'HH:mm\"", "2024-01-02T00:00"),
        ("", "2024-01-02T00:00:00"),
    ],
)
def test_arff_dates_are_read_as_declared(declared, cell):
    data = arff(f"@attribute a real\n@attribute d date {declared}", f"1,{cell},spam\n2,?,ham")
    assert data.dates.astype("datetime64[D]").astype(str).tolist() == ["2024-01-02", "NaT"]


@pytest.mark.parametrize(
    ("attribute", "rows"),
    [
        ("@attribute\ta\tnumeric", "1\tspam\n2 ham"),
        ("@ATTRIBUTE a numeric % size", "1,spam % x\n2,'ham' % it's 100%"),
        ("@attribute a numeric", "{0 1, 1 spam}\n{0 2, 1 ham}"),
    ],
)
def test_arff_is_read_as_weka_reads_it(attribute, rows):
    data = arff(attribute, rows)
    assert data.records.numbers["a"].tolist() == [1, 2]
    assert data.labels.tolist() == [True, False]


def test_arff_weights_are_the_learners_costs():
    data = arff("@attribute a numeric", "1,spam,{2}\n2,ham\n{0 3, 1 ham}, {0.5}")
    assert data.schema.columns == ["a"]
    assert data.extras["learner_cost"].tolist() == [2, 1, 0.5]
