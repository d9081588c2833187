"""Labelled tables."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from advgame.data.classes import plain
from advgame.data.dataset import Dataset, Schema, undated
from advgame.data.options import DataOptions, Notes, listed
from advgame.data.sources import format_of
from advgame.data.tables.chunks import Chunk, table_chunks
from advgame.data.tables.dates import parse_dates
from advgame.data.tables.labels import choose_classes
from advgame.data.tables.numbers import GAPS
from advgame.data.tables.records import (
    match_columns,
    matched_records,
    plain_values,
    to_numbers,
    to_records,
)
from advgame.data.tables.roles import assign_roles, find_column, find_label
from advgame.errors import InputError
from advgame.progress import progress

COSTS = ("learner_cost", "adversary_cost")


def read_tables(
    paths: Sequence[Path], options: DataOptions, notes: Notes, model: Schema | None
) -> Dataset:
    """Read tables with the same columns as one. A `model` says which columns are wanted."""
    known = [*listed(options.label), *listed(options.text), *(model.columns if model else ())]
    table = _joined(paths, options, notes, set(map(plain, known)))
    frame = table.cells
    if model and options.label is None and plain(model.label) in map(plain, frame.columns):
        options = replace(options, label=model.label)
    label = find_label(frame, options, all(format_of(path) == "arff" for path in paths))
    values = plain_values(frame[label])
    labelled = ~np.isin(values, list(GAPS - {"none", "-"}))
    notes.leave_out("no label", *frame.index[~labelled])
    if not labelled.any():
        raise InputError(f"the label column {label!r} is empty")
    table, values = _kept(table, labelled), values[labelled]
    frame = table.cells
    if model is None:
        schema = assign_roles(frame, label, options, notes)
        records = to_records(table, schema, options.decimal)
    else:
        present = {plain(name): name for name in frame.columns}
        date, id_ = (
            find_column(frame, given, f"data.{key}") if given else present.get(plain(stored or ""))
            for key, given, stored in (
                ("date", options.date, model.date),
                ("id", options.id, model.id),
            )
        )
        schema = replace(model, label=label, date=date, id=id_)
        records = matched_records(
            table, model, match_columns(table, model, options, notes), options.decimal
        )
    extras = _costs(table, options)
    for place, problem in table.problems[table.problems != ""].items():
        raise InputError(f"{place}: {problem}: mend it, or list the column in data.drop")
    labels, positive, negative = choose_classes(values, label, options, notes)
    width = 0 if table.named else len(frame.columns)
    schema = replace(schema, positive=positive, negative=negative, unnamed=width)
    roles = {"text": schema.text, "numbers": schema.numbers, "categories": schema.categories}
    for role, names in (roles | {"date": listed(schema.date), "id": listed(schema.id)}).items():
        if names:
            notes.say(f"{role.title()}: {', '.join(names)}")
    ids = frame.index if schema.id is None else frame[schema.id]
    return Dataset(
        schema, records, labels, _dates(frame, schema, options), ids.to_numpy(object), extras
    )


def _joined(paths: Sequence[Path], options: DataOptions, notes: Notes, known: set[str]) -> Chunk:
    """Return the sound rows of every file, under the first file's names."""
    chunks: list[Chunk] = []
    with progress(None, "Reading", "rows") as bar:
        for path in paths:
            for chunk in table_chunks(path, options, notes, known):
                bar.update(len(chunk.cells))
                first = {plain(name): name for name in (chunks or [chunk])[0].cells.columns}
                if odd := first.keys() ^ map(plain, chunk.cells.columns):
                    raise InputError(
                        f"only one of {paths[0]} and {path} has the column {min(odd)!r}"
                    )
                chunks.append(
                    replace(chunk, cells=chunk.cells.rename(columns=lambda n, f=first: f[plain(n)]))
                )
    cells, problems = (
        pd.concat([getattr(c, part) for c in chunks]) for part in ("cells", "problems")
    )
    sound = (problems == "").to_numpy()
    if not len(cells):
        raise InputError(f"{paths[0]} has a header, but no rows")
    if (~sound).sum() > max(1, 0.1 * len(sound)) or not sound.any():
        place, problem = next(iter(problems[~sound].items()))
        raise InputError(f"{place} and {(~sound).sum() - 1:,} more rows have {problem}")
    for place, problem in problems[~sound].items():
        notes.leave_out(problem, str(place))
    return _kept(Chunk(cells, problems, chunks[0].named, any(c.semicolons for c in chunks)), sound)


def _kept(table: Chunk, rows: np.ndarray) -> Chunk:
    return replace(table, cells=table.cells[rows], problems=table.problems[rows])


def _costs(table: Chunk, options: DataOptions) -> dict[str, np.ndarray]:
    costs = {}
    for key in COSTS:
        if (name := getattr(options, key)) is not None:
            name = find_column(table.cells, name, f"data.{key}")
            costs[key] = to_numbers(table, [name], options.decimal)[name]
            for place in table.cells.index[~(costs[key] >= 0)]:
                raise InputError(f"{place}: the cost in {name!r} must be a number, 0 or more")
    return costs


def _dates(frame: pd.DataFrame, schema: Schema, options: DataOptions) -> np.ndarray:
    if schema.date is None:
        return undated(len(frame))
    dates = parse_dates(frame[schema.date].reset_index(drop=True), options.day_first)
    if np.isnat(dates).all():
        raise InputError(f"{schema.date!r} holds no dates, but {frame[schema.date].iloc[0]!r}")
    return dates
