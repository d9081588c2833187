"""Which words and levels may enter a model: those that would not give a single row away.

A row that was exported twice, even with one field changed, is still a single row.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from advgame.data.dataset import MIN_DISTINCT_SHARE, Records, originals
from advgame.data.secrets import is_long_number, looks_secret

MIN_DISTINCT = 2  # texts that must hold a word, or other fields in which a level's rows differ
MANY_ROWS = 10  # so many distinct rows are no copies, however much they have in common


def without_copies(records: Records) -> Records:
    """Keep one of each set of equal rows, unless a table's rows are equal by chance."""
    first_rows = originals(records.groups)
    if not records.has_words:
        n_columns = len(records.numbers) + len(records.categories)
        if n_columns == 1 or len(first_rows) < MIN_DISTINCT_SHARE * len(records.groups):
            return records
    return replace(records, words=records.words.unordered()).part(first_rows)


def shared_words(distinct: Records, drops_secrets: bool) -> np.ndarray:
    """Return a mask of the words that a model may hold, for rows from `without_copies`."""
    rows_with_word = texts_with_word = _counts(distinct)
    if distinct.numbers or distinct.categories:
        texts_with_word = _counts(distinct.part(originals(distinct.text_groups)))
    is_shared = (texts_with_word >= MIN_DISTINCT) | (rows_with_word >= MANY_ROWS)
    if drops_secrets:  # a reply quotes a password, and is then a second text that holds it
        for place in np.flatnonzero(is_shared):
            word = distinct.words.vocabulary[place]
            is_rare = texts_with_word[place] < MANY_ROWS
            is_shared[place] = not (looks_secret(word) if is_rare else is_long_number(word))
    return is_shared


def _counts(records: Records) -> np.ndarray:
    """Return for each word of this rank the number of all rows that hold it."""
    counts = records.words.counts()
    ranks = records.shard.ranks
    if ranks.size == 1:
        return counts
    hashes = records.words.hashes()
    every_hash, places = np.unique(ranks.joined(hashes), return_inverse=True)
    return np.bincount(places, ranks.joined(counts))[every_hash.searchsorted(hashes)]


def shared_levels(distinct: Records, name: str) -> list[str]:
    """Return in order the levels of a category that a model may hold."""
    levels, first_rows, codes, counts = np.unique(
        distinct.shard.whole(distinct.categories[name]),
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    n_other_fields = distinct.has_words + len(distinct.numbers) + len(distinct.categories) - 1
    needed = max(1, min(MIN_DISTINCT, n_other_fields))
    differing_fields = np.zeros(len(levels), int)
    for field in _fields_except(distinct, name):
        is_undecided = (counts > 1) & (counts < MANY_ROWS) & (differing_fields < needed)
        rows = np.flatnonzero(is_undecided[codes])
        if not len(rows):
            break
        differs = _differs(field[rows], field[first_rows[codes[rows]]])
        differing_fields[np.unique(codes[rows[differs]])] += 1
    return levels[(counts >= MANY_ROWS) | (differing_fields >= needed)].tolist()


def _fields_except(records: Records, category: str) -> Iterator[np.ndarray]:
    if records.has_words:
        yield records.text_groups
    others = {name: column for name, column in records.categories.items() if name != category}
    yield from replace(records, categories=others).whole_columns()


def _differs(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    if left.dtype.kind == "f":
        return (left != right) & ~(np.isnan(left) & np.isnan(right))
    return left != right
