"""Labelled data from any source."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from advgame.data.dataset import Dataset, Schema
from advgame.data.label_checks import with_checked_labels
from advgame.data.mail.read import read_mail
from advgame.data.options import DataOptions, RunLog, listed
from advgame.data.preprocessing import Preprocessing
from advgame.data.sample import load_sample
from advgame.data.sharding import Readers
from advgame.data.sources import find_sources, format_of
from advgame.data.tables.read import read_tables
from advgame.errors import InputError

# The options that name a column, and so make sense only for a table.
COLUMN_OPTIONS = (
    "label",
    "text",
    "numeric",
    "categorical",
    "date",
    "id",
    "learner_cost",
    "adversary_cost",
)


def read(
    options: DataOptions,
    log: RunLog,
    model: Schema | None = None,
    preprocessing: Preprocessing | None = None,
    keeps_input: bool = False,
    readers: Readers | None = None,
) -> Dataset:
    """Read `options.path`, or the shipped sample.

    With a `model`, read what that one needs, and by its tokeniser. `keeps_input` keeps the
    messages or the cells as they came. Several `readers` each return their shard of the rows.
    """
    readers = readers or Readers()
    preprocessing = preprocessing or Preprocessing()
    tokeniser = preprocessing.tokeniser
    options.check()
    paths = _without_duplicates(find_sources(listed(options.path), log))
    kind = _common_kind(paths)
    if kind != "table" and options.labels is None:  # that file has columns
        _refuse_column_options(options, kind)
    if options.labels is not None and (kind != "mail" or not paths):
        raise InputError("data.labels is for files of mail. In a table, name data.label")
    if model is not None:
        model.check_takes(kind)
        tokeniser = model.tokeniser
        if kind == model.kind:
            options = with_classes_of(model, options)

    if not paths:
        data = _shard_of(load_sample(), readers)
    elif kind == "table":
        data = read_tables(
            paths, options, log, model, replace(preprocessing, tokeniser=tokeniser), readers
        )
        data = data if keeps_input else replace(data, cells=None)
    elif kind == "mail":
        kept_classes = {True, False} if keeps_input else {True} if model else set()
        data = read_mail(paths, options, log, tokeniser, kept_classes, readers)
    else:
        from advgame.data.svmlight import read_svmlight  # others need not wait for scikit-learn

        data = read_svmlight(paths, options, log, model, readers)

    if not paths:
        return summed_up(data, log, origin=", from the shipped sample")
    return summed_up(checked(data, options, log, model, preprocessing), log)


def checked(
    data: Dataset, options: DataOptions, log: RunLog, model: Schema | None, rules: Preprocessing
) -> Dataset:
    """Check the labels. Training has settled what the names mean to a `model` of a table."""
    if model is not None and model.kind != "mail":
        data = replace(data, assumed_from=None)
    return with_checked_labels(data, options, log) if rules.checks_labels else data


def summed_up(data: Dataset, log: RunLog, origin: str = "") -> Dataset:
    """Say what has been read, and refuse it unless it has both classes."""
    log.sum_up()
    log.say(f"Read {data.describe()}{origin}")
    if len(np.unique(data.whole_labels)) < 2:
        raise InputError("the data holds only one class, and a classifier needs two")
    return data


def with_classes_of(model: Schema, options: DataOptions) -> DataOptions:
    """List the classes as training did. One that took all other labels there does so again."""
    if options.positive is not None or options.negative is not None:
        return options
    positive = None if model.unseen_label is True else model.positive
    negative = None if model.unseen_label is False else model.negative
    return replace(options, positive=positive, negative=negative)


def _shard_of(data: Dataset, readers: Readers) -> Dataset:
    if readers.ranks.size == 1:
        return data
    own_rows = np.arange(readers.ranks.rank, len(data), readers.ranks.size)
    own_data = data.rows(own_rows)
    return replace(own_data, records=replace(own_data.records, shard=readers.shard(own_rows)))


def _without_duplicates(paths: list[Path]) -> list[Path]:
    """Keep one path to each file, since patterns can overlap."""
    by_target = {path.resolve(): path for path in paths}
    return list(by_target.values())


def _common_kind(paths: list[Path]) -> str:
    """Return the `Schema.kind` that all the files share."""
    if not paths:
        return "mail"  # the shipped sample
    kinds = {format_of(path).kind for path in paths}
    if len(kinds) > 1:
        raise InputError(f"data.path mixes {' and '.join(sorted(kinds))} files")
    return kinds.pop()


def _refuse_column_options(options: DataOptions, kind: str) -> None:
    for key in COLUMN_OPTIONS:
        if getattr(options, key) is not None:
            raise InputError(f"data.{key} names a column, but the data is {kind} and has none")
