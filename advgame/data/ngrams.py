"""Features of words, of pairs of neighbouring words, and of runs of four letters."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from advgame.data.privacy import MANY_ROWS
from advgame.data.views import (
    NO_WORD,
    FeatureViews,
    Spellings,
    TokenViews,
    entry_rows,
    presence_of,
    row_sums,
)
from advgame.system.process_group import ProcessGroup

GRAM_LENGTH = 4  # so many UTF-16 code units make one 64-bit key
MIN_TEXTS = 3  # a message and a reply that quotes it are two


@dataclass(frozen=True)
class _Occurrences:
    """The n-gram `keys[k]` occurs in the row `rows[k]`. The rows rise."""

    keys: np.ndarray
    rows: np.ndarray
    n_rows: int

    def presence(self, known_keys: np.ndarray, dtype: type = float) -> sparse.csr_array:
        """Return rows × `known_keys`, which are sorted."""
        distinct_keys, places = self.distinct
        columns = known_keys.searchsorted(distinct_keys).astype(np.int32)
        is_known = columns < len(known_keys)
        is_known[is_known] = known_keys[columns[is_known]] == distinct_keys[is_known]
        kept = np.flatnonzero(is_known[places])
        offsets = self.rows[kept].searchsorted(np.arange(self.n_rows + 1))
        tokens = columns[places[kept]]
        return presence_of(tokens, offsets, len(known_keys), dtype)

    @cached_property
    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """The keys in order, which are far quicker to look up, and each occurrence's among them."""
        return np.unique(self.keys, return_inverse=True)


