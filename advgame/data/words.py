"""Which words each text holds."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from advgame.data.text.evidence import is_evidence
from advgame.data.text.lexicon import Lexicon
from advgame.data.text.spelt_out import JOINED
from advgame.data.text.tokens import BREAK, IN_CONTEXT
from advgame.data.views import NO_WORD, FeatureViews, TokenViews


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
    @lru_cache(maxsize=4)  # building it takes as long as scoring a row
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

    @classmethod
    def joined(cls, first: "Words", second: "Words") -> "Words":
        """Join two blocks of texts. The result has views only if both have."""
        vocabulary = sorted({*first.vocabulary, *second.vocabulary})
        column_of = {word: column for column, word in enumerate(vocabulary)}
        presence = sparse.vstack([first.within(column_of), second.within(column_of)], format="csr")
        views = None
        if first.views is not None and second.views is not None:
            tokens = [
                np.array([column_of[word] for word in block.vocabulary], np.int32)[its_views.tokens]
                for block, its_views in ((first, first.views), (second, second.views))
            ]
            views = TokenViews(
                np.concatenate(tokens),
                _joined_starts(first.views.view_starts, second.views.view_starts),
                _joined_starts(first.views.row_starts, second.views.row_starts),
            )
        return cls(presence, np.array(vocabulary, dtype=object), views)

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

    def marks(self, is_wanted: Callable[[str], bool]) -> np.ndarray:
        """Return a mask of the vocabulary."""
        return np.array(list(map(is_wanted, self.vocabulary)), bool)

    def read_by(self, lexicon: Lexicon) -> FeatureViews:
        """Return every view in the lexicon's columns, with unknown words as it reads them.

        A view with spelt-out words counts twice: with and without the words that the lexicon finds
        within them, since those are a guess.
        """
        assert self.views is not None
        views = self.views.also_without(self.marks(lambda word: word[0] == JOINED))
        features = self._features(lexicon, views.tokens)
        presence = views.translated(*_flattened(features)).presence(len(lexicon.columns))
        features = [
            [] if columns and is_evidence(word) else columns
            for word, columns in zip(self.vocabulary.tolist(), features, strict=True)
        ]
        for place in np.flatnonzero(self.vocabulary == BREAK):
            features[place] = [NO_WORD]
        is_literal = ~views.holds(self.vocabulary == IN_CONTEXT)
        order = views.translated(*_flattened(features))
        return FeatureViews(presence, views.row_starts, is_literal, order)

    def likeliest_read_by(self, lexicon: Lexicon) -> sparse.csr_array:
        """Return `presence` in the lexicon's columns."""
        rows = np.arange(self.presence.shape[0] + 1)
        likeliest = TokenViews(self.presence.indices, self.presence.indptr, rows)
        features = _flattened(self._features(lexicon, likeliest.tokens))
        return likeliest.translated(*features).presence(len(lexicon.columns))

    def _features(self, lexicon: Lexicon, tokens: np.ndarray) -> list[list[int]]:
        """Return the features of each word of the vocabulary, or none if it is not in `tokens`."""
        is_used = np.bincount(tokens, minlength=len(self.vocabulary)).astype(bool).tolist()
        words = zip(self.vocabulary, is_used, strict=True)
        return [lexicon.features_of(word) if is_used else [] for word, is_used in words]

    def counts(self) -> np.ndarray:
        """Return the number of texts that hold each word."""
        return np.bincount(self.presence.indices, minlength=len(self.vocabulary))


def _joined_starts(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.concatenate([first, first[-1] + second[1:]])


def _flattened(lists: list[list[int]]) -> tuple[np.ndarray, np.ndarray]:
    """Return the items of all lists, and where each list starts."""
    return np.fromiter(chain.from_iterable(lists), np.int32), np.cumsum([0, *map(len, lists)])
