"""Which words each text holds."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Words:
    """`presence[i, j]` is 1 if text i has `vocabulary[j]`.

    Numbered sparse features are kept in the same form, with their numbers as the words.
    """

    presence: sparse.csr_array
    vocabulary: np.ndarray

    @classmethod
    def collect(cls, texts: Iterable[set[str]]) -> "Words":
        """Index tokenised texts, with the vocabulary in alphabetical order."""
        index: dict[str, int] = {}
        columns, offsets = array("q"), [0]
        for words in texts:
            columns.extend([index.setdefault(word, len(index)) for word in words])
            offsets.append(len(columns))
        presence = sparse.csr_array(
            (np.ones(len(columns)), np.asarray(columns), offsets),
            shape=(len(offsets) - 1, len(index)),
        )
        order = np.array([index[word] for word in sorted(index)], dtype=int)
        return cls(presence, np.array(list(index), dtype=object)).keep(order)

    @classmethod
    def numbered(cls, matrix: Any, first: int = 0) -> "Words":
        """Name a matrix's columns by their numbers, from `first`, and drop the empty ones."""
        matrix = sparse.csr_array(matrix, dtype=float, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        used, columns = np.unique(matrix.indices, return_inverse=True)
        compact = sparse.csr_array(
            (matrix.data, columns, matrix.indptr), (matrix.shape[0], len(used))
        )
        return cls(compact, (used.astype(np.int64) + first).astype(str).astype(object))

    @classmethod
    def stack(cls, parts: Sequence["Words"]) -> "Words":
        """Join sets of rows that have their own vocabularies of numbers."""
        names = sorted({name for part in parts for name in part.vocabulary}, key=int)
        index = {name: j for j, name in enumerate(names)}
        rows = sparse.vstack([part.within(index) for part in parts], format="csr")
        return cls(rows, np.array(names, dtype=object))

    def keep(self, columns: np.ndarray) -> "Words":
        """Keep the words that a mask or an index array names."""
        return Words(self.presence[:, columns].sorted_indices(), self.vocabulary[columns])

    def within(self, index: Mapping[str, int]) -> sparse.csr_array:
        """Return the matrix whose columns are those of `index`. Other words are dropped."""
        places = np.array([index.get(word, -1) for word in self.vocabulary], dtype=np.int32)
        known = self.presence[:, places >= 0]
        parts = (known.data, places[places >= 0][known.indices], known.indptr.astype(np.int32))
        return sparse.csr_array(parts, (known.shape[0], len(index))).sorted_indices()

    def counts(self) -> np.ndarray:
        """Return the number of texts that hold each word."""
        return np.bincount(self.presence.indices, minlength=len(self.vocabulary))