@dataclass(frozen=True)
class Ngrams:
    """Three blocks of features. Each is presence × `scales`, brought to the length 1.

    Attributes:
        pairs: Known words that follow each other, as first × the number of words + second.
        grams: Runs of letters within any word, with a space at each end of the word.
        scales: For the words, the pairs and the grams in turn: idf × (1 + |r|), where r is the log
            of the ratio of the feature's rates in the two classes.
    """

    pairs: np.ndarray
    grams: np.ndarray
    scales: np.ndarray

    @classmethod
    def fit(
        cls, texts: FeatureViews, y: np.ndarray, vocabulary: list[str], ranks: ProcessGroup
    ) -> "Ngrams":
        """Keep what several of some distinct `texts` hold. Each has a single view."""
        n_words = len(vocabulary)
        _, word_counts = _counted(np.arange(n_words), texts.x[:, :n_words] != 0, y, ranks)

        own_pairs = _pairs(texts.order, len(texts), n_words)
        keys, _ = own_pairs.distinct
        pairs, pair_counts = _counted(keys, own_pairs.presence(keys), y, ranks)
        # Pairs would spell out a sentence that replies quote, or the groups of a card's number.
        is_telling = word_counts.sum(axis=1) < MANY_ROWS
        is_telling |= [any(map(str.isdigit, word)) for word in vocabulary]
        may_be_private = is_telling[pairs // n_words] | is_telling[pairs % n_words]
        is_kept_pair = pair_counts.sum(axis=1) >= np.where(may_be_private, MANY_ROWS, MIN_TEXTS)

        spellings = spellings_of(texts)
        own_grams = _grams(spellings)
        keys, _ = own_grams.distinct
        presence = _held(spellings, own_grams.presence(keys, bool))
        grams, gram_counts = _counted(keys, presence, y, ranks)
        is_kept_gram = gram_counts.sum(axis=1) >= MIN_TEXTS

        counts = np.vstack([word_counts, pair_counts[is_kept_pair], gram_counts[is_kept_gram]])
        class_sizes = np.bincount(ranks.joined(y), minlength=2)
        return cls(pairs[is_kept_pair], grams[is_kept_gram], _scales(counts, class_sizes))

    @property
    def n_words(self) -> int:
        return len(self.scales) - len(self.pairs) - len(self.grams)

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        """Cut a value for each feature into those of the three blocks."""
        return np.split(values, [self.n_words, self.n_words + len(self.pairs)])

    def blocks(self, views: FeatureViews) -> list[sparse.csr_array]:
        """Return each view's features: those of its words, its pairs and its grams."""
        words, pairs, grams = self._presences(views)
        grams = presence_of(grams.indices, grams.indptr, len(self.grams))  # in order
        return list(map(_of_unit_length, (words, pairs, grams), self.split(self.scales)))

    def margins(self, views: FeatureViews, weights: np.ndarray) -> np.ndarray:
        """Return the product of all `blocks` with some weights, without building them."""
        margins = np.zeros(views.x.shape[0])
        parts = (self._presences(views), self.split(self.scales), self.split(weights))
        for presence, block_scales, block_weights in zip(*parts, strict=True):
            scales = block_scales[presence.indices]
            products = row_sums(scales * block_weights[presence.indices], presence.indptr)
            margins += products / _lengths(scales, presence.indptr)
        return margins

    def _presences(self, views: FeatureViews) -> list[sparse.csr_array]:
        """Return three matrices, of whose entries only the places count."""
        spellings = spellings_of(views)
        return [
            views.x if views.x.shape[1] == self.n_words else views.x[:, : self.n_words],
            _pairs(views.order, views.x.shape[0], self.n_words).presence(self.pairs, bool),
            _held(spellings, self.grams_by_word(spellings)),
        ]

    def grams_by_word(self, spellings: Spellings) -> sparse.csr_array:
        """Return the spellings' words × `grams`."""
        return _grams(spellings).presence(self.grams, bool)


def spellings_of(views: FeatureViews) -> Spellings:
    """Return the views' spellings. Numbered features have none, and each counts as a word."""
    if views.spellings is not None:
        return views.spellings
    nothing = sparse.csr_array((views.x.shape[0], 0), dtype=bool)
    return Spellings("", nothing, np.diff(views.x.indptr))


def _pairs(order: TokenViews | None, n_views: int, n_words: int) -> _Occurrences:
    if order is None:
        return _Occurrences(np.zeros(0, np.int64), np.zeros(0, int), n_views)
    first, second = order.tokens[:-1], order.tokens[1:]
    views = entry_rows(order.view_starts)
    is_pair = (first != NO_WORD) & (second != NO_WORD) & (views[:-1] == views[1:])
    keys = first[is_pair].astype(np.int64) * n_words + second[is_pair]
    return _Occurrences(keys, views[1:][is_pair], n_views)


def _grams(spellings: Spellings) -> _Occurrences:
    padded = f" {spellings.letters}".ljust(len(spellings.letters) + GRAM_LENGTH)
    codes = np.frombuffer(padded.encode("utf-16-le"), "<u2")
    is_space = codes == ord(" ")
    is_gram = ~(is_space[1:-2] | is_space[2:-1])  # only its first and last may be spaces
    keys = sliding_window_view(codes, GRAM_LENGTH)[is_gram].view("<i8").ravel()
    words = is_space.cumsum()[: 1 - GRAM_LENGTH][is_gram] - 1
    return _Occurrences(keys, words, spellings.occurrences.shape[1])


def _held(spellings: Spellings, grams_by_word: sparse.csr_array) -> sparse.csr_array:
    """Return views × grams, with an entry for each gram of any of a view's words."""
    return spellings.occurrences @ grams_by_word


def _counted(
    keys: np.ndarray, presence: sparse.csr_array, y: np.ndarray, ranks: ProcessGroup
) -> tuple[np.ndarray, np.ndarray]:
    """Return the keys of all ranks, and for each the numbers of negative and positive rows."""
    own_counts = presence.T @ np.column_stack([~y, y]).astype(float)
    if ranks.size == 1:
        return keys, own_counts
    every_key, places = np.unique(ranks.joined(keys), return_inverse=True)
    counts = np.zeros((len(every_key), 2))
    np.add.at(counts, places, ranks.joined(own_counts))
    return every_key, counts


def _scales(counts: np.ndarray, class_sizes: np.ndarray) -> np.ndarray:
    """A larger scale lets a feature take a larger weight at the same penalty."""
    idf = 1 + np.log((1 + class_sizes.sum()) / (1 + counts.sum(axis=1)))
    negative_rates, positive_rates = ((counts + 1) / (class_sizes + 2)).T
    return idf * (1 + np.abs(np.log(positive_rates / negative_rates)))


def _of_unit_length(presence: sparse.csr_array, block_scales: np.ndarray) -> sparse.csr_array:
    values = block_scales[presence.indices]
    values /= np.repeat(_lengths(values, presence.indptr), np.diff(presence.indptr))
    return sparse.csr_array((values, presence.indices, presence.indptr), presence.shape)


def _lengths(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return each row's length, or 1 for an empty row. No scale is below that."""
    return np.sqrt(row_sums(values**2, offsets)).clip(min=1)
