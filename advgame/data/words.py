"""Which words each text holds."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from advgame.data.text.lexicon import Lexicon
from advgame.data.text.spelt_out import JOINED
from advgame.data.views import TokenViews


@dataclass(frozen=True)
class Words:
    """`presence[i, j]` is 1 if the likeliest view of row i has `vocabulary[j]`.

    `views` has all of each row's views with their words in order, if the data has an order.

    Numbered sparse features are kept in the same form, with their numbers as the words.
    """

    presence: sparse.csr_array
    vocabulary: np.ndarray
    views: TokenViews | None = None

    @classmethod
    def from_views(cls, rows_views: Iterable[list[list[str]]]) -> "Words":
        """Index the views of each row, with the vocabulary in alphabetical order.

        Rows are taken one at a time, so a corpus need not fit in memory.
        """
        number_of: defaultdict[str, int] = defaultdict(lambda: len(number_of))  # as they appear
        numbers = array("i")  # packed integers, which NumPy takes without a copy
        view_starts = [0]
        row_starts = [0]
        for row_views in rows_views:
            for view in row_views:
                numbers.extend(map(number_of.__getitem__, view))
                view_starts.append(len(numbers))
            row_starts.append(len(view_starts) - 1)
        vocabulary = sorted(number_of)
        places = np.argsort([number_of[word] for word in vocabulary]).astype(np.int32)
        views = TokenViews(places[np.asarray(numbers)], np.array(view_starts), np.array(row_starts))
        presence = views.presence(len(vocabulary))[views.row_starts[:-1]]
        return cls(presence, np.array(vocabulary, dtype=object), views)

    @classmethod
    def none(cls, n_rows: int) -> "Words":
        """Return the words of a table that has no text."""
        return cls(sparse.csr_array((n_rows, 0)), np.array([], dtype=object))

    @classmethod
    def numbered(cls, matrix: Any, first: int = 0) -> "Words":
        """Name a matrix's columns by their numbers, from `first`, and drop the empty ones."""
        matrix = sparse.csr_array(matrix, dtype=float, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        used_columns, new_columns = np.unique(matrix.indices, return_inverse=True)
        compact = sparse.csr_array(
            (matrix.data, new_columns, matrix.indptr), shape=(matrix.shape[0], len(used_columns))
        )
        numbers = used_columns.astype(np.int64) + first
        return cls(compact, numbers.astype(str).astype(object))

    @classmethod
    def stack(cls, blocks: Sequence["Words"]) -> "Words":
        """Join blocks of rows, each of which has its own vocabulary of numbers."""
        vocabulary = sorted({word for block in blocks for word in block.vocabulary}, key=int)
        column_of = {word: column for column, word in enumerate(vocabulary)}
        presence = sparse.vstack([block.within(column_of) for block in blocks], format="csr")
        return cls(presence, np.array(vocabulary, dtype=object))

    def rows(self, index: np.ndarray) -> "Words":
        """Keep the rows that a mask or an index array names."""
        views = None if self.views is None else self.views.rows(index)
        return Words(self.presence[index], self.vocabulary, views)

    def keep(self, columns: np.ndarray) -> "Words":
        """Keep the words that a mask or an index array names, and none of their order."""
        return Words(self.presence[:, columns].sorted_indices(), self.vocabulary[columns])

    def within(self, index: Mapping[str, int]) -> sparse.csr_array:
        """Return the matrix that has each word in the column `index[word]`, and no other words."""
        new_columns = np.array([index.get(word, -1) for word in self.vocabulary], dtype=np.int32)
        is_known = new_columns >= 0
        known = self.presence[:, is_known]
        renumbered = sparse.csr_array(
            (known.data, new_columns[is_known][known.indices], known.indptr.astype(np.int32)),
            shape=(known.shape[0], len(index)),
        )
        return renumbered.sorted_indices()

    def presence_of_views(self) -> tuple[sparse.csr_array, np.ndarray]:
        """Return the words of every view, and the row that each view belongs to.

        A view with spelt-out words counts twice: with and without the words that a lexicon may
        find within them, since that is a guess.
        """
        assert self.views is not None
        presence = self.views.presence(len(self.vocabulary))
        view_rows = np.repeat(np.arange(self.presence.shape[0]), np.diff(self.views.row_starts))
        is_guess = self.is_spelt_out()
        has_guesses = presence @ is_guess > 0
        without_guesses = sparse.csr_array(presence[has_guesses] * ~is_guess)
        without_guesses.eliminate_zeros()
        view_rows = np.concatenate([view_rows, view_rows[has_guesses]])
        by_row = np.argsort(view_rows, kind="stable")
        return sparse.vstack([presence, without_guesses], format="csr")[by_row], view_rows[by_row]

    def is_spelt_out(self) -> np.ndarray:
        """Return a mask of the vocabulary's entries that stand for spelt-out letters."""
        return np.array([word.startswith(JOINED) for word in self.vocabulary], bool)

    def as_read_by(self, lexicon: Lexicon, presence: sparse.csr_array) -> sparse.csr_array:
        """Return `presence` in the lexicon's columns, with unknown words as it reads them."""
        sources = []
        columns = []
        used = np.flatnonzero(np.bincount(presence.indices))
        for source, word in zip(used.tolist(), self.vocabulary[used], strict=True):
            for column in lexicon.features_of(word):
                sources.append(source)
                columns.append(column)
        shape = (len(self.vocabulary), len(lexicon.columns))
        places = (np.array(sources, np.int32), np.array(columns, np.int32))
        counts = presence @ sparse.csr_array((np.ones(len(sources)), places), shape)
        counts.sort_indices()
        structure = (counts.indices.astype(np.int32), counts.indptr.astype(np.int32))
        return sparse.csr_array((np.ones(counts.nnz), *structure), counts.shape)

    def counts(self) -> np.ndarray:
        """Return the number of texts that hold each word."""
        return np.bincount(self.presence.indices, minlength=len(self.vocabulary))
