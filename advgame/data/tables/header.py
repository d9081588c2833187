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
    matches = [len({*map(plain, row)} & {*known}) for row in rows[:20]]
    filled = [sum(map(bool, row)) for row in rows]
    extents = [max(j for j, cell in enumerate(row) if cell) + 1 for row in rows]
    usual, reach = median_high(filled), median_high(extents)
    full = (
        k
        for k, row in enumerate(rows)
        if filled[k] >= max(0.6 * usual, min(usual, 2))
        and (extents[k] >= reach or len(row) >= reach)
    )
    start = next(full)
    if (
        max(matches) > matches[min(start, len(matches) - 1)]
        and matches.index(max(matches)) < start + 3
    ):
        start = matches.index(max(matches))
    below = [row for row in rows[start + 1 :] if row != rows[start]]
    return start, (start < len(matches) and matches[start] > 0) or _are_names(rows[start], below)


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
    return not any(
        is_number(cell)
        or len(cell) > 60
        or (
            class_named(cell) is not None
            and any(class_named(value) is not None and " " not in value for value in values[j])
        )
        for j, cell in cells.items()
    )


def column_names(cells: Sequence[str], width: int) -> list[str]:
    """Return the header's names. A column without one is called by its place, as `column3`."""
    names = [" ".join(cell.split()) for cell in cells] + [""] * (width - len(cells))
    return [name or unnamed(j) for j, name in enumerate(names)]


def unnamed(place: int) -> str:
    """Return the name of a column that has none."""
    return f"column{place + 1}"
