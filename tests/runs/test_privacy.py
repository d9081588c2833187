"""What a model, a run's files and a terminal may learn of the user's rows."""

import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import table, text, write
from sklearn.datasets import dump_svmlight_file

import advgame


def train_on(frame, *overrides):
    write("rows.csv", frame.to_csv(index=False))
    return advgame.train("data.path=rows.csv", "output_dir=run", "tune=false", *overrides).model


def stored_numbers(model, name):
    [column] = [number for number in model.encoder.numbers if number.name == name]
    return np.array([column.low, column.high, column.centre, column.scale])


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def test_no_card_number_reaches_a_model_or_its_baselines(short_tuning):
    cards = np.random.default_rng(0).integers(4 * 10**15, 5 * 10**15, 120)
    settings = ("tune=true", "learner.reg=3", "adversary.reg=3", "game=nash", "baselines=all")
    model = train_on(table().assign(card=cards), "data.numeric=card", *settings)
    low, high, *_ = stored_numbers(model, "card")
    assert low < cards.min() < cards.max() < high
    files = list(Path("run").rglob("*.safetensors"))
    assert len(files) == 5
    for file in files:
        assert not [card for card in cards if str(card)[:8].encode() in file.read_bytes()]


@pytest.mark.parametrize("others", [np.nan, 0.0])
@pytest.mark.parametrize("copies", [0, 1])
def test_a_value_that_one_row_alone_has_cannot_be_worked_out(others, copies):
    frame = table().assign(refund=others)
    frame.loc[3, "refund"] = 73519.37
    frame = pd.concat([frame, *[frame.loc[[3]]] * copies])
    stored = stored_numbers(train_on(frame), "refund")
    # The mean times the number of rows would give it too.
    guesses = np.concatenate([stored, stored * len(frame) / (1 + copies)])
    assert np.abs(guesses - 73519.37).min() > 10


@pytest.mark.parametrize("others", [[np.nan], [0.0], [0.0] * 39 + [1.0]])
def test_near_copies_and_small_neighbours_do_not_hide_a_card_number(others):
    card = 4539148803436467
    frame = table().assign(card=np.resize(others, 120))
    frame.loc[3, "card"] = card
    frame = pd.concat([frame, frame.loc[[3]].assign(amount=1.5), frame.loc[[3]].assign(amount=2.5)])
    stored = stored_numbers(train_on(frame), "card")
    guesses = np.concatenate([stored, stored * len(frame) / 3])
    assert np.abs(guesses - card).min() > 10**10


def test_a_range_keeps_ends_that_many_rows_share():
    model = train_on(table().assign(vote=np.arange(120) % 4 - 1, stars=[9] + [1, 2] * 59 + [1]))
    assert stored_numbers(model, "vote")[:2].tolist() == [-1, 2]
    assert stored_numbers(model, "stars")[:2].tolist() == [1, 10]


def test_the_threshold_and_the_last_date_are_no_rows_own():
    frame = table()[["date", "amount", "label"]].assign(date=lambda t: t.date + " 13:14:15")
    model = train_on(frame, "target_fpr=0.05")
    assert np.abs(model.decision_function(frame) - model.threshold).min() > 1e-7
    assert b"13:14" not in Path("run/model.safetensors").read_bytes()


def test_the_largest_value_of_a_sparse_feature_is_rounded():
    x = np.random.default_rng(0).uniform(1, 9, (40, 3))
    dump_svmlight_file(x, np.arange(40) % 2, "rows.svm")
    scales = advgame.train("data.path=rows.svm", "tune=false").model.encoder.word_scales
    np.testing.assert_allclose(scales, np.ceil(10 * x.max(0)) / 10)


@pytest.mark.parametrize("change", [{}, {"id": "again"}, {"amount": 1.5}])
def test_a_row_that_is_exported_twice_puts_no_address_in_the_model(change):
    frame = table()
    frame.loc[[7, 20, 31], "city"] = "alice@example.com", "Oslo", "Oslo"
    model = train_on(pd.concat([frame, frame.loc[[7]].assign(**change)]))
    assert b"alice" not in Path("run/model.safetensors").read_bytes()
    assert "city=oslo" in model.feature_names


def test_a_message_that_is_exported_with_two_sizes_puts_no_password_in_the_model():
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    texts = [text(spam, rng) for spam in y]
    texts[:2] = ["your new password is hunter2xq"] * 2
    texts[40:52] = ["monthly card payment"] * 12  # so many rows are no accident
    model = train_on(pd.DataFrame({"text": texts, "size": rng.permutation(80), "label": y}))
    assert "hunter2xq" not in model.feature_names
    assert "monthly" in model.feature_names


def test_a_table_of_one_category_keeps_its_common_levels():
    frame = table()[["city", "label"]]
    frame.loc[:1, "city"] = "alice@example.com"
    assert train_on(frame).feature_names == ["city=köln", "city=lyon", "city=paris", "city=(rare)"]


@pytest.mark.parametrize("before", [0o600, 0o640, 0o666])
def test_saving_over_a_model_keeps_its_mode(before):
    model = train_on(table())
    Path("run/model.safetensors").chmod(before)
    advgame.save(model, "run/model.safetensors")
    assert mode("run/model.safetensors") == before


def test_a_checkpoint_starts_private():
    train_on(table())
    assert mode("run/last.ckpt") == 0o600


ESCAPE = "\x1b[31m\x9b2J\u202e"


def is_plain(output):
    return not set(output) & set("\x1b\x9b\u202e")


def test_escape_codes_in_the_data_are_shown_as_text(cli):
    frame = table().rename(columns={"amount": f"{ESCAPE}amount"})
    frame = frame.assign(id=ESCAPE + frame.id, city=ESCAPE + frame.city)
    write("rows.csv", frame.to_csv(index=False))
    write("game.csv", f",{ESCAPE}a,b\nc,1,0\nd,0,1\n")
    for command in (
        ("train", "data.path=rows.csv", "tune=false", "output_dir=run"),
        ("train", "data.path=rows.csv", "adversary.columns={nothing: up}"),
        ("predict", "run", "rows.csv", "--explain"),
        ("matrix", "game.csv"),
    ):
        _, out, err = cli(*command)
        assert is_plain(out + err)
        assert r"\x1b[31m" in out + err
