"""Labelled messages as word presence."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array


@dataclass(frozen=True)
class Words:
    """Which words each text holds: `presence[i, j]` is 1 if text i has `vocabulary[j]`."""

    presence: csr_array
    vocabulary: np.ndarray

    @classmethod
    def collect(cls, texts: Iterable[set[str]]) -> "Words":
        """Index tokenised texts, with the vocabulary in alphabetical order."""
        index: dict[str, int] = {}
        columns, offsets = array("q"), [0]
        for words in texts:
            columns.extend(index.setdefault(word, len(index)) for word in words)
            offsets.append(len(columns))
        presence = csr_array(
            (np.ones(len(columns)), np.asarray(columns), offsets),
            shape=(len(offsets) - 1, len(index)),
        )
        vocabulary = np.array(list(index), dtype=object)
        return cls(presence, vocabulary).keep(np.argsort(vocabulary))

    def keep(self, columns: np.ndarray) -> "Words":
        """Keep the words that a mask or an index array names."""
        return Words(self.presence[:, columns].sorted_indices(), self.vocabulary[columns])

    def counts(self) -> np.ndarray:
        """Return the number of texts that hold each word."""
        return np.bincount(self.presence.indices, minlength=len(self.vocabulary))


@dataclass(frozen=True)
class Corpus:
    """Messages with their labels (True for spam), arrival dates and sizes in bytes."""

    words: Words
    labels: np.ndarray
    dates: np.ndarray
    sizes: np.ndarray

    def rows(self, index: np.ndarray) -> "Corpus":
        """Keep the messages that a mask or an index array names."""
        words = replace(self.words, presence=self.words.presence[index])
        return Corpus(words, self.labels[index], self.dates[index], self.sizes[index])

    def split(self, date: np.datetime64) -> tuple["Corpus", "Corpus"]:
        """Return the mail before `date` and the rest, in the vocabulary of the earlier mail."""
        train, test = self.rows(self.dates < date), self.rows(self.dates >= date)
        known = train.words.counts() >= 2
        return (
            replace(train, words=train.words.keep(known)),
            replace(test, words=test.words.keep(known)),
        )
