"""Reads a word that a model does not know as the known words that a person would see in it."""

from collections.abc import Mapping
from functools import cached_property

from advgame.data.text.spelt_out import JOINED

# Characters that pass for one another, as in "v1agra", "0nline" and "onIine".
AS_LETTERS = str.maketrans("013457", "oieast")
MIN_RESPELT_LENGTH = 3
MAX_PIECE_LENGTH = 20
MIN_MEAN_PIECE_LENGTH = 2.5  # anything can be cut into known pieces of one or two letters


class Lexicon:
    """A model's words. `columns` has the feature of each."""

    def __init__(self, columns: Mapping[str, int]) -> None:
        self.columns = columns
        self.words = sorted(columns, key=columns.__getitem__)

    def features_of(self, word: str) -> list[int]:
        """Return a word's own feature, or those that it stands for, which are usually none."""
        if word in self.columns:
            return [self.columns[word]]
        if word.startswith(JOINED):
            letters = word.removeprefix(JOINED)
            return [] if self.features_of(letters) else self._pieces(letters)
        if len(word) < MIN_RESPELT_LENGTH or word.isdigit():
            return []
        letters = word if word.isalpha() else word.translate(AS_LETTERS)
        column = self.columns.get(letters)
        if column is None:
            column = self._by_shape.get(_shape(letters))
        return [] if column is None else [column]

    @cached_property
    def _by_shape(self) -> dict[str, int]:
        words = list(filter(str.isalpha, self.columns))
        shapes = _shape(" ".join(words)).split()
        return dict(zip(shapes, map(self.columns.__getitem__, words), strict=True))

    def _pieces(self, letters: str) -> list[int]:
        """Cut spelt-out letters into known words, leaving as few letters over as can be."""
        # For each prefix: the letters left over, the number of pieces, and where the last begins.
        best = [(0, 0, 0)]
        for end in range(1, len(letters) + 1):
            left_over, n_pieces, _ = best[end - 1]
            choices = [(left_over + 1, n_pieces + 1, end - 1)]
            for start in range(max(0, end - MAX_PIECE_LENGTH), end):
                if letters[start:end] in self.columns:
                    left_over, n_pieces, _ = best[start]
                    choices.append((left_over, n_pieces + 1, start))
            best.append(min(choices))

        _, n_pieces, _ = best[-1]
        if len(letters) < MIN_MEAN_PIECE_LENGTH * n_pieces:
            return []
        pieces = []
        end = len(letters)
        while end > 0:
            _, _, start = best[end]
            pieces.append(letters[start:end])
            end = start
        return [self.columns[piece] for piece in reversed(pieces) if piece in self.columns]


def _shape(letters: str) -> str:
    return letters.replace("l", "i")
