"""What each column of a table is for: as the user says, or else as it looks."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import pandas as pd

from advgame.data.classes import name_words, plain
from advgame.data.dataset import Schema
from advgame.data.options import DataOptions, RunLog, listed, shortened
from advgame.data.questions import AmbiguousDataError, Question
from advgame.data.tables.chunks import Chunk
from advgame.data.tables.columns import quoted_names
from advgame.data.tables.guess import DATE_NAMES, ID_NAMES, Role, guess_role
from advgame.data.tables.source import Declared
from advgame.errors import InputError

_REASONS_TO_LEAVE_OUT = {
    Role.EMPTY: "empty",
    Role.STRAY: "no name, and nearly empty",
    Role.NESTED: "lists; name one of words in data.text",
    Role.DOUBTFUL: "neither prose, numbers nor a category",
}


@dataclass(frozen=True)
class _GivenColumns:
    """The columns that the options name, as the table spells them."""

    text: list[str]
    numbers: list[str]
    categories: list[str]
    date: list[str]
    id: list[str]
    dropped: list[str]
    costs: list[str]

    def all(self) -> set[str]:
        return {name for names in vars(self).values() for name in names}


def assign_roles(table: Chunk, label: str, options: DataOptions, log: RunLog) -> Schema:
    """Sort the columns beside the label into id, date, text, numbers and categories."""
    given = _given_columns(table, options)
    _refuse_two_roles(given, label)
    _leave_out_columns("named in data.drop", given.dropped, log)
    missing_values = list(map(plain, listed(options.gaps)))
    guessed = _guess_roles(table, given.all() | {label}, label, frozenset(missing_values))

    is_number = {*given.numbers, *guessed[Role.NUMBER]}
    numbers = [name for name in table.cells.columns if name in is_number]
    text = given.text + guessed[Role.TEXT]
    categories = given.categories + guessed[Role.CATEGORY]
    if not (text or numbers or categories):  # the pieces of these are all there is to learn from
        last_resort = Role.DOUBTFUL if guessed[Role.DOUBTFUL] else Role.CODE
        text = guessed[last_resort]
        guessed[last_resort] = []
    if not (text or numbers or categories):  # unless they come first, as rows' numbers do
        numbers = [name for name in guessed[Role.SERIAL] if name != table.cells.columns[0]]
        guessed[Role.SERIAL] = [name for name in guessed[Role.SERIAL] if name not in numbers]
    if not (text or numbers or categories):
        raise InputError(
            f"the table has no column to learn from, among {quoted_names(table.cells.columns)}: "
            "name one in data.text, data.numeric or data.categorical"
        )

    ids = given.id + sorted(guessed[Role.ID], key=lambda name: plain(name) != "id")
    ids += guessed[Role.SERIAL] + guessed[Role.CODE]
    date_column = given.date[0] if given.date else _choose_date(guessed[Role.DATE])
    other_dates = [name for name in guessed[Role.DATE] if name != date_column]
    _leave_out_columns("another date", other_dates, log)
    _leave_out_columns("another id", ids[1:], log)
    for role, reason in _REASONS_TO_LEAVE_OUT.items():
        _leave_out_columns(reason, guessed[role], log)
    if guessed[Role.DOUBTFUL]:
        log.say(
            f"Warning: left out {quoted_names(guessed[Role.DOUBTFUL])}, whose strings are no prose "
            "and seldom repeat. To use such a column, list it in data.text or data.categorical"
        )
    if guessed[Role.SERIAL]:
        log.say(
            f"The digits of {quoted_names(guessed[Role.SERIAL])} seem to name the rows, so they "
            "are no feature. List a quantity in data.numeric"
        )
    log.roles |= dict.fromkeys(given.costs, "cost")
    for name in given.costs:
        use = (
            "a feature too" if name in numbers else "no feature. For both, list it in data.numeric"
        )
        if table.declared.get(name) is not Declared.WEIGHT:
            log.say(f"The column {name!r} weighs the rows, and is {use}")
    return Schema(
        "table",
        text=text,
        numbers=numbers,
        categories=categories,
        id=ids[0] if ids else None,
        date=date_column,
        label=label,
        missing_values=missing_values,
    )


def note_roles(schema: Schema, log: RunLog) -> None:
    """Say in a few lines what was read, and keep each column's role for the run's folder."""
    log.roles[str(schema.label)] = "label"
    for title, role, names in (
        ("Text", "text", schema.text),
        ("Numbers", "number", schema.numbers),
        ("Categories", "category", schema.categories),
        ("Date", "date", listed(schema.date)),
        ("Id", "id", listed(schema.id)),
    ):
        log.roles |= dict.fromkeys(names, role)
        if names:
            log.say(f"{title}: {shortened(names)}")


def text_columns(frame: pd.DataFrame) -> list[str]:
    """Return the columns that clearly hold text, or the only column unless it names the rows."""
    if len(frame.columns) == 1 and not _names_rows(frame.iloc[:, 0]):
        return list(frame.columns)
    return [name for name in frame.columns if _holds_text(frame[name])]


def _names_rows(column: pd.Series) -> bool:
    """Whether a lone column holds ids or dates. Its header may have been taken for a cell."""
    names = [str(column.name), *map(str, column[:1])]
    if any(plain(name) in ID_NAMES | {"date"} or plain(name).endswith("_id") for name in names):
        return True
    with suppress(AmbiguousDataError):
        return guess_role(column) in (Role.CODE, Role.SERIAL)
    return False


def _holds_text(column: pd.Series) -> bool:
    try:
        return guess_role(column) is Role.TEXT
    except AmbiguousDataError:  # about numbers
        return False


def _given_columns(table: Chunk, options: DataOptions) -> _GivenColumns:
    columns = table.names

    def find(names: Any, option: str) -> list[str]:
        return [columns.find(name, option) for name in listed(names)]

    dropped = find(options.drop, "data.drop")
    return _GivenColumns(
        text=find(options.text, "data.text"),
        numbers=find(options.numeric, "data.numeric"),
        categories=find(options.categorical, "data.categorical"),
        date=[name for name in find(options.date, "data.date") if name not in dropped],
        id=find(options.id, "data.id"),
        dropped=dropped,
        costs=[
            *find(options.learner_cost, "data.learner_cost"),
            *find(options.adversary_cost, "data.adversary_cost"),
            *(name for name, kind in table.declared.items() if kind is Declared.WEIGHT),
        ],
    )


def _refuse_two_roles(given: _GivenColumns, label: str) -> None:
    roles = {
        "the label": [label],
        "in data.text": given.text,
        "in data.numeric": given.numbers,
        "in data.categorical": given.categories,
    }
    for first, second in combinations(roles, 2):
        for name in set(roles[first]).intersection(roles[second]):
            raise InputError(f"the column {name!r} is {first}, and cannot be {second} too")


def _guess_roles(
    table: Chunk, skipped: set[str], label: str, missing_values: frozenset[str]
) -> dict[Role, list[str]]:
    """Return the columns of each role, in the table's order."""
    frame = table.cells
    # Digits in a string are a code only in a file that stores other numbers as numbers.
    is_typed = frame.dtypes.drop(label).map(pd.api.types.is_numeric_dtype)
    has_typed_numbers = any(table.shard.ranks.gathered(is_typed.any() and len(frame) > 0))
    columns: dict[Role, list[str]] = {role: [] for role in Role}
    questions: list[Question] = []
    for name in frame.columns:
        if name in skipped:
            continue
        declared = table.declared.get(name)
        if declared is Declared.STRING and not has_typed_numbers:
            declared = None
        try:
            columns[guess_role(table.for_guessing(name), declared, missing_values)].append(name)
        except AmbiguousDataError as ambiguity:
            questions += ambiguity.questions
    if questions:
        raise AmbiguousDataError(*questions)
    return columns


def _choose_date(date_columns: list[str]) -> str | None:
    """Return the column that dates the rows. A name like `created` wins over `birth_date`."""
    with_usual_name = [name for name in date_columns if DATE_NAMES.issuperset(name_words(name))]
    candidates = with_usual_name or date_columns
    if len(candidates) > 1:
        text = f"say which of {quoted_names(candidates)} dates a row, with data.date"
        not_births = [name for name in candidates if not {"dob", "birth"} & set(name_words(name))]
        raise AmbiguousDataError(Question(text, "date", (not_births or candidates)[0]))
    return candidates[0] if candidates else None


def _leave_out_columns(reason: str, names: list[str], log: RunLog) -> None:
    log.leave_out(reason, *(f"column {name}" for name in names))
    log.roles |= dict.fromkeys(names, f"left out: {reason}")
