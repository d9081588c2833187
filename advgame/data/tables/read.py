"""Labelled tables."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from advgame.data.classes import plain
from advgame.data.dataset import Dataset, Records, Schema, undated
from advgame.data.options import DataOptions, RunLog, listed
from advgame.data.preprocessing import Preprocessing
from advgame.data.questions import AmbiguousDataError, Question, ask_at_once
from advgame.data.sharding import Readers
from advgame.data.sources import FileFormat, format_of
from advgame.data.tables.chunks import Chunk
from advgame.data.tables.codes import ask_about_codes, with_flags
from advgame.data.tables.dates import parse_dates
from advgame.data.tables.frames import column_text, plain_values
from advgame.data.tables.guess import MAX_MIXED_LEVELS, MAX_PLACEHOLDERS
from advgame.data.tables.joining import joined_table
from advgame.data.tables.label_column import find_label
from advgame.data.tables.labels import choose_classes
from advgame.data.tables.matching import match_columns
from advgame.data.tables.numbers import MISSING, is_number, not_a_number
from advgame.data.tables.records import (
    as_models_columns,
    currencies_in,
    decimal_evidence,
    parse_numbers,
    parse_rows,
    row_texts,
)
from advgame.data.tables.roles import assign_roles, note_roles
from advgame.data.tables.source import Declared
from advgame.errors import InputError
from advgame.system.workers import Workers

MISSING_LABELS = MISSING - {"none", "-"}  # these two can name a class, as in a column of attacks


def read_tables(
    paths: Sequence[Path],
    options: DataOptions,
    log: RunLog,
    model: Schema | None,
    rules: Preprocessing,
    readers: Readers,
) -> Dataset:
    """Read tables with the same columns as one. A `model` says which columns are wanted."""
    tables_by_sheet: dict[str | None, Chunk] = {}  # no other answer changes the cells
    label_is_last = all(format_of(path) is FileFormat.ARFF for path in paths)

    def table_of(options: DataOptions, log: RunLog) -> Chunk:
        if options.sheet not in tables_by_sheet:
            tables_by_sheet[options.sheet] = joined_table(paths, options, log, model, readers)
        return tables_by_sheet[options.sheet]

    return read_table(table_of, options, log, model, rules, readers.workers, label_is_last)


def read_table(
    table_of: Callable[[DataOptions, RunLog], Chunk],
    options: DataOptions,
    log: RunLog,
    model: Schema | None,
    rules: Preprocessing,
    workers: Workers,
    label_is_last: bool = False,
) -> Dataset:
    """Find the labels and the columns' roles in the cells that `table_of` gives."""

    def attempt(options: DataOptions, log: RunLog) -> Dataset:
        table = table_of(options, log)
        if not rules.reads_partitions:
            folders = [name for name, kind in table.declared.items() if kind is Declared.PARTITION]
            table = replace(table, cells=table.cells.drop(columns=folders))
        label = _label_column(table, options, model, label_is_last)
        table = _without_unlabelled_rows(table, label, log)
        table, options = _without_dropped_labels(table, label, options, log)
        if model is not None:
            return _read_for_model(table, label, model, options, log, workers)
        schema = assign_roles(table, label, options, log)
        if rules.tells_codes:
            schema = with_flags(table, schema, options)
        schema = replace(
            schema, tokeniser=rules.tokeniser, currencies=_currencies(table, schema.numbers)
        )
        data = _dataset(table, table.cells, schema, options, log, workers, has_fixed_roles=False)
        if rules.tells_codes:
            ask_about_codes(table, data, options)
        return data

    data = ask_at_once(attempt, options, log)
    note_roles(data.schema, log)
    return data


def _currencies(table: Chunk, names: list[str]) -> dict[str, str]:
    """Return the currency of each of these columns that has exactly one."""
    units_by_column = {
        name: set(chain(*table.shard.ranks.gathered(currencies_in(table.cells[name]))))
        for name in names
    }
    return {name: units.pop() for name, units in units_by_column.items() if len(units) == 1}


def _read_for_model(
    table: Chunk, label: str, model: Schema, options: DataOptions, log: RunLog, workers: Workers
) -> Dataset:
    features, schema = as_models_columns(table, model, match_columns(table, model, options, log))
    schema = replace(
        schema,
        label=label,
        date=_optional_column(table, options, "date", trained_with=model.date),
        id=_optional_column(table, options, "id", trained_with=model.id),
        missing_values=model.missing_values + list(map(plain, listed(options.gaps))),
    )
    data = _dataset(table, features, schema, options, log, workers, has_fixed_roles=True)
    if not schema.text:
        return data
    texts = ["\n".join(cells) for cells in row_texts(features, schema.text)]
    return replace(data, sources=np.array(texts, object))


