"""Honest splits: later rows test earlier ones, and no row is tested on its own copy."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from advgame.data.costs import STANDS_FOR
from advgame.data.dataset import Dataset, Outline, described, originals
from advgame.data.options import DataOptions, RunLog
from advgame.errors import InputError

MIN_DISTINCT_ROWS = 4  # of each class, so that a fold of the training rows still has some
MIN_TRAINING_ROWS = 2  # of each class
MIN_TEST_ROWS = 1  # of each class
# Each side of a split should hold this much of the rows of a class that its size would give it.
MIN_SHARE_OF_EXPECTED = 0.3
FOLDS = 4
ENOUGH_VALIDATED = 50_000  # legitimate rows, which support 1 false positive in 50,000
TRAINING_ONLY_SHARE = 0.4  # the earliest rows are never validated on: too few come before them
LOWER_SHARES = (0.35, 0.3, 0.25, 0.2, 0.15, 0.1)  # where more rows have to be validated
MIN_TRAINING_ONLY = 20  # rows of each class, at one of those
MIN_DATED_SHARE = 0.5
MIN_DATES = 3


class Split(NamedTuple):
    """The indices of the rows to train on, and of those to judge by."""

    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class _HeldOut:
    """The rows that are kept from training, and in words how they were chosen."""

    mask: np.ndarray
    description: str


def hold_out(rows: Dataset, options: DataOptions, seed: int, log: RunLog) -> Split:
    """Split off the test rows, by date where there are dates, and say how."""
    if not 0 < options.test_share < 1:
        raise InputError(f"data.test_share must lie between 0 and 1, not {options.test_share}")
    data = rows.outline
    groups = data.groups
    check_distinct_rows(rows)
    held_out = _choose_held_out(data, groups, options, seed)
    split = _without_repeats(groups, train=~held_out.mask, test=held_out.mask)
    repeats = np.setdiff1d(np.flatnonzero(held_out.mask), split.test, assume_unique=True)

    own_repeats, repeats_shard = rows.shard.part(repeats)
    log.leave_out("repeats a training row, so no test", *repeats_shard.whole(rows.ids[own_repeats]))
    _note_undated_rows(data, options, log)
    _describe_and_check("Training", data, split.train, MIN_TRAINING_ROWS, log)
    test_title = f"Test, {held_out.description}"
    _describe_and_check(test_title, data, split.test, MIN_TEST_ROWS, log)
    if options.split_date is not None and not _is_balanced(data.labels, held_out.mask):
        log.say("Warning: this split date leaves almost one class on a side")
    if len(repeats):
        log.say(f"{len(repeats):,} rows repeat a training row, and are not counted as test rows")
    return split


def check_distinct_rows(rows: Dataset) -> None:
    """Refuse data that is too small to be split."""
    data = rows.outline
    fewest = min(
        np.count_nonzero(np.bincount(data.groups[data.labels == label])) for label in (True, False)
    )
    if fewest < MIN_DISTINCT_ROWS:
        raise InputError(
            f"a class has only {fewest} distinct rows; a split needs {MIN_DISTINCT_ROWS}"
        )


def folds(rows: Dataset, seed: int, n_legitimate: int = 0) -> list[Split]:
    """Return splits for validation: forward in time where there are dates, else crosswise.

    Each class is cut by its own dates, because two classes are seldom collected in step.
    Large data gets only the last folds, as many as validate enough rows. Periods begin earlier if
    they would otherwise validate fewer than `n_legitimate` rows.
    """
    data = rows.outline
    groups = data.groups
    ranks = _ranks_in_class(data, groups, seed)
    if is_dated(data):
        smaller_class = np.bincount(data.labels, minlength=2).min()
        lower_shares = [each for each in LOWER_SHARES if each * smaller_class >= MIN_TRAINING_ONLY]
        for share in (TRAINING_ONLY_SHARE, *lower_shares):
            splits = _periods(groups, ranks, share)
            if sum((~data.labels[split.test]).sum() for split in splits) >= n_legitimate:
                break
    else:
        block = np.floor(ranks * FOLDS)
        splits = [_without_repeats(groups, train=block != k, test=block == k) for k in range(FOLDS)]
    usable = [split for split in splits if _is_usable(split, data.labels)]
    n_validated = np.cumsum([(~data.labels[split.test]).sum() for split in usable[::-1]])
    return usable[-1 - n_validated.searchsorted(ENOUGH_VALIDATED) :]


def _periods(groups: np.ndarray, ranks: np.ndarray, training_only_share: float) -> list[Split]:
    n_blocks = FOLDS - 1
    # The rows that only train fall in negative blocks.
    block = np.floor((ranks - training_only_share) / (1 - training_only_share) * n_blocks)
    return [_without_repeats(groups, train=block < k, test=block == k) for k in range(n_blocks)]


def halved(rows: Dataset, fold: Split, seed: int) -> tuple[Split, ...]:
    """Return two splits that each test on a random half of a period, and train on the rest too.

    Rows without dates have no periods, and get none.
    """
    data = rows.outline
    if not is_dated(data):
        return ()
    is_first = np.random.default_rng(seed).random(len(data))[data.groups[fold.test]] < 0.5
    halves = (fold.test[is_first], fold.test[~is_first])
    return tuple(
        Split(np.union1d(fold.train, seen), unseen) for seen, unseen in (halves, halves[::-1])
    )


def sampled(rows: Dataset, per_class: int, seed: int) -> Dataset:
    """Return up to so many rows of each class in one process, drawn from all rows.

    Each has a cost for the rows that it stands for, so a class weighs as much as in all rows.
    """
    labels = rows.whole_labels
    draws = np.random.default_rng(seed).permutation(len(labels))
    by_class = [draws[labels[draws] == label][:per_class] for label in (False, True)]
    kept = np.sort(np.concatenate(by_class))
    if len(kept) == len(labels):
        return rows.gathered()
    sample = rows.part(kept).gathered()
    factors = np.bincount(labels) / list(map(len, by_class))
    stands_for = factors[sample.labels.astype(int)]
    return replace(sample, extras=sample.extras | {STANDS_FOR: stands_for})


def is_dated(data: Dataset | Outline) -> bool:
    """Whether most rows of each class have a date, and there are more than two dates."""
    has_date = ~np.isnat(data.dates)
    mostly_dated = all(
        has_date[data.labels == label].mean() > MIN_DATED_SHARE for label in (True, False)
    )
    return mostly_dated and len(np.unique(data.dates[has_date])) >= MIN_DATES


def later_rows(data: Dataset | Outline, text: str) -> np.ndarray:
    """Return a mask of the rows from the date `text` on."""
    if np.isnat(data.dates).all():
        raise InputError("data.split_date needs dates, and this data has none")
    try:
        return data.dates >= pd.to_datetime(text, format="ISO8601", utc=True).to_datetime64()
    except ValueError as error:
        raise InputError(f"write data.split_date as 2024-01-31, not {text!r}") from error


def _choose_held_out(
    data: Outline, groups: np.ndarray, options: DataOptions, seed: int
) -> _HeldOut:
    """Cut at the user's date, or at one date for both classes, or else each class by itself."""
    if options.split_date is not None:
        return _HeldOut(later_rows(data, options.split_date), f"from {options.split_date} on")
    training_share = 1 - options.test_share
    if is_dated(data):
        seconds = data.dates[~np.isnat(data.dates)].astype(np.int64)
        last_training_second = int(np.quantile(seconds, training_share, method="lower"))
        is_later = data.dates > np.datetime64(last_training_second, "s")
        if _is_balanced(data.labels, is_later):
            return _HeldOut(is_later, "the latest rows")
        description = "the latest of each class, as one date would leave almost one class on a side"
    else:
        description = "drawn from each class"
    return _HeldOut(_ranks_in_class(data, groups, seed) >= training_share, description)


