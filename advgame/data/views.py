"""Rows that have several views, as a message with hidden text does. The highest one counts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

NO_WORD = -1
MIN_SEGMENTS_FOR_SCIPY = 1000  # for fewer, its checks take longer than the work


@dataclass(frozen=True)
class TokenViews:
    """The tokens of every view in their order, as places in a vocabulary: four bytes a token.

    View v is `tokens[view_starts[v]:view_starts[v + 1]]`. Row i has the views from `row_starts[i]`
    up to `row_starts[i + 1]`, with the likeliest first.
    """

    tokens: np.ndarray
    view_starts: np.ndarray
    row_starts: np.ndarray

    def rows(self, index: np.ndarray) -> "TokenViews":
        """Keep the rows that a mask or an index array names."""
        views, row_starts = _segments(self.row_starts, index)
        return TokenViews(*_taken(self.tokens, self.view_starts, views), row_starts)

    def likeliest(self) -> "TokenViews":
        """Keep the first view of each row."""
        firsts = self.row_starts[:-1]
        return TokenViews(
            *_taken(self.tokens, self.view_starts, firsts), np.arange(len(firsts) + 1)
        )

    def holds(self, is_wanted: np.ndarray) -> np.ndarray:
        """Return for each view whether it has any token of a mask over the vocabulary."""
        places = np.flatnonzero(is_wanted[self.tokens])
        has_any = np.zeros(len(self.view_starts) - 1, bool)
        has_any[self.view_starts.searchsorted(places, "right") - 1] = True
        return has_any

    def also_without(self, is_unwanted: np.ndarray) -> "TokenViews":
        """Follow each view that has any token of a mask by a copy that has none."""
        n_copies = 1 + self.holds(is_unwanted)
        if n_copies.max(initial=1) == 1:
            return self
        views = np.repeat(np.arange(len(n_copies)), n_copies)
        is_copy = np.diff(views, prepend=-1) == 0
        tokens, view_starts = _taken(self.tokens, self.view_starts, views)
        is_kept = ~(np.repeat(is_copy, np.diff(view_starts)) & is_unwanted[tokens])
        return TokenViews(
            tokens[is_kept],
            _counts_before(is_kept)[view_starts],
            views.searchsorted(self.row_starts),
        )

    def translated(self, replacements: np.ndarray, starts: np.ndarray) -> "TokenViews":
        """Replace each token t by `replacements[starts[t]:starts[t + 1]]`."""
        tokens, token_starts = _taken(replacements, starts, self.tokens)
        return TokenViews(tokens, token_starts[self.view_starts], self.row_starts)

    def presence(self, n_words: int) -> sparse.csr_array:
        """Return the matrix with a 1 for each view and each word that it holds."""
        return presence_of(self.tokens, self.view_starts, n_words)


@dataclass(frozen=True)
class Spellings:
    """The words that each view holds, whether a model knows them or not.

    Attributes:
        letters: The words, parted by spaces. One with digits is given by its shape alone, such as
            "#5" for five digits and "#3a" for three digits with letters.
        occurrences: Views × those words, with an entry for each time that a word occurs.
        n_words: How many words without digits each view has.
    """

    letters: str
    occurrences: sparse.csr_array
    n_words: np.ndarray

    def of_views(self, index: np.ndarray) -> "Spellings":
        return Spellings(self.letters, self.occurrences[index], self.n_words[index])


@dataclass(frozen=True)
class FeatureViews:
    """`x` has the features of every view. `row_starts` are as in `TokenViews`.

    Attributes:
        is_literal: For each view, whether its words are read without regard to their neighbours.
        order: Each view's known words as features, with `NO_WORD` between two pieces of text. It is
            None if the data has no order.
        spellings: None if the data has no words.
        has_document: For each view, whether it has the text of an attached file. None if none has.
    """

    x: Any
    row_starts: np.ndarray
    is_literal: np.ndarray
    order: TokenViews | None = None
    spellings: Spellings | None = None
    has_document: np.ndarray | None = None

    @classmethod
    def one_each(cls, x: Any) -> "FeatureViews":
        """Return rows that have a single view, and no order."""
        return cls(x, np.arange(x.shape[0] + 1), np.ones(x.shape[0], bool))

    def __len__(self) -> int:
        return len(self.row_starts) - 1

    @property
    def view_rows(self) -> np.ndarray:
        """The row that each view belongs to."""
        return entry_rows(self.row_starts)

    def rows(self, index: np.ndarray) -> "FeatureViews":
        """Keep the rows that a mask or an index array names."""
        views, row_starts = _segments(self.row_starts, index)
        return self._keeping(views, row_starts)

    def only(self, views: np.ndarray) -> "FeatureViews":
        """Keep the indexed views, each as a row of its own."""
        return self._keeping(views, np.arange(len(views) + 1))

    def _keeping(self, views: np.ndarray, row_starts: np.ndarray) -> "FeatureViews":
        if np.array_equal(views, np.arange(self.x.shape[0])):  # no copy, if all are kept
            return replace(self, row_starts=row_starts)
        order = spellings = None
        if self.order is not None:
            order = TokenViews(
                *_taken(self.order.tokens, self.order.view_starts, views), row_starts
            )
        if self.spellings is not None:
            spellings = self.spellings.of_views(views)
        has_document = None if self.has_document is None else self.has_document[views]
        is_literal = self.is_literal[views]
        return FeatureViews(self.x[views], row_starts, is_literal, order, spellings, has_document)

    def rows_with_documents(self) -> np.ndarray:
        """Return for each row whether any of its views has the text of an attached file."""
        if self.has_document is None:
            return np.zeros(len(self), bool)
        return self.best(self.has_document.astype(int)) > 0

    def unordered(self) -> "FeatureViews":
        """Leave out the order and the spellings, which are large, and which no baseline needs."""
        return replace(self, order=None, spellings=None)

    def highest(self, view_scores: np.ndarray) -> np.ndarray:
        """Return the index of each row's highest view, or of the first of its highest."""
        return np.lexsort((-view_scores, self.view_rows))[self.row_starts[:-1]]

    def best(self, view_scores: np.ndarray) -> np.ndarray:
        """Return each row's highest score."""
        if len(view_scores) == len(self):
            return view_scores
        return np.fmax.reduceat(view_scores, self.row_starts[:-1])

    def best_literal(self, view_scores: np.ndarray) -> np.ndarray:
        """Return each row's highest score among its literal views."""
        return self.best(np.where(self.is_literal, view_scores, -np.inf))


