"""What each column of a table is for."""

import re
from dataclasses import replace

import pandas as pd

from advgame.data.classes import NEGATIVE, POSITIVE, class_named, name_words, plain
from advgame.data.dataset import Schema
from advgame.data.options import DataOptions, Notes, listed
from advgame.data.tables.dates import counted_dates, date_share
from advgame.data.tables.header import TEXT_NAMES
from advgame.data.tables.numbers import GAPS, numeric_share, tidy
from advgame.errors import InputError

LABEL_NAMES = {"label", "labels", "class", "target", "y", "result", "verdict"}
DATE_NAMES = {"date", "time", "timestamp", "datetime", "received", "created", "sent", "datum"}
ID_NAMES = {"id", "uuid", "guid", "index", "idx"}
MOSTLY = 0.6  # a column with this share of numbers or dates is meant to hold nothing else
SAMPLE_ROWS = 5000
CODE_SHARE = 0.9  # a column with this share of codes holds codes
_CODE = r"(?=.*[0-9])[!-~]+|[0-9a-fA-F]{8,}"  # one ASCII token with a digit, or a hash
_FILE_NAME = (
    r"(?i)(?:[/\\]|[a-z]:\\|\.{1,2}/).*|.*\.(?:pdf|exe|dll|apk|docx?|xlsx?|zip|txt|eml|png|jpe?g)"
)
_ADDRESS = (
    r"(?i)://|^www\.|@|^[a-z0-9.-]+\.[a-z]{2,}/"  # the words of a link or a mailbox are evidence
)


def find_column(frame: pd.DataFrame, name: str, key: str) -> str:
    """Return the column that a user or a model calls `name`, whatever its letter case."""
    for column in frame.columns:
        if plain(column) == plain(name):
            return column
    raise InputError(f"{key} is the column {name!r}, but the table has only {_some(frame.columns)}")


def find_label(frame: pd.DataFrame, options: DataOptions, last_by_convention: bool) -> str:
    """Return the label column, if it is plain to see."""
    if options.label is not None:
        return find_column(frame, options.label, "data.label")
    dropped = set(map(plain, listed(options.drop)))
    distinct = {name: frame[name].unique() for name in frame.columns if plain(name) not in dropped}
    levels = {n: {*map(plain, cells)} - GAPS for n, cells in distinct.items() if len(cells) <= 30}
    binary = [name for name, values in levels.items() if len(values) == 2]
    named = [n for n in levels if plain(n) in LABEL_NAMES or _bare(n) in POSITIVE | NEGATIVE]
    telling = [n for n in levels if {*map(class_named, levels[n])} == {True, False}]
    last = list(frame.columns[-1:]) if last_by_convention else []
    plainest = [n for n in named if n in telling or plain(n) == "label"]
    for candidates in (plainest, named, telling, last):
        if len(candidates) == 1:
            return candidates[0]
        if candidates:
            break
    raise InputError(
        "say which column is the label, with data.label: the candidates are "
        + _some(candidates or binary or frame.columns)
    )


def assign_roles(frame: pd.DataFrame, label: str, options: DataOptions, notes: Notes) -> Schema:
    """Sort the other columns into id, date, text, numbers and categories."""
    given = {
        key: [find_column(frame, name, f"data.{key}") for name in listed(getattr(options, key))]
        for key in ("text", "categorical", "date", "id", "drop", "learner_cost", "adversary_cost")
    }
    if label in given["text"] + given["categorical"]:
        raise InputError(f"the column {label!r} is the label, and cannot be a feature too")
    notes.leave_out("named in data.drop", *(f"column {name}" for name in given["drop"]))
    taken = {label, *(name for names in given.values() for name in names)}
    found: dict[str, list[str]] = {
        role: [] for role in ("id", "code", "date", "text", "number", "category")
    }
    for name in frame.columns.drop(list(taken)):
        role = _role(frame[name], leading=name == frame.columns[0])
        if role in found:
            found[role].append(name)
        else:
            notes.leave_out(role, f"column {name}")
    if not any(found[role] for role in ("text", "number", "category")) and not (
        given["text"] or given["categorical"]
    ):
        found["text"], found["code"] = found["code"], []  # their parts are all there is to learn
    found["id"].sort(key=lambda name: plain(name) != "id")
    found["id"] += found["code"]
    date, id_ = given["date"] or _the_date(found["date"]), given["id"] or found["id"][:1]
    notes.leave_out("another date", *(f"column {n}" for n in found["date"] if n not in date))
    notes.leave_out("another id", *(f"column {n}" for n in found["id"] if n not in id_))
    text, categories = given["text"] + found["text"], given["categorical"] + found["category"]
    schema = Schema("table", text, found["number"], categories, label=label)
    if not schema.columns:
        raise InputError(f"the table has no column to learn from, among {_some(frame.columns)}")
    return replace(schema, id=next(iter(id_), None), date=next(iter(date), None))


