"""The ways to read text and mail. A model keeps the one that it was trained with."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from advgame.data import tokeniser_1
from advgame.data.mail.message import Message, parse_message
from advgame.data.text.tokens import tokenise
from advgame.data.words import Words


@dataclass(frozen=True)
class Tokeniser:
    """Any change to the tokens of a text or a message needs a new version, beside the others."""

    tokenise: Callable[[str], list[str]]
    parse_message: Callable[[bytes], Message]
    keeps_order: bool

    def views(self, row: str | bytes) -> list[list[str]]:
        """Return the views of a raw message, or the single one of a text."""
        return self.parse_message(row).views if isinstance(row, bytes) else [self.tokenise(row)]

    def index(self, rows_views: Iterable[list[list[str]]]) -> Words:
        """Return the words of rows, from the views of each."""
        words = Words.from_views(rows_views)
        return words if self.keeps_order else Words(words.presence, words.vocabulary)

    def read(self, rows: Iterable[str | bytes]) -> Words:
        """Return the words of texts and raw messages."""
        return self.index(map(self.views, rows))


TOKENISERS = {
    1: Tokeniser(tokeniser_1.tokenise, tokeniser_1.parse_message, keeps_order=False),
    2: Tokeniser(tokenise, parse_message, keeps_order=True),
}
