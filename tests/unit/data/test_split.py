"""Splits, leaks and the threshold."""

import numpy as np
import pandas as pd
import pytest
from samples import load, mail_folders, table, write

from advgame.data.costs import Costs
from advgame.data.leaks import leaking_columns
from advgame.data.options import DataOptions
from advgame.data.split import folds, hold_out
from advgame.filter.threshold import matched_threshold, threshold_for
from advgame.methods.problem import TrainingSet
from advgame.methods.threats.budget import BudgetThreat
from advgame.system.workers import Workers


def split(frame):
    data, log = load(write("t.csv", frame.to_csv(index=False)))
    train, test = hold_out(data, DataOptions(), 0, log)
    return data.rows(train), data.rows(test), " ".join(log.lines)


def test_later_rows_test_earlier_ones_and_undated_rows_only_train():
    frame = table()
    frame.loc[115:, "date"] = ""
    train, test, said = split(frame)
    assert np.nanmax(train.dates) < test.dates.min()
    assert (np.isnat(train.dates).sum(), len(train) + len(test)) == (5, 120)
    assert "5 rows have no date" in said
    for early, late in folds(train, 0):
        for label in (True, False):
            a, b = (train.dates[rows][train.labels[rows] == label] for rows in (early, late))
            assert np.nanmax(a) < b.min()


@pytest.mark.parametrize("dropped", [[], ["date"]])
def test_no_test_row_repeats_a_training_row(dropped):
    copies = table()[:30].assign(date="2024-12-31", id=lambda t: t.id + "b")
    train, test, _ = split(pd.concat([table(), copies, table()[100:]]).drop(columns=dropped))
    assert not {*train.records.numbers["amount"]} & {*test.records.numbers["amount"]}


def test_classes_from_different_times_are_cut_one_by_one():
    _, test, said = split(table().sort_values("label").assign(date=table().date.to_numpy()))
    assert np.bincount(test.labels).tolist() == [20, 10]
    assert "almost one class" in said


def test_a_column_that_gives_the_label_away_is_found():
    frame = table().assign(refund=lambda t: (t.label == "fraud") * t.amount)
    frame["desk"] = np.where(frame.label == "fraud", "risk", frame.city)
    assert sorted(leaking_columns(split(frame)[0])) == ["desk", "refund"]


def test_the_threshold_meets_its_target_on_new_rows():
    rng = np.random.default_rng(0)
    rates = [1 - threshold_for(rng.random(299), 0.01) for _ in range(2000)]
    assert np.mean(rates) == pytest.approx(0.01, abs=5e-4)
    scores = np.arange(200.0)
    assert (scores > matched_threshold(scores, 0.01)).sum() == 2


@pytest.mark.parametrize(("n", "flagged"), [(149, 0), (198, 0), (199, 1), (250, 1)])
def test_the_threshold_stays_under_a_target_that_lies_between_two_ranks(n, flagged):
    """With k of n rows above it, a new row exceeds it with chance (k + 1) / (n + 1)."""
    scores = np.random.default_rng(0).random(n)
    assert (scores > threshold_for(scores, 0.01)).sum() == flagged


@pytest.mark.parametrize(("enough", "n_folds"), [(1, 1), (15, 1), (16, 2), (45, 3), (61, 4)])
def test_large_data_has_only_as_many_folds_as_validate_enough_rows(enough, n_folds, monkeypatch):
    """Each of the four folds validates 15 legitimate rows."""
    frame = pd.DataFrame({"amount": np.arange(120) / 7, "label": np.arange(120) % 2})
    data, _ = load(write("t.csv", frame.to_csv(index=False)))
    every = folds(data, 0)
    monkeypatch.setattr("advgame.data.split.ENOUGH_VALIDATED", enough)
    kept = [fold.test.tolist() for fold in folds(data, 0)]
    assert kept == [fold.test.tolist() for fold in every[-n_folds:]]


def test_no_fold_trains_on_a_correction_that_repeats_its_validation_rows():
    each_twice = load(mail_folders(n=40))[0].rows(np.tile(np.arange(40), 2))
    rows = TrainingSet(each_twice, Costs(), BudgetThreat.from_config({}), n_corrections=40)
    assert rows.folds(Workers())
    for fold in rows.folds(Workers()):
        assert fold.problem.n_corrections == 40 - len(fold.positives) - len(fold.negatives)
