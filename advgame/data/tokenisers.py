"""The ways to read text and mail. A model keeps the one that it was trained with."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from advgame.data import tokeniser_1, tokeniser_2
from advgame.data.mail.message import Message, parse_message
from advgame.data.text.tokens import text_views
from advgame.data.words import Words
from advgame.system.workers import Workers

BLOCK_ROWS = 2000

Row = bytes | str | tuple[str, ...]
"""A raw message, a text, or the text cells of a table's row."""


@dataclass(frozen=True)
class Tokeniser:
    """Any change to the tokens of a text or a message needs a new version, beside the others."""

    text_views: Callable[[Sequence[str]], list[list[str]]]
    parse_message: Callable[[bytes], Message]
    keeps_order: bool

    def views(self, row: Row) -> list[list[str]]:
        if isinstance(row, bytes):
            return self.parse_message(row).views
        return self.text_views([row] if isinstance(row, str) else row)

    def index(self, rows_views: Iterable[list[list[str]]]) -> Words:
        """Return the words of rows, from the views of each."""
        words = Words.from_views(rows_views)
        return words if self.keeps_order else Words(words.presence, words.vocabulary)

    def read(self, rows: Iterable[Row]) -> Words:
        """Return the words of texts and raw messages."""
        return self.index(map(self.views, rows))

    def read_with(self, workers: Workers, rows: Iterable[Row]) -> Words:
        """Read texts and raw messages in blocks, side by side."""
        remaining = iter(rows)
        blocks = iter(lambda: list(islice(remaining, BLOCK_ROWS)), [])
        return Words.joined(self.read([]), *workers.map(self.read, zip(blocks)))


TOKENISERS = {
    1: Tokeniser(tokeniser_1.text_views, tokeniser_1.parse_message, keeps_order=False),
    2: Tokeniser(
        partial(text_views, conventions=tokeniser_2.CONVENTIONS),
        partial(parse_message, conventions=tokeniser_2.CONVENTIONS),
        keeps_order=True,
    ),
    3: Tokeniser(text_views, parse_message, keeps_order=True),
}
