"""Honest splits: later rows test earlier ones, and no row is tested on its own copy."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from advgame.data.dataset import Dataset
from advgame.data.options import DataOptions, Notes
from advgame.errors import InputError

MIN_CLASS = 4  # distinct rows, so that a part of a part still has some
FAIR = 0.3  # a part should hold this much of the rows of a class that its size would give it
FOLDS = 4


class Split(NamedTuple):
    """The indices of the rows to train on, and of those to judge by."""

    train: np.ndarray
    test: np.ndarray


def hold_out(data: Dataset, options: DataOptions, seed: int, notes: Notes) -> Split:
    """Split off the test rows, by date where there are dates, and say how."""
    if not 0 < options.test_share < 1:
        raise InputError(f"data.test_share must lie between 0 and 1, not {options.test_share}")
    groups, dated = _copies(data), ~np.isnat(data.dates)
    fewest = min(len(np.unique(groups[data.labels == label])) for label in (True, False))
    if fewest < MIN_CLASS:
        raise InputError(f"a class has only {fewest} distinct rows; a split needs {MIN_CLASS}")
    if options.split_date is not None:
        later, how = later_rows(data, options.split_date), f"from {options.split_date} on"
    elif not is_dated(data):
        later, how = _ranks(data, groups, seed) >= 1 - options.test_share, "drawn from each class"
    else:
        cut = np.quantile(
            data.dates[dated].astype(np.int64), 1 - options.test_share, method="lower"
        )
        later, how = data.dates > np.datetime64(int(cut), "s"), "the latest rows"
        if not _is_fair(data.labels, later):
            later = _ranks(data, groups, seed) >= 1 - options.test_share
            how = "the latest of each class, as one date would leave almost one class on a side"
    split = _without_repeats(groups, ~later, later)
    notes.leave_out(
        "repeats a training row, so no test",
        *data.ids[np.setdiff1d(np.flatnonzero(later), split.test)],
    )
    if dated.any() and not dated.all():
        fate = (
            "they only train" if is_dated(data) or options.split_date else "the split ignores dates"
        )
        notes.say(f"{(~dated).sum():,} rows have no date, so {fate}")
    for title, rows in zip(("Training", f"Test, {how}"), split, strict=True):
        notes.say(f"{title}: {data.rows(rows).describe()}")
        if min(np.bincount(data.labels[rows], minlength=2)) < (1 if rows is split.test else 2):
            raise InputError(f"the split leaves too few rows of one class. {notes.lines[-1]}")
    if options.split_date is not None and not _is_fair(data.labels, later):
        notes.say("Warning: this split date leaves almost one class on a side")
    if (repeats := later.sum() - len(split.test)) > 0:
        notes.say(f"{repeats:,} rows repeat a training row, and are not counted as test rows")
    return split


def folds(data: Dataset, seed: int) -> list[Split]:
    """Return splits for validation: forward in time where there are dates, else crosswise.

    Each class is cut by its own dates, because two classes are seldom collected in step.
    """
    groups = _copies(data)
    ranks = _ranks(data, groups, seed)
    if is_dated(data):
        blocks = np.floor((ranks - 0.4) / 0.6 * (FOLDS - 1))  # the first 40% only train
        masks = [(blocks < k, blocks == k) for k in range(FOLDS - 1)]
    else:
        blocks = np.floor(ranks * FOLDS)
        masks = [(blocks != k, blocks == k) for k in range(FOLDS)]
    splits = [_without_repeats(groups, *pair) for pair in masks]
    return [s for s in splits if len(s.test) and len(np.unique(data.labels[s.train])) == 2]


def is_dated(data: Dataset) -> bool:
    """Whether most rows of each class have a date, and the dates are not all one."""
    dated = ~np.isnat(data.dates)
    most = all(dated[data.labels == label].mean() > 0.5 for label in (True, False))
    return most and len(np.unique(data.dates[dated])) > 2


def _copies(data: Dataset) -> np.ndarray:
    """Group equal rows, unless a table has so few combinations that rows meet by chance."""
    groups = data.records.groups
    by_chance = not len(data.records.words.vocabulary) and len(np.unique(groups)) < 0.2 * len(data)
    return np.arange(len(data)) if by_chance else groups


def _ranks(data: Dataset, groups: np.ndarray, seed: int) -> np.ndarray:
    """Place each row in [0, 1) within its class, by date or else at random, copies together."""
    draws = np.random.default_rng(seed).random(len(data))
    ranks = np.zeros(len(data))
    if is_dated(data):
        rows = np.flatnonzero(~np.isnat(data.dates))
        order, groups = rows[np.lexsort((draws[rows], data.dates[rows]))], np.arange(len(data))
    else:
        rows = np.unique(groups)
        order = rows[np.argsort(draws[rows])]
    for label in (True, False):
        own = order[data.labels[order] == label]
        ranks[own] = (np.arange(len(own)) + 0.5) / max(1, len(own))
    return ranks[groups]


def _without_repeats(groups: np.ndarray, train: np.ndarray, test: np.ndarray) -> Split:
    return Split(np.flatnonzero(train), np.flatnonzero(test & ~np.isin(groups, groups[train])))


def _is_fair(labels: np.ndarray, later: np.ndarray) -> bool:
    return all(
        part[labels == label].sum() >= max(1, FAIR * part.mean() * (labels == label).sum())
        for part in (later, ~later)
        for label in (True, False)
    )


def later_rows(data: Dataset, text: str) -> np.ndarray:
    """Return a mask of the rows from the date `text` on."""
    if np.isnat(data.dates).all():
        raise InputError("data.split_date needs dates, and this data has none")
    try:
        return data.dates >= pd.to_datetime(text, format="ISO8601", utc=True).to_datetime64()
    except ValueError as error:
        raise InputError(f"write data.split_date as 2024-01-31, not {text!r}") from error
