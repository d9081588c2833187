"""Finds where a table starts among the rows of a file, and whether it ends with totals."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import median_high
from typing import Any

from advgame.data.classes import class_named, plain
from advgame.data.tables.cells import cell_text
from advgame.data.tables.numbers import MISSING, is_number

# The usual names of a column of text.
TEXT_NAMES = {
    *("text", "message", "body", "subject", "content", "sms", "email", "mail", "comment"),
    *("description", "title", "tweet", "url"),
}
MIN_FILLED_SHARE = 0.6  # a row that fills less of what the usual row fills may be a title
MAX_GROUP_ROWS = 2  # full rows above the header, such as the names of groups of columns
MAX_NAME_LENGTH = 60  # a longer cell is a text
TOTAL_NAMES = {"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal"}
MIN_SUMMED_ROWS = 2


@dataclass(frozen=True)
class TableStart:
    """The index of a table's first row, and whether that row holds the names."""

    index: int
    is_header: bool


@dataclass(frozen=True)
class _ColumnSample:
    """A column's first cell and the distinct values below it: all plain, and none missing."""

    top: str
    below: set[str]


def find_start(rows: Sequence[list[str]], expected_names: Collection[str]) -> TableStart:
    """Find the first row of the table, below any titles. None of the `rows` is blank.

    `expected_names` are plain names that the header is expected to hold.
    """
    usual_width = median_high(_width_to_last_filled(row) for row in rows)
    start = _first_full_row(rows, usual_width)

    top_rows = rows[: start + MAX_GROUP_ROWS + 1]
    matches = [len(set(map(plain, row)).intersection(expected_names)) for row in top_rows]
    if max(matches) > matches[start]:
        start = matches.index(max(matches))
    below = [row for row in rows[start + 1 :] if row != rows[start]]
    if matches[start] > 0 or _is_header(rows[start], below):
        return TableStart(index=start, is_header=True)

    # Without a header, the rows that were skipped may be data with many missing values.
    first_column = {row[0] for row in below}
    while start > 0 and _is_data(rows[start - 1], usual_width, first_column):
        start -= 1
    return TableStart(index=start, is_header=False)


def _width_to_last_filled(row: list[str]) -> int:
    return max(column + 1 for column, cell in enumerate(row) if cell)


def _first_full_row(rows: Sequence[list[str]], usual_width: int) -> int:
    """Return the index of the first row that is about as wide and as filled as most."""
    filled_counts = [len(row) - row.count("") for row in rows]
    usually_filled = median_high(filled_counts)
    min_filled = MIN_FILLED_SHARE * usually_filled
    if usually_filled > 1:
        min_filled = max(min_filled, 2)  # a single cell is a title
    for index, row in enumerate(rows):
        if filled_counts[index] >= min_filled and len(row) >= usual_width:
            return index
    raise ValueError("none of its first rows is full")  # `open_table` adds the file's name


def _is_data(row: list[str], usual_width: int, first_column: set[str]) -> bool:
    """Whether a row with many empty cells is data. A title is short, or one cell of new text."""
    if len(row) < usual_width:
        return False
    return any(row[1:]) or row[0] in first_column or is_number(row[0])


def _is_header(first_row: list[str], rows_below: list[list[str]]) -> bool:
    """Names stand out from their columns: they are no numbers, and do not come again."""
    if len(first_row) == 1:
        return plain(first_row[0]) in TEXT_NAMES
    columns = _column_samples(first_row, rows_below)
    pandas_default_names = [str(position) for position in range(len(first_row))]
    could_be_data = pandas_default_names == ["0", "1"]
    if not could_be_data and [column.top for column in columns] == pandas_default_names:
        return True
    if any(column.top in column.below and not is_number(column.top) for column in columns):
        return False
    if any(map(_is_text_above_numbers, columns)):
        return True
    return not any(map(_starts_with_value, columns))


def _column_samples(first_row: list[str], rows_below: list[list[str]]) -> list[_ColumnSample]:
    """Return the columns that do not start with a missing value."""
    columns = []
    for position, top in enumerate(map(plain, first_row)):
        if top not in MISSING:
            below = {plain(row[position]) for row in rows_below if position < len(row)}
            columns.append(_ColumnSample(top=top, below=below - MISSING))
    return columns


def _is_text_above_numbers(column: _ColumnSample) -> bool:
    return not is_number(column.top) and bool(column.below) and all(map(is_number, column.below))


def _starts_with_value(column: _ColumnSample) -> bool:
    """Whether the first cell is a number, a long text, or one class name above others."""
    if is_number(column.top) or len(column.top) > MAX_NAME_LENGTH:
        return True
    return class_named(column.top) is not None and any(map(_is_class_name, column.below))


def _is_class_name(value: str) -> bool:
    return " " not in value and class_named(value) is not None  # a text may mention spam too


def is_total(last_row: list[Any], rows_above: list[list[Any]]) -> bool:
    """Whether a row is "Total" followed by numbers, and no row above it starts that way."""
    texts = [plain(cell_text(cell)) for cell in last_row]
    filled = [place for place, text in enumerate(texts) if text not in MISSING]
    if len(filled) < 2 or len(rows_above) < MIN_SUMMED_ROWS:
        return False
    title_place, *sum_places = filled
    title = texts[title_place]
    if title.rstrip(": ") not in TOTAL_NAMES:
        return False
    cells_above = (row[title_place] for row in rows_above if title_place < len(row))
    is_a_value = title in map(plain, cells_above)  # such as a merchant of that name
    return not is_a_value and all(is_number(texts[place]) for place in sum_places)


def column_names(header: Sequence[str], width: int) -> list[str]:
    """Return the header's names. A column without one is called by its place, as `column3`."""
    names = [" ".join(cell.split()) for cell in header]
    names += [""] * (width - len(header))
    return [name or default_name(position) for position, name in enumerate(names)]


def default_name(position: int) -> str:
    """Return the name of a column that has none. Positions count from 0, and names from 1."""
    return f"column{position + 1}"
