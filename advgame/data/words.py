"""Which words each text holds."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain, pairwise
from typing import Any

import numpy as np
from scipy import sparse

from advgame.data.text.evidence import LITTLE_ELSE, UNREAD_GROUP, feature, is_evidence
from advgame.data.text.lexicon import Lexicon
from advgame.data.text.spelt_out import JOINED
from advgame.data.text.tokens import BREAK, DOCUMENT, GUESSED, IN_CONTEXT, is_marker
from advgame.data.views import NO_WORD, FeatureViews, Spellings, TokenViews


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
                numbers.fromlist(list(map(number_of.__getitem__, view)))
                view_starts.append(len(numbers))
            row_starts.append(len(view_starts) - 1)
        vocabulary = sorted(number_of)
        places = np.argsort([number_of[word] for word in vocabulary]).astype(np.int32)
        views = TokenViews(places[np.asarray(numbers)], np.array(view_starts), np.array(row_starts))
        presence = views.likeliest().presence(len(vocabulary))
        if GUESSED in number_of:  # which does not make a message another one
            presence.data[presence.indices == places[number_of[GUESSED]]] = 0
            presence.eliminate_zeros()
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
    def joined(cls, *blocks: "Words") -> "Words":
        """Join blocks of rows, each with a vocabulary of its own. Views need all to have them."""
        vocabulary = in_order({word for block in blocks for word in block.vocabulary}, blocks[0])
        column_of = {word: column for column, word in enumerate(vocabulary)}
        presence = sparse.vstack([block.within(column_of) for block in blocks], format="csr")
        parts = [block.views for block in blocks if block.views is not None]
        views = None
        if len(parts) == len(blocks):
            tokens = [
                np.array([column_of[word] for word in block.vocabulary], np.int32)[part.tokens]
                for block, part in zip(blocks, parts, strict=True)
            ]
            views = TokenViews(
                np.concatenate(tokens),
                _joined_starts([part.view_starts for part in parts]),
                _joined_starts([part.row_starts for part in parts]),
            )
        return cls(presence, np.array(vocabulary, dtype=object), views)

    def rows(self, index: np.ndarray) -> "Words":
        """Keep the rows that a mask or an index array names."""
        views = None if self.views is None else self.views.rows(index)
        kept = Words(self.presence[index], self.vocabulary, views)
        if "keys" in vars(self):  # they take a pass over the whole vocabulary
            vars(kept)["keys"] = self.keys[index]
        return kept

    def unordered(self) -> "Words":
        """Return the same rows without their views, which take much memory."""
        words = Words(self.presence, self.vocabulary)
        vars(words)["keys"] = self.keys
        return words

    def compacted(self) -> "Words":
        """Return the same rows, without the words that none of them has."""
        if self.views is None:
            return self.keep(np.unique(self.presence.indices))
        used, tokens = np.unique(self.views.tokens, return_inverse=True)
        views = replace(self.views, tokens=tokens.astype(np.int32))
        return replace(self.keep(used), views=views)

    def hashes(self) -> np.ndarray:
        """Return 64 bits for each word, which are the same in every process."""
        from pandas.util import hash_array  # scoring need not wait for it

        return hash_array(self.vocabulary, categorize=False)

    @cached_property
    def keys(self) -> np.ndarray:
        """Two numbers a row, by a random projection: one for its text, and one for all its words.

        A text that is sent again, under another name or with another link, is still the same.
        """
        projection = self.hashes() / 2.0**64
        is_text = ~self.marks(lambda word: is_evidence(word) or is_marker(word))
        return self.presence @ np.column_stack([projection * is_text, projection])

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

    def likeliest_tokens(self, row: int) -> list[str]:
        """Return the distinct tokens of a row's likeliest view."""
        start, end = self.presence.indptr[row : row + 2]
        return self.vocabulary[self.presence.indices[start:end]].tolist()

    def views_of(self, row: int) -> list[list[str]]:
        """Return the tokens of each view of a row."""
        if self.views is None:
            return [self.likeliest_tokens(row)]
        first, last = self.views.row_starts[row : row + 2]
        spans = pairwise(self.views.view_starts[first : last + 1])
        return [self.vocabulary[self.views.tokens[start:end]].tolist() for start, end in spans]

    def unread(self) -> list[list[str]]:
        """Return for each row that has little else to read its features of the group "unread"."""
        is_unread = self.marks(lambda word: word.startswith(feature(UNREAD_GROUP, "")))
        unread = self.keep(is_unread)
        rows = np.split(unread.vocabulary[unread.presence.indices], unread.presence.indptr[1:-1])
        return [row.tolist() if LITTLE_ELSE in row else [] for row in rows]

    def read_by(self, lexicon: Lexicon) -> FeatureViews:
        """Return every view in the lexicon's columns, with unknown words as it reads them.

        A view with spelt-out words counts twice: with and without the words that the lexicon finds
        within them, since those are a guess.
        """
        assert self.views is not None
        used = self._used(self.views.tokens)
        words = self.vocabulary[used].tolist()
        features = list(map(lexicon.features_of, words))
        is_guess = np.zeros(len(self.vocabulary), bool)
        is_guess[used] = [
            word[0] == JOINED and bool(columns)
            for word, columns in zip(words, features, strict=True)
        ]
        views = self.views.also_without(is_guess)
        readings = [
            lexicon.words[columns[0]] if len(columns) == 1 and word[0] != JOINED else word
            for word, columns in zip(words, features, strict=True)
        ]
        spellings = self._spellings(views, used, readings)
        presence = views.translated(*self._table(used, features)).presence(len(lexicon.columns))
        features = [
            [NO_WORD] if word == BREAK else [] if columns and is_evidence(word) else columns
            for word, columns in zip(words, features, strict=True)
        ]
        is_literal = ~views.holds((self.vocabulary == IN_CONTEXT) | (self.vocabulary == GUESSED))
        order = views.translated(*self._table(used, features))
        is_marker_of_documents = self.vocabulary == DOCUMENT
        has_document = views.holds(is_marker_of_documents) if is_marker_of_documents.any() else None
        return FeatureViews(presence, views.row_starts, is_literal, order, spellings, has_document)

    def unordered_spellings(self) -> Spellings:
        """Return the spellings of rows that have no views."""
        used = self._used(self.presence.indices)
        return self._spellings(self._likeliest(), used, self.vocabulary[used].tolist())

    def _spellings(self, views: TokenViews, used: np.ndarray, readings: list[str]) -> Spellings:
        """Spell each of the `used` tokens as its reading is."""
        spelt = np.array(list(map(_spelling, readings)), object)
        is_spelt = spelt.astype(bool)
        column_of = np.full(len(self.vocabulary), -1, np.int32)
        column_of[used[is_spelt]] = np.arange(is_spelt.sum())
        columns = column_of[views.tokens]
        places = np.flatnonzero(columns >= 0)
        offsets = places.searchsorted(views.view_starts).astype(np.int32)
        entries = (np.ones(len(places), bool), columns[places], offsets)
        occurrences = sparse.csr_array(entries, (len(offsets) - 1, is_spelt.sum()))
        is_word = np.fromiter(map(str.isalpha, spelt[is_spelt]), int)
        return Spellings(" ".join(spelt[is_spelt]), occurrences, occurrences @ is_word)

    def _likeliest(self) -> TokenViews:
        rows = np.arange(self.presence.shape[0] + 1)
        return TokenViews(self.presence.indices, self.presence.indptr, rows)

    def likeliest_read_by(self, lexicon: Lexicon) -> sparse.csr_array:
        """Return `presence` in the lexicon's columns."""
        likeliest = self._likeliest()
        used = self._used(likeliest.tokens)
        features = list(map(lexicon.features_of, self.vocabulary[used].tolist()))
        return likeliest.translated(*self._table(used, features)).presence(len(lexicon.columns))

    def _used(self, tokens: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.bincount(tokens, minlength=len(self.vocabulary)))

    def _table(self, used: np.ndarray, features: list[list[int]]) -> tuple[np.ndarray, np.ndarray]:
        """Return the features of the `used` words in a row, and where each word's begin."""
        lengths = np.zeros(len(self.vocabulary) + 1, int)
        lengths[used + 1] = list(map(len, features))
        return np.fromiter(chain.from_iterable(features), np.int32), lengths.cumsum()

    def counts(self) -> np.ndarray:
        """Return the number of texts that hold each word."""
        return np.bincount(self.presence.indices, minlength=len(self.vocabulary))


def in_order(words: set[str], like: Words) -> list[str]:
    """Sort words as a vocabulary has them: numbered features by their numbers."""
    are_numbers = like.views is None and all(word.isdecimal() for word in words)
    return sorted(words, key=(lambda word: (len(word), word)) if are_numbers else None)


def _spelling(token: str) -> str:
    """Return a word as it is, one with digits as its shape, or else nothing."""
    if token.isalpha():
        return token
    if token.isdigit():
        return f"#{len(token)}"
    return f"#{sum(map(str.isdigit, token))}a" if token.isalnum() else ""


def _joined_starts(parts: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([[0], np.concatenate([np.diff(starts) for starts in parts]).cumsum()])