def _note_undated_rows(data: Outline, options: DataOptions, log: RunLog) -> None:
    n_undated = np.isnat(data.dates).sum()
    if 0 < n_undated < len(data):
        is_split_by_date = is_dated(data) or options.split_date
        outcome = "they only train" if is_split_by_date else "the split ignores dates"
        log.say(f"{n_undated:,} rows have no date, so {outcome}")


def _describe_and_check(
    title: str, data: Outline, side: np.ndarray, min_rows: int, log: RunLog
) -> None:
    """Describe one side of a split, and refuse it if a class has fewer than `min_rows` there."""
    log.say(f"{title}: {described(data.labels[side], data.dates[side])}")
    if np.bincount(data.labels[side], minlength=2).min() < min_rows:
        raise InputError(f"the split leaves too few rows of one class. {log.lines[-1]}")


def _ranks_in_class(data: Outline, groups: np.ndarray, seed: int) -> np.ndarray:
    """Place each row in [0, 1) within its class.

    Dated data goes by date, with ties broken at random and undated rows at 0. Other data goes at
    random, and copies share a rank.
    """
    draws = np.random.default_rng(seed).random(len(data))
    if is_dated(data):
        dated_rows = np.flatnonzero(~np.isnat(data.dates))
        by_date = dated_rows[np.lexsort((draws[dated_rows], data.dates[dated_rows]))]
        return _evenly_spaced_ranks(by_date, data.labels)
    first_rows = originals(groups)
    shuffled = first_rows[np.argsort(draws[first_rows])]
    return _evenly_spaced_ranks(shuffled, data.labels)[groups]


def _evenly_spaced_ranks(ordered_rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Spread the given rows of each class over (0, 1), in their order. Other rows get 0."""
    ranks = np.zeros(len(labels))
    for label in (True, False):
        class_rows = ordered_rows[labels[ordered_rows] == label]
        ranks[class_rows] = (np.arange(len(class_rows)) + 0.5) / max(1, len(class_rows))
    return ranks


def _without_repeats(groups: np.ndarray, train: np.ndarray, test: np.ndarray) -> Split:
    """Turn two masks into a split, without the test rows that copy a training row."""
    is_seen_in_training = np.isin(groups, groups[train])
    return Split(train=np.flatnonzero(train), test=np.flatnonzero(test & ~is_seen_in_training))


def _is_usable(split: Split, labels: np.ndarray) -> bool:
    """Whether a split has rows to test, and both classes to train on."""
    return len(split.test) > 0 and len(np.unique(labels[split.train])) == 2


def _is_balanced(labels: np.ndarray, is_held_out: np.ndarray) -> bool:
    """Whether both sides of a split hold enough rows of both classes."""
    for side in (is_held_out, ~is_held_out):
        for in_class in (labels, ~labels):
            needed = max(1, MIN_SHARE_OF_EXPECTED * side.mean() * in_class.sum())
            if side[in_class].sum() < needed:
                return False
    return True