def _dataset(
    table: Chunk,
    features: pd.DataFrame,
    schema: Schema,
    options: DataOptions,
    log: RunLog,
    workers: Workers,
    has_fixed_roles: bool,
) -> Dataset:
    """Parse the table, and store in the schema what that has resolved."""
    frame = table.cells
    label = str(schema.label)
    classes = choose_classes(plain_values(table.whole(frame[label])), label, options, log)
    cost_columns = _cost_columns(table, options, schema)
    number_columns = [features[name] for name in schema.numbers]
    number_columns += [frame[name] for name in cost_columns.values()]
    evidence = decimal_evidence(map(table.whole, number_columns))
    schema = replace(
        classes.stored_in(schema),
        unnamed=0 if table.has_header else len(frame.columns),
        decimal=options.decimal or evidence.mark(schema.decimal, table.has_semicolons),
        encoding=table.encoding,
        sheet=table.sheet,
        learner_cost=cost_columns.get("learner_cost"),
    )
    dates = undated(len(frame))
    if schema.date is not None:
        parsed = parse_dates(
            column_text(table.whole(frame[schema.date])), options.day_first, schema.day_first
        )
        dates = table.shard.own(parsed.values)
        schema = replace(schema, day_first=parsed.day_first)
        log.leave_out("the date only, which cannot be read", *parsed.unread.index)
    ids = frame.index if schema.id is None else column_text(frame[schema.id])
    with table.shard.ranks.sync_errors():
        records = _records(features, schema, workers, has_fixed_roles)
        extras = {option: _costs(frame[name], schema) for option, name in cost_columns.items()}
    return Dataset(
        schema=schema,
        records=replace(records, shard=table.shard),
        labels=table.shard.own(classes.labels),
        assumed_from=table.shard.own(classes.assumed_from),
        cells=frame,
        dates=dates,
        ids=ids.to_numpy(object),
        extras=extras,
    )


def _label_column(
    table: Chunk, options: DataOptions, model: Schema | None, label_is_last: bool
) -> str:
    """Find the label column. Unless the user names one, the model's comes first."""
    if model and model.label and options.label is None:
        options = replace(options, label=table.names.get(model.label))
    return find_label(table, options, label_is_last)


def _without_unlabelled_rows(table: Chunk, label: str, log: RunLog) -> Chunk:
    is_unlabelled = np.isin(plain_values(table.cells[label]), list(MISSING_LABELS))
    ranks = table.shard.ranks
    log.leave_out("no label", *ranks.joined(table.cells.index[is_unlabelled].to_numpy(object)))
    if all(ranks.gathered(is_unlabelled.all())):
        raise InputError(f"the label column {label!r} is empty")
    return table.keep(~is_unlabelled)


def _without_dropped_labels(
    table: Chunk, label: str, options: DataOptions, log: RunLog
) -> tuple[Chunk, DataOptions]:
    """Leave out the rows whose label `data.drop` names. Return the options with its other names."""
    if options.drop is None:
        return table, options
    values = plain_values(table.cells[label])
    ranks = table.shard.ranks
    present = set(chain(*ranks.gathered(set(values))))
    names = listed(options.drop)
    labels = [name for name in names if plain(name) in present and not table.names.get(name)]
    is_dropped = np.isin(values, list(map(plain, labels)))
    ids = table.cells.index[is_dropped].to_numpy(object)
    log.leave_out("its label is named in data.drop", *ranks.joined(ids))
    columns = [name for name in names if name not in labels]
    return table.keep(~is_dropped), replace(options, drop=columns)


def _optional_column(
    table: Chunk, options: DataOptions, key: str, trained_with: str | None
) -> str | None:
    """Return the column that `data.<key>` names, or else the model's if this table has it."""
    given = getattr(options, key)
    if given:
        name: str | None = table.names.find(given, f"data.{key}")
    else:
        name = table.names.get(trained_with) if trained_with else None
    return None if name in table.names.match(listed(options.drop)).values() else name


def _records(
    features: pd.DataFrame, schema: Schema, workers: Workers, has_fixed_roles: bool
) -> Records:
    parsed = parse_rows(features, schema, workers)
    questions = [
        _what_are_these(column_text(features[name]), is_invalid, schema, has_fixed_roles)
        for name, is_invalid in parsed.invalid.items()
    ]
    if questions:
        raise AmbiguousDataError(*questions)
    return parsed.records


def _what_are_these(
    cells: pd.Series, is_invalid: np.ndarray, schema: Schema, has_fixed_roles: bool
) -> Question:
    """Ask about the cells of a column of numbers that are something else."""
    name = str(cells.name)
    invalid = cells[is_invalid]
    problem = not_a_number(invalid.iloc[0], name, schema.decimal, schema.currencies.get(name))
    text = f"{invalid.index[0]}: {problem}: mend it, or list it in data.gaps if it means missing"
    words = sorted(set(map(plain, invalid.unique())))
    are_placeholders = len(words) <= MAX_PLACEHOLDERS and not any(map(is_number, words))
    if has_fixed_roles and not are_placeholders:
        raise InputError(text)
    if not has_fixed_roles:
        text += ", or list the column in data.categorical or data.drop"
        if cells.nunique() <= MAX_MIXED_LEVELS:
            return Question(text, "categorical", [name])
    return Question(text, "gaps", words) if are_placeholders else Question(text, "drop", [name])


def _cost_columns(table: Chunk, options: DataOptions, schema: Schema) -> dict[str, str]:
    """Return the columns of the rows' costs, by the option that names them."""
    weights = [name for name, kind in table.declared.items() if kind is Declared.WEIGHT]
    if schema.learner_cost and (trained_with := table.names.get(schema.learner_cost)):
        weights.append(trained_with)
    columns = {"learner_cost": weights[0]} if weights else {}
    for option in ("learner_cost", "adversary_cost"):
        given = getattr(options, option)
        if given is not None:
            columns[option] = table.names.find(given, f"data.{option}")
    return columns


def _costs(column: pd.Series, schema: Schema) -> np.ndarray:
    values = parse_numbers(column, schema).values
    is_invalid = np.isnan(values) | (values < 0)
    if is_invalid.any():
        location = column.index[is_invalid][0]
        raise InputError(f"{location}: the cost in {column.name!r} must be a number, 0 or more")
    return values
