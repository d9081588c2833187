"""Labelled tables."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from advgame.data.classes import plain
from advgame.data.dataset import Dataset, Schema, undated
from advgame.data.options import DataOptions, Notes, listed
from advgame.data.sources import FileFormat, format_of
from advgame.data.tables.chunks import Chunk, table_chunks
from advgame.data.tables.columns import columns_by_plain_name, find_column
from advgame.data.tables.dates import parse_dates
from advgame.data.tables.label_column import find_label
from advgame.data.tables.labels import choose_classes
from advgame.data.tables.numbers import GAPS
from advgame.data.tables.records import (
    match_columns,
    matched_records,
    plain_values,
    row_texts,
    to_numbers,
    to_records,
)
from advgame.data.tables.roles import assign_roles
from advgame.errors import InputError
from advgame.progress import progress

COST_OPTIONS = ("learner_cost", "adversary_cost")
MISSING_LABELS = GAPS - {"none", "-"}  # these two can name a class, as in a column of attacks
MAX_DAMAGED_SHARE = 0.1  # with more damaged rows than this, the file has been misread


def read_tables(
    paths: Sequence[Path], options: DataOptions, notes: Notes, model: Schema | None, tokeniser: int
) -> Dataset:
    """Read tables with the same columns as one. A `model` says which columns are wanted."""
    table = _join_files(paths, options, notes, _expected_names(options, model))
    table = _without_damaged_rows(table, notes)
    label = _label_column(table.cells, paths, options, model)
    table = _without_unlabelled_rows(table, label, notes)
    frame = table.cells

    text_columns = []
    if model is None:
        schema = replace(assign_roles(frame, label, options, notes), tokeniser=tokeniser)
        records = to_records(table, schema, options.decimal)
    else:
        schema = replace(
            model,
            label=label,
            date=_optional_column(frame, "data.date", given=options.date, trained_with=model.date),
            id=_optional_column(frame, "data.id", given=options.id, trained_with=model.id),
        )
        match = match_columns(table, model, options, notes)
        records = matched_records(table, model, match, options.decimal)
        text_columns = list(match.values()) if model.is_text else [match[n] for n in model.text]
    costs = _costs(table, options)
    _refuse_invalid_numbers(table)

    classes = choose_classes(plain_values(frame[label]), label, options, notes)
    schema = replace(
        schema,
        positive=classes.positive,
        negative=classes.negative,
        unnamed=0 if table.has_header else len(frame.columns),
    )
    _note_roles(schema, notes)
    texts = ["\n".join(cells) for cells in row_texts(frame, text_columns)]
    ids = frame.index if schema.id is None else frame[schema.id]
    return Dataset(
        schema=schema,
        records=records,
        labels=classes.labels,
        dates=_dates(frame, schema, options),
        ids=ids.to_numpy(object),
        extras=costs,
        sources=np.array(texts, object) if text_columns else None,
    )


def _expected_names(options: DataOptions, model: Schema | None) -> set[str]:
    """Return the plain names that the header should hold."""
    names = listed(options.label) + listed(options.text)
    if model is not None:
        names += model.columns
    return {plain(name) for name in names}


def _join_files(
    paths: Sequence[Path], options: DataOptions, notes: Notes, expected_names: set[str]
) -> Chunk:
    """Return the rows of every file, with the columns spelt as in the first."""
    chunks: list[Chunk] = []
    with progress(None, "Reading", "rows") as bar:
        for path in paths:
            for chunk in table_chunks(path, options, notes, expected_names):
                bar.update(len(chunk.cells))
                if chunks:
                    chunk.cells = _renamed_like(chunk.cells, chunks[0].cells, path, paths[0])
                chunks.append(chunk)
    table = Chunk(
        cells=pd.concat([chunk.cells for chunk in chunks]),
        problems=pd.concat([chunk.problems for chunk in chunks]),
        has_header=chunks[0].has_header,
        has_semicolons=any(chunk.has_semicolons for chunk in chunks),
    )
    if len(table.cells) == 0:
        raise InputError(f"{paths[0]} has a header, but no rows")
    return table


def _renamed_like(
    frame: pd.DataFrame, first_frame: pd.DataFrame, path: Path, first_path: Path
) -> pd.DataFrame:
    first_names = columns_by_plain_name(first_frame)
    unshared = first_names.keys() ^ columns_by_plain_name(frame).keys()
    if unshared:
        raise InputError(f"only one of {first_path} and {path} has the column {min(unshared)!r}")
    return frame.rename(columns=lambda name: first_names[plain(name)])


def _without_damaged_rows(table: Chunk, notes: Notes) -> Chunk:
    """Leave out the rows with the wrong number of cells, as long as they are few."""
    is_damaged = (table.problems != "").to_numpy()
    problems = table.problems[is_damaged]
    tolerated = max(1, MAX_DAMAGED_SHARE * len(table.cells))
    if len(problems) > tolerated or is_damaged.all():
        raise InputError(
            f"{problems.index[0]} and {len(problems) - 1:,} more rows have {problems.iloc[0]}"
        )
    for location, problem in problems.items():
        notes.leave_out(problem, str(location))
    return table.keep(~is_damaged)


def _label_column(
    frame: pd.DataFrame, paths: Sequence[Path], options: DataOptions, model: Schema | None
) -> str:
    """Find the label column. Unless the user names one, the model's comes first."""
    if model and options.label is None and plain(model.label) in columns_by_plain_name(frame):
        options = replace(options, label=model.label)
    is_arff = all(format_of(path) is FileFormat.ARFF for path in paths)
    return find_label(frame, options, last_by_convention=is_arff)