def presence_of(
    tokens: np.ndarray, starts: np.ndarray, n_words: int, dtype: type = float
) -> sparse.csr_array:
    """Return the matrix whose row i has a 1 for each word in `tokens[starts[i]:starts[i + 1]]`."""
    n_rows = len(starts) - 1
    # NumPy sorts one number for each row and word several times faster than SciPy sorts rows.
    stride = 1 << int(n_words).bit_length()
    key_type: type[np.signedinteger] = np.int32 if (n_rows + 1) * stride < 2**31 else np.int64
    first_keys = np.arange(0, (n_rows + 1) * stride, stride, dtype=key_type)
    keys = np.repeat(first_keys[:-1], np.diff(starts))
    keys += tokens
    keys.sort()
    is_new = np.ones(len(keys), bool)
    is_new[1:] = keys[1:] != keys[:-1]
    keys = keys[is_new]
    words = (keys & (stride - 1)).astype(np.int32, copy=False)
    offsets = keys.searchsorted(first_keys).astype(np.int32)
    matrix = sparse.csr_array((np.ones(len(words), dtype), words, offsets), (n_rows, n_words))
    matrix.has_canonical_format = True
    return matrix


def row_sums(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return the sum of each row of a CSR matrix with these values and row offsets."""
    sums = np.zeros(len(offsets) - 1)
    has_entries = offsets[1:] > offsets[:-1]
    sums[has_entries] = np.add.reduceat(values, offsets[:-1][has_entries])
    return sums


def dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def entry_rows(offsets: np.ndarray) -> np.ndarray:
    """Return the row of each entry of a CSR matrix with these row offsets."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def _counts_before(mask: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], mask.cumsum()])


def _taken(
    items: np.ndarray, starts: np.ndarray, index: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the indexed segments of `items`, and where each then starts."""
    if len(index) < MIN_SEGMENTS_FOR_SCIPY or len(items) >= 2**31:
        places, new_starts = _segments(starts, index)
        return items[places], new_starts
    # Picking a sparse matrix's rows does that in one pass. Its columns play no part.
    entries = (items, np.zeros(len(items), np.int32), starts.astype(np.int32))
    rows = sparse.csr_array(entries, (len(starts) - 1, 1))[index]
    return rows.data, rows.indptr


def _segments(starts: np.ndarray, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the places of the indexed segments' items, and where each segment then starts."""
    lengths = np.diff(starts)[index]
    new_starts = np.concatenate([[0], lengths.cumsum()])
    shifts = starts[:-1][index] - new_starts[:-1]
    return np.arange(new_starts[-1]) + np.repeat(shifts, lengths), new_starts
