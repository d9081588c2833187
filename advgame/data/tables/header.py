"""Finds where a table starts among the first rows of a file."""

from collections.abc import Collection, Sequence
from statistics import median_high

from advgame.data.classes import class_named, plain
from advgame.data.tables.numbers import GAPS, is_number

TEXT_NAMES = {
    *("text", "message", "body", "subject", "content", "sms", "email", "mail", "comment"),
    *("description", "title", "tweet", "url"),
}


def find_start(rows: Sequence[list[str]], known: Collection[str]) -> tuple[int, bool]:
    """Return the index of the table's first row, and whether that row holds the names.

    `known` are plain names that the header is expected to hold.
    """
    matches = [len({*map(plain, row)} & {*known}) for row in rows]
    filled = [sum(map(bool, row)) for row in rows]
    usual = median_high(filled)
    reach = median_high(max(j for j, cell in enumerate(row) if cell) + 1 for row in rows)
    enough = max(0.6 * usual, min(usual, 2))
    start = next(k for k, row in enumerate(rows) if filled[k] >= enough and len(row) >= reach)
    if max(near := matches[: start + 3]) > matches[start]:  # under a row of group names, say
        start = near.index(max(near))
    below = [row for row in rows[start + 1 :] if row != rows[start]]
    if matches[start] or _are_names(rows[start], below):
        return start, True
    # Without a header, a first row with many gaps is data, unless it is one cell of new text.
    firsts = {row[0] for row in below}
    while (
        start
        and len(row := rows[start - 1]) >= reach
        and (any(row[1:]) or row[0] in firsts or is_number(row[0]))
    ):
        start -= 1
    return start, False


def _are_names(first: list[str], below: list[list[str]]) -> bool:
    """Names stand out from their columns: they are no numbers, and do not come again."""
    cells = {j: plain(cell) for j, cell in enumerate(first) if plain(cell) not in GAPS}
    if len(first) == 1:
        return plain(first[0]) in TEXT_NAMES
    if list(cells.values()) == [str(j) for j in range(len(first))] and len(first) > 2:
        return True  # as pandas names columns
    values = {j: {plain(row[j]) for row in below if j < len(row)} - GAPS for j in cells}
    if any(cell in values[j] and not is_number(cell) for j, cell in cells.items()):
        return False
    if any(
        not is_number(c) and values[j] and all(map(is_number, values[j])) for j, c in cells.items()
    ):
        return True
    labelled = any(
        class_named(cell) is not None and any(map(_is_class, values[j]))
        for j, cell in cells.items()
    )
    return not (labelled or any(is_number(cell) or len(cell) > 60 for cell in cells.values()))


def _is_class(value: str) -> bool:
    return " " not in value and class_named(value) is not None


def column_names(cells: Sequence[str], width: int) -> list[str]:
    """Return the header's names. A column without one is called by its place, as `column3`."""
    names = [" ".join(cell.split()) for cell in cells] + [""] * (width - len(cells))
    return [name or unnamed(j) for j, name in enumerate(names)]


def unnamed(place: int) -> str:
    """Return the name of a column that has none."""
    return f"column{place + 1}"