def _without_unlabelled_rows(table: Chunk, label: str, notes: Notes) -> Chunk:
    is_unlabelled = np.isin(plain_values(table.cells[label]), list(MISSING_LABELS))
    notes.leave_out("no label", *table.cells.index[is_unlabelled])
    if is_unlabelled.all():
        raise InputError(f"the label column {label!r} is empty")
    return table.keep(~is_unlabelled)


def _optional_column(
    frame: pd.DataFrame, option: str, given: str | None, trained_with: str | None
) -> str | None:
    """Return the column that the user names, or else the model's if this table has it."""
    if given:
        return find_column(frame, given, option)
    if trained_with:
        return columns_by_plain_name(frame).get(plain(trained_with))
    return None


def _costs(table: Chunk, options: DataOptions) -> dict[str, np.ndarray]:
    """Return the rows' costs, by the option that names their column."""
    costs = {}
    for option in COST_OPTIONS:
        given = getattr(options, option)
        if given is None:
            continue
        name = find_column(table.cells, given, f"data.{option}")
        values = to_numbers(table, [name], options.decimal)[name]
        is_invalid = np.isnan(values) | (values < 0)
        if is_invalid.any():
            location = table.cells.index[is_invalid][0]
            raise InputError(f"{location}: the cost in {name!r} must be a number, 0 or more")
        costs[option] = values
    return costs


def _refuse_invalid_numbers(table: Chunk) -> None:
    """Raise the first problem that parsing the numbers has left in the table."""
    problems = table.problems[table.problems != ""]
    if len(problems):
        raise InputError(
            f"{problems.index[0]}: {problems.iloc[0]}: mend it, or list the column in data.drop"
        )


def _note_roles(schema: Schema, notes: Notes) -> None:
    columns_by_title = {
        "Text": schema.text,
        "Numbers": schema.numbers,
        "Categories": schema.categories,
        "Date": listed(schema.date),
        "Id": listed(schema.id),
    }
    for title, names in columns_by_title.items():
        if names:
            notes.say(f"{title}: {', '.join(names)}")


def _dates(frame: pd.DataFrame, schema: Schema, options: DataOptions) -> np.ndarray:
    if schema.date is None:
        return undated(len(frame))
    cells = frame[schema.date].reset_index(drop=True)
    dates = parse_dates(cells, options.day_first)
    if np.isnat(dates).all():
        raise InputError(f"{schema.date!r} holds no dates, but {cells.iloc[0]!r}")
    return dates
