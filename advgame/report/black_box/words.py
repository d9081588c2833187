"""Removes a text's most telling words, and appends those that lower the scores the most."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from advgame.report.black_box.classifier import UsersModel

MAX_ADDED_CANDIDATES = 2000  # the words that most legitimate rows hold
MAX_REMOVED_CANDIDATES = 100  # of each row
N_PROBES = 3  # the rows on which a word's effect is measured
PROBE_CHARACTERS = 2000
_WORD = re.compile(r"\w+")


class WordSearch:
    """Edits the text in one `column` of positive `rows`. Each word is judged by itself."""

    def __init__(
        self, model: UsersModel, rows: pd.DataFrame, legitimate: pd.DataFrame, column: str
    ) -> None:
        self.model = model
        self.column = column
        self.innocent = self._innocent_words(rows, legitimate[column])
        self.telling = [self._telling_words(rows.iloc[[place]]) for place in range(len(rows))]

    def attacked(self, rows: pd.DataFrame, add: int, remove: int) -> pd.DataFrame:
        """Edit the same rows, whose other columns may have changed since."""
        texts = []
        for text, telling in zip(rows[self.column], self.telling, strict=True):
            present = set(_words(text))
            added = [word for word in self.innocent if word not in present][:add]
            texts.append(" ".join([_without(text, set(telling[:remove])), *added]))
        return rows.assign(**{self.column: texts})

    def _innocent_words(self, rows: pd.DataFrame, legitimate: pd.Series) -> list[str]:
        counts = Counter(word for text in legitimate for word in _words(text))
        words = [word for word, _ in counts.most_common(MAX_ADDED_CANDIDATES)]
        # A probability moves the most where it is furthest from 1.
        probes = np.argsort(self.model(rows), kind="stable")[: len(rows) // 2 + 1][-N_PROBES:]
        effects = np.zeros(len(words))
        for place in probes:
            row = rows.iloc[[place]]
            text = row[self.column].item()[:PROBE_CHARACTERS]
            scores = self._scores(row, [text, *(f"{text} {word}" for word in words)])
            effects += scores[1:] - scores[0]
        return [words[k] for k in np.argsort(effects, kind="stable") if effects[k] < 0]

    def _telling_words(self, row: pd.DataFrame) -> list[str]:
        text = row[self.column].item()[:PROBE_CHARACTERS]
        words = _words(text)[:MAX_REMOVED_CANDIDATES]
        scores = self._scores(row, [text, *(_without(text, {word}) for word in words)])
        effects = scores[1:] - scores[0]
        return [words[k] for k in np.argsort(effects, kind="stable") if effects[k] < 0]

    def _scores(self, row: pd.DataFrame, texts: list[str]) -> np.ndarray:
        return self.model(row.iloc[[0] * len(texts)].assign(**{self.column: texts}))


def _words(text: str) -> list[str]:
    """Return the distinct words in their order."""
    return list(dict.fromkeys(_WORD.findall(text.lower())))


def _without(text: str, words: set[str]) -> str:
    return _WORD.sub(lambda match: "" if match[0].lower() in words else match[0], text)
