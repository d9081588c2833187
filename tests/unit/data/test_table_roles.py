"""What a table's columns are taken for, and what is asked where that is unclear."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import load, result, table, write

from advgame import InputError
from advgame.data.leaks import late_filled_columns


def load_frame(frame, **options):
    return load(write("t.csv", frame.to_csv(index=False)), **options)


def with_label(name, values):
    return table().drop(columns="label").assign(**{name: np.resize(values, 120)})


def test_a_table_with_licence_in_its_name_is_read_and_other_files_are_listed():
    write("parts/a.csv", table()[:50].to_csv(index=False))
    write("parts/driver_license.csv", table()[50:].to_csv(index=False))
    write("parts/LICENSE.txt", "Free for all")
    data, log = load("parts")
    assert len(data) == 120
    assert log.left_out == {"no table": ["parts/LICENSE.txt"]}


@pytest.mark.parametrize(
    ("name", "one_is_positive"),
    [
        *[(name, True) for name in ("not_legit", "NonBenign", "FraudFound_P", "Malware")],
        *[(name, False) for name in ("is_not_fraud", "legit")],
    ],
)
def test_a_label_is_found_and_read_by_its_name(name, one_is_positive):
    data = load_frame(with_label(name, [1, 0, 0]))[0]
    assert data.schema.label == name
    assert data.labels[0] == one_is_positive


def test_a_column_that_only_mentions_a_class_is_offered_and_not_taken():
    with pytest.raises(InputError, match="candidates are 'prior_fraud'"):
        load_frame(with_label("prior_fraud", [1, 0, 0]))


def test_a_label_of_several_values_is_offered():
    frame = with_label("kind", ["normal", "smurf", "neptune"])
    with pytest.raises(InputError, match=r"data.label=kind 'data.negative=\[normal\]'"):
        load_frame(frame)


def test_names_that_differ_only_in_case_are_two_columns():
    frame = table().rename(columns={"tries": "reboot", "abroad": "REBOOT"})
    assert load_frame(frame, drop="REBOOT")[0].schema.numbers == ["amount", "reboot"]
    with pytest.raises(InputError, match="could be any of 'reboot', 'REBOOT'"):
        load_frame(frame, drop="Reboot")


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_numbers_that_count_the_rows_are_an_id(is_shuffled):
    frame = table().drop(columns="id").assign(Policy=np.arange(5001, 5121))
    frame = frame.sample(frac=1, random_state=0) if is_shuffled else frame
    assert load_frame(frame)[0].schema.id == "Policy"
    assert "Policy" in load_frame(frame, numeric="Policy")[0].schema.numbers


@pytest.mark.parametrize(
    ("name", "spelling"),
    [("id_02", "{}"), ("amount_per_id", "{}.5"), ("bytes_received", "{}0000"), ("fee", "{:012}")],
)
def test_a_quantity_is_not_taken_for_an_id_or_a_date(name, spelling):
    cells = [spelling.format(20_000 + 7 * k) for k in range(120)]
    assert name in load_frame(table().assign(**{name: cells}))[0].schema.numbers


def test_a_column_that_is_exported_twice_counts_once():
    frame = table()[["amount", "tries", "amount", "label"]]
    assert load_frame(frame)[0].schema.numbers == ["amount", "tries"]


def test_a_row_of_totals_is_left_out_but_a_merchant_of_that_name_is_not():
    rows = "merchant,amount,label\nShell,1.5,0\nAral,2.5,1\nEsso,3,1\n"
    data, log = load(write("t.csv", rows + "Total,7,2\n"))
    assert len(data) == 3
    assert log.left_out == {"a row of totals": ["t.csv:5"]}
    assert len(load(write("t.csv", rows + "Total,7,0\n" * 2))[0]) == 5


@pytest.mark.parametrize(
    "spelling",
    ["₹{:.2f}", "USD {:.2f}", "{:.2f} eur", "R$ {:,.2f}", "Rs. {:.2f}", "{:.2f} zł", "{:.2f}"],
)
def test_amounts_with_a_currency_are_numbers(spelling):
    frame = table().assign(amount=lambda t: t.amount.map(spelling.format))
    assert load_frame(frame)[0].records.numbers["amount"].tolist() == table().amount.tolist()


@pytest.mark.parametrize(
    ("cell", "value"),
    [("1,23,456.50", 123456.5), ("-$5.5", -5.5), ("$-5.5", -5.5), ("(€5.5)", -5.5), ("25%", 0.25)],
)
def test_other_spellings_of_numbers(cell, value):
    assert load(write("t.csv", f'a,label\n"{cell}",0\n2,1'))[0].records.numbers["a"][0] == value


def test_several_currencies_are_not_mixed_in_silence():
    frame = table().assign(amount=[f"{('USD', 'JPY')[k % 2]} {k}.50" for k in range(120)])
    with pytest.raises(InputError, match="JPY, USD"):
        load_frame(frame)


def test_words_among_numbers_are_gaps_or_are_asked_about():
    def with_word(word):
        return table().assign(amount=lambda t: t.amount.astype(str).mask(t.index % 20 < 9, word))

    assert np.isnan(load_frame(with_word("unknown"))[0].records.numbers["amount"]).sum() == 54
    with pytest.raises(InputError, match=r"t.csv:2: 'Pending'[\s\S]*data.gaps=\[pending\]"):
        load_frame(with_word("Pending"))
    data = load_frame(with_word("Pending"), gaps="pending")[0]
    assert np.isnan(data.records.numbers["amount"]).sum() == 54


@pytest.mark.parametrize(
    "levels",
    [["1", "2", "3", "more"], ["paid by card online", "paid in the shop"], ["01234", "90210"]],
)
def test_repeated_levels_are_a_category(levels):
    assert "way" in load_frame(table().assign(way=np.resize(levels, 120)))[0].schema.categories


def test_strings_that_are_no_prose_are_named_with_their_settings():
    names = [f"{first}ia {last}son" for first in "ABCDEFGHIJKL" for last in "MNOPQRSTUV"]
    data, log = load_frame(table().assign(holder=names))
    assert "holder" not in data.schema.columns
    assert all(part in log.warnings[0] for part in ("'holder'", "data.text", "data.categorical"))


@pytest.mark.parametrize(
    ("cell", "utc"),
    [
        ("2024-01-06 10:00:00 EST", "2024-01-06T15:00:00"),
        ("2024-07-07 10:00:00 PDT", "2024-07-07T17:00:00"),
        ("2024-01-08 10:00:00 CET", "2024-01-08T09:00:00"),
        ("2024-01-08 10:00 GMT+2", "2024-01-08T08:00:00"),
        ("Mon, 8 Jan 2024 10:00:00 +0100 (CET)", "2024-01-08T09:00:00"),
        ("Mon Jan  8 10:00:00 CET 2024", "2024-01-08T09:00:00"),
        ("Fri 01/03/2024", "2024-03-01T00:00:00"),
        ("04Jan2024", "2024-01-04T00:00:00"),
        ("04JAN2024:10:30:00", "2024-01-04T10:30:00"),
        ("04/Jan/2024:10:30:00 +0100", "2024-01-04T09:30:00"),
        ("January 4th, 2024", "2024-01-04T00:00:00"),
    ],
)
def test_spellings_of_dates(cell, utc):
    data = load(write("t.csv", f'when,a,label\n"{cell}",1,0\nMon 25/03/2024,2,1\n'))[0]
    assert data.dates.astype(str).tolist() == [utc, "2024-03-25T00:00:00"]


def test_dates_are_not_lost_in_silence():
    with pytest.raises(InputError, match="IST' in 'date' cannot be read"):
        load_frame(table().assign(date=lambda t: t.date + " 10:00 IST"))
    log = load_frame(table().assign(date=lambda t: t.date.mask(t.index == 3, "soon")))[1]
    assert list(log.left_out.values()) == [["t.csv:5"]]


@pytest.mark.parametrize(("in_positives", "in_negatives"), [(1, 0.05), (0.5, 0), (0, 1)])
def test_a_column_that_is_filled_in_with_the_class_is_found(in_positives, in_negatives):
    frame = table(400)
    draws = np.random.default_rng(1).random((2, 400))
    is_filled = draws[0] < np.where(frame.label == "fraud", in_positives, in_negatives)
    frame["family"] = np.where(is_filled, np.resize(["x", "y", "z", "w"], 400), "")
    frame["amount"] = frame.amount.mask(draws[1] < 0.5)
    assert late_filled_columns(load_frame(frame)[0]) == ["family"]


def test_all_doubts_are_asked_at_once_and_the_printed_command_trains(cli):
    frame = with_label("the kind", ["smurf", "normal", "normal"]).assign(
        date=[f"{k % 12 + 1:02}/0{k // 40 + 1}/2024" for k in range(120)],
        closed="2024-05-06",
        fee=[f"{k % 7 + 1},{100 + k}" for k in range(120)],
        weight=[f"{k}.5 kg" for k in range(120)],
        amount=lambda t: t.amount.astype(int).astype(str).mask(t.index % 2 == 0, "on hold, sorry"),
    )
    write("my rows.csv", frame.to_csv(index=False))
    settings = ("data.path=my rows.csv", "data.drop=[tries]", "tune=false", "output_dir=run")
    code, _, err = cli("train", *settings)
    assert code == 3
    for key in ("label", "negative", "decimal", "day_first", "gaps"):
        assert f"data.{key}=" in err
    assert "data.drop=[tries,weight]" in err
    program, *arguments = shlex.split(err.splitlines()[-1])
    assert (program, cli(*arguments)[0]) == ("advgame", 0)


def test_a_wide_table_has_a_short_summary_and_a_whole_list(cli):
    values = np.random.default_rng(0).normal(size=(60, 150)).round(2)
    frame = (
        pd.DataFrame(values).add_prefix("feature_of_the_weekly_export_").assign(label=[0, 1] * 30)
    )
    write("t.csv", frame.to_csv(index=False))
    rules = "adversary.columns={'feature_*': up}"
    briefly = ("tune=false", "baselines=false", "max_steps=1", "data.test_path=t.csv")
    assert cli("train", "data.path=t.csv", rules, *briefly, "output_dir=run")[0] == 0
    assert len("".join(result()["data"])) < 4000
    assert Path("run/columns.csv").read_text().count(",number") == 150
