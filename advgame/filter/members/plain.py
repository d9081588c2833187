"""The plain member of a text filter: as accurate as can be on an ordinary day, with no proof."""

from functools import cached_property

import numpy as np
from scipy import sparse

from advgame.data.length import FewWordsDiscount
from advgame.data.ngrams import Ngrams, spellings_of
from advgame.data.views import FeatureViews
from advgame.filter.members.member import Member, Reasons


class PlainText(Member):
    """A linear model of `Ngrams`, whose fields are among its tensors.

    Its `FewWordsDiscount` counts unknown words too, so gibberish is not taken for an empty text.
    """

    kind = "plain"
    is_plain = True

    @cached_property
    def ngrams(self) -> Ngrams:
        return Ngrams(self.tensors["pairs"], self.tensors["grams"], self.tensors["scales"])

    @cached_property
    def discount(self) -> FewWordsDiscount:
        return FewWordsDiscount(**self.details["discount"])

    def view_scores(self, views: FeatureViews) -> np.ndarray:
        margins = self.ngrams.margins(views, self.tensors["weight"])
        n_words = spellings_of(views).n_words
        return margins * self._factor(n_words) + self.tensors["bias"][0] - self.discount(n_words)

    def contributions(self, views: FeatureViews) -> sparse.csr_array:
        """Credit each pair and each gram to its words, since it says little by itself.

        The columns after the known words are the views' spellings.
        """
        views = views.only(views.highest(self.doubted_scores(views)))
        spellings = spellings_of(views)
        words, pairs, grams = (
            sparse.csr_array(block * weights)
            for block, weights in zip(self.ngrams.blocks(views), self._weights, strict=True)
        )
        holds = spellings.occurrences.astype(float)
        holds.sum_duplicates()
        grams_by_word = self.ngrams.grams_by_word(spellings)
        per_occurrence = grams * (holds @ grams_by_word).power(-1.0)
        by_grams = _at_entries(holds, per_occurrence, grams_by_word)
        parts = sparse.hstack([words + pairs @ self._halves_of_pairs, by_grams], format="csr")
        return sparse.csr_array(parts * self._factor(spellings.n_words)[:, None])

    def explain(self, views: FeatureViews, count: int) -> list[Reasons]:
        names, columns = np.unique(
            np.array([*self.encoder.vocabulary, *spellings_of(views).letters.split()], object),
            return_inverse=True,
        )
        parts = self.contributions(views)
        entries = (parts.data, columns[parts.indices], parts.indptr)
        by_name = sparse.csr_array(entries, (len(views), len(names)))
        by_name.sum_duplicates()
        return self.largest(by_name, count, lambda column, row: names[column])

    def _factor(self, n_words: np.ndarray) -> np.ndarray:
        """At the length 1, a word of a tiny text would weigh more than one among enough words."""
        return np.sqrt(self.discount.fullness(n_words))

    @cached_property
    def _weights(self) -> list[np.ndarray]:
        return self.ngrams.split(self.tensors["weight"])

    @cached_property
    def _halves_of_pairs(self) -> sparse.csr_array:
        words = np.column_stack(np.divmod(self.ngrams.pairs, self.ngrams.n_words)).ravel()
        entries = (np.full(len(words), 0.5), words, np.arange(0, len(words) + 1, 2))
        return sparse.csr_array(entries, (len(self.ngrams.pairs), self.ngrams.n_words))


def _at_entries(
    holds: sparse.csr_array, by_gram: sparse.csr_array, grams_by_word: sparse.csr_array
) -> sparse.csr_array:
    """Return `holds` × (`by_gram` @ `grams_by_word`ᵀ), without the words that a row lacks."""
    word_grams = grams_by_word[holds.indices].tocoo()
    rows = holds.tocoo().row[word_grams.row]
    values = by_gram[rows, word_grams.col] if len(rows) else np.zeros(0)
    sums = np.bincount(word_grams.row, values, holds.nnz)
    return sparse.csr_array((holds.data * sums, holds.indices, holds.indptr), holds.shape)
