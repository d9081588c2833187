"""Which words and levels may enter a model: those that would not give a single row away.

A row that was exported twice, even with one field changed, is still a single row.
"""

from collections.abc import Iterator

import numpy as np

from advgame.data.dataset import Records

MIN_DISTINCT = 2  # texts that must hold a word, or other fields in which a level's rows differ
MANY_ROWS = 10  # so many distinct rows are no copies, however much they have in common
MIN_DISTINCT_SHARE = 0.2  # in a table with fewer distinct rows, rows are equal by chance


def without_copies(records: Records) -> Records:
    """Keep one of each set of equal rows, unless a table's rows are equal by chance."""
    first_rows = np.unique(records.groups)
    if not len(records.words.vocabulary):
        n_columns = len(records.numbers) + len(records.categories)
        if n_columns == 1 or len(first_rows) < MIN_DISTINCT_SHARE * len(records):
            return records
    return records.rows(first_rows)


def shared_words(distinct: Records) -> np.ndarray:
    """Return a mask of the words that a model may hold, for rows from `without_copies`."""
    rows_with_word = distinct.words.counts()
    if not (distinct.numbers or distinct.categories):
        return rows_with_word >= MIN_DISTINCT
    texts_with_word = distinct.rows(np.unique(distinct.text_groups)).words.counts()
    return (texts_with_word >= MIN_DISTINCT) | (rows_with_word >= MANY_ROWS)


def shared_levels(distinct: Records, name: str) -> list[str]:
    """Return in order the levels of a category that a model may hold."""
    levels, first_rows, codes, counts = np.unique(
        distinct.categories[name], return_index=True, return_inverse=True, return_counts=True
    )
    other_fields = list(_fields_except(distinct, name))
    needed = max(1, min(MIN_DISTINCT, len(other_fields)))
    differing_fields = np.zeros(len(levels), int)
    for field in other_fields:
        is_undecided = (counts > 1) & (counts < MANY_ROWS) & (differing_fields < needed)
        rows = np.flatnonzero(is_undecided[codes])
        if not len(rows):
            break
        differs = _differs(field[rows], field[first_rows[codes[rows]]])
        differing_fields[np.unique(codes[rows[differs]])] += 1
    return levels[(counts >= MANY_ROWS) | (differing_fields >= needed)].tolist()


def _fields_except(records: Records, category: str) -> Iterator[np.ndarray]:
    if len(records.words.vocabulary):
        yield records.text_groups
    yield from records.numbers.values()
    yield from (column for name, column in records.categories.items() if name != category)


def _differs(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    if left.dtype.kind == "f":
        return (left != right) & ~(np.isnan(left) & np.isnan(right))
    return left != right
