"""Which words each text holds."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from advgame.data.text import tokenise


@dataclass(frozen=True)
class Words:
    """`presence[i, j]` is 1 if text i has `vocabulary[j]`.

    Numbered sparse features are kept in the same form, with their numbers as the words.
    """

    presence: sparse.csr_array
    vocabulary: np.ndarray

    @classmethod
    def from_texts(cls, texts: Iterable[str]) -> "Words":
        """Tokenise and index texts, with the vocabulary in alphabetical order.

        Texts are taken one at a time, so a corpus need not fit in memory.
        """
        column_of: dict[str, int] = {}  # in order of first appearance
        columns = array("q")  # packed 64-bit integers, which NumPy takes without a copy
        row_starts = [0]
        for words in map(tokenise, texts):
            columns.extend([column_of.setdefault(word, len(column_of)) for word in words])
            row_starts.append(len(columns))
        presence = sparse.csr_array(
            (np.ones(len(columns)), np.asarray(columns), row_starts),
            shape=(len(row_starts) - 1, len(column_of)),
        )
        unsorted = cls(presence, np.array(list(column_of), dtype=object))
        alphabetical = np.array([column_of[word] for word in sorted(column_of)], dtype=int)
        return unsorted.keep(alphabetical)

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

    def keep(self, columns: np.ndarray) -> "Words":
        """Keep the words that a mask or an index array names."""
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

    def counts(self) -> np.ndarray:
        """Return the number of texts that hold each word."""
        return np.bincount(self.presence.indices, minlength=len(self.vocabulary))
