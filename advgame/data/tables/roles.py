"""What each column of a table is for: as the user says, or else as it looks."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from advgame.data.classes import name_words, plain
from advgame.data.dataset import Schema
from advgame.data.options import DataOptions, Notes, listed
from advgame.data.tables.columns import find_column, quoted_names
from advgame.data.tables.guess import DATE_NAMES, Role, guess_role
from advgame.errors import InputError

_REASONS_TO_LEAVE_OUT = {Role.EMPTY: "empty", Role.STRAY: "no name, and nearly empty"}


@dataclass(frozen=True)
class _GivenColumns:
    """The columns that the options name, as the table spells them."""

    text: list[str]
    categories: list[str]
    date: list[str]
    id: list[str]
    dropped: list[str]
    costs: list[str]

    def all(self) -> set[str]:
        return {*self.text, *self.categories, *self.date, *self.id, *self.dropped, *self.costs}


def assign_roles(frame: pd.DataFrame, label: str, options: DataOptions, notes: Notes) -> Schema:
    """Sort the columns beside the label into id, date, text, numbers and categories."""
    given = _given_columns(frame, options)
    if label in given.text + given.categories:
        raise InputError(f"the column {label!r} is the label, and cannot be a feature too")
    _leave_out_columns("named in data.drop", given.dropped, notes)
    guessed = _guess_roles(frame, skipped=given.all() | {label}, notes=notes)

    text = given.text + guessed[Role.TEXT]
    numbers = guessed[Role.NUMBER]
    categories = given.categories + guessed[Role.CATEGORY]
    id_candidates = [name for name in guessed[Role.ID] if plain(name) == "id"]
    id_candidates += [name for name in guessed[Role.ID] if plain(name) != "id"]
    if text or numbers or categories:
        id_candidates += guessed[Role.CODE]
    else:
        text = guessed[Role.CODE]  # the pieces of the codes are all there is to learn from

    date_column = given.date[0] if given.date else _choose_date(guessed[Role.DATE])
    ids_by_preference = given.id + id_candidates
    id_column = ids_by_preference[0] if ids_by_preference else None
    other_dates = [name for name in guessed[Role.DATE] if name != date_column]
    other_ids = [name for name in id_candidates if name != id_column]
    _leave_out_columns("another date", other_dates, notes)
    _leave_out_columns("another id", other_ids, notes)

    schema = Schema(
        "table",
        text=text,
        numbers=numbers,
        categories=categories,
        id=id_column,
        date=date_column,
        label=label,
    )
    if not schema.columns:
        raise InputError(
            f"the table has no column to learn from, among {quoted_names(frame.columns)}"
        )
    return schema


def text_columns(frame: pd.DataFrame) -> list[str]:
    """Return the columns that clearly hold text, or the only column."""
    if len(frame.columns) == 1:
        return list(frame.columns)
    return [
        name
        for name in frame.columns
        if guess_role(frame[name], is_first_column=False) is Role.TEXT
    ]


def _given_columns(frame: pd.DataFrame, options: DataOptions) -> _GivenColumns:
    def find(names: Any, option: str) -> list[str]:
        return [find_column(frame, name, option) for name in listed(names)]

    return _GivenColumns(
        text=find(options.text, "data.text"),
        categories=find(options.categorical, "data.categorical"),
        date=find(options.date, "data.date"),
        id=find(options.id, "data.id"),
        dropped=find(options.drop, "data.drop"),
        costs=[
            *find(options.learner_cost, "data.learner_cost"),
            *find(options.adversary_cost, "data.adversary_cost"),
        ],
    )


def _guess_roles(frame: pd.DataFrame, skipped: set[str], notes: Notes) -> dict[Role, list[str]]:
    """Return the columns of each role in the table's order, and note those that hold nothing."""
    columns: dict[Role, list[str]] = {role: [] for role in Role}
    for position, name in enumerate(frame.columns):
        if name in skipped:
            continue
        role = guess_role(frame[name], is_first_column=position == 0)
        columns[role].append(name)
        if role in _REASONS_TO_LEAVE_OUT:
            _leave_out_columns(_REASONS_TO_LEAVE_OUT[role], [name], notes)
    return columns


def _choose_date(date_columns: list[str]) -> str | None:
    """Return the column that dates the rows. A name like `created` wins over `birth_date`."""
    with_usual_name = [name for name in date_columns if DATE_NAMES.issuperset(name_words(name))]
    candidates = with_usual_name or date_columns
    if len(candidates) > 1:
        raise InputError(f"say which of {quoted_names(candidates)} dates a row, with data.date")
    return candidates[0] if candidates else None


def _leave_out_columns(reason: str, names: list[str], notes: Notes) -> None:
    notes.leave_out(reason, *(f"column {name}" for name in names))