def text_columns(frame: pd.DataFrame) -> list[str]:
    """Return the columns that plainly hold text."""
    if len(frame.columns) == 1:
        return list(frame.columns)
    return [name for name in frame.columns if _role(frame[name], leading=False) == "text"]


def _role(column: pd.Series, leading: bool) -> str:
    """Return a role, or the reason to leave the column out."""
    name, filled = str(column.name), column[column != ""]
    words, nameless = name_words(name), bool(re.fullmatch(r"column\d+|Unnamed: \d+", name))
    cells = filled.iloc[:: max(1, len(filled) // SAMPLE_ROWS)]
    variety = cells.nunique() / max(1, len(cells))
    if all(cell.lower() in GAPS for cell in filled.unique()):
        return "empty"
    if nameless and len(filled) < 0.05 * len(column):
        return "no name, and nearly empty"
    named_id = words[-1:] in (["id"], ["uuid"], ["guid"]) or words[:1] == ["id"]
    if plain(name) in ID_NAMES or (named_id and variety > 0.5) or (leading and _counts_up(filled)):
        return "id"
    if numeric_share(cells) > MOSTLY:
        dated = DATE_NAMES.intersection(words) and counted_dates(cells) is not None
        return "date" if dated else "category" if words[-1:] == ["id"] else "number"
    if date_share(cells) > MOSTLY:
        return "date"
    amounts = tidy(cells).str.extract(r"^[-+]?[\d.,]+ ?([^\d\s]{1,6})$")[0]
    if variety * len(cells) > 2 and amounts.notna().mean() > 0.9 and amounts.nunique() == 1:
        raise InputError(
            f"the column {name!r} has a unit in its cells, as in {cells.iloc[0]!r}: remove the "
            "unit, or list the column in data.categorical"
        )
    wordy = cells.str.count(" ").mean() >= 3 or (words[-1:] and words[-1] in TEXT_NAMES)
    if wordy:
        return "text"
    if variety <= 0.5 or len(cells) <= 50:
        return "category"
    return "code" if _are_codes(cells) else "text"


def _are_codes(cells: pd.Series) -> bool:
    """Whether the cells name their rows, as invoice numbers, hashes and file names do."""
    texts = cells.astype(object)  # Arrow's regular expressions have no lookahead
    is_name = texts.str.fullmatch(_CODE) | texts.str.fullmatch(_FILE_NAME)
    is_address = texts.str.contains(_ADDRESS)
    return bool((is_name & ~is_address).mean() > CODE_SHARE)


def _counts_up(cells: pd.Series) -> bool:
    """Whether the cells are row numbers, of which a few may have been left out."""
    if len(cells) <= 20 or not cells.str.fullmatch("[0-9]{1,15}").all():
        return False
    numbers = cells.astype(int)
    return bool(numbers.iloc[0] <= 1 and (numbers.diff() == 1).mean() > 0.9)


def _the_date(candidates: list[str]) -> list[str]:
    named = [name for name in candidates if DATE_NAMES.issuperset(name_words(name))]
    if len(named or candidates) > 1:
        raise InputError(f"say which of {_some(named or candidates)} dates a row, with data.date")
    return named or candidates


def _bare(name: str) -> str:
    return " ".join(word for word in name_words(name) if word not in ("is", "flag", "label"))


def _some(names: "pd.Index | list[str]") -> str:
    return ", ".join(map(repr, names[:12])) + (", ..." if len(names) > 12 else "")
