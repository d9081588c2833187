"""A text as the sequences that a filter sees."""

from collections.abc import Callable, Sequence

from advgame.data.conventions import LATEST, Conventions
from advgame.data.text.folding import Folded, fold, fold_literally, fold_loosely, split_words
from advgame.data.text.spelt_out import JOINED

# Tokens that no text can spell.
BREAK = "\x02"  # between two pieces of text, such as the subject and the body
IN_CONTEXT = "\x03"  # first in a view whose words depend on their neighbours
GUESSED = "\x04"  # in a view that rests on a guess at a malformed message, which one word may undo
DOCUMENT = "\x05"  # in a view with the text of an attached file, such as a PDF
View = list[str]


def is_marker(token: str) -> bool:
    """Whether a token tells of a view's make-up, and is never a feature."""
    return token[0] in (JOINED, BREAK, IN_CONTEXT, GUESSED, DOCUMENT)


class TextReader:
    """Tokenises texts by one way of folding, and each distinct text only once."""

    def __init__(
        self, folding: Callable[[str], Folded] = fold, conventions: Conventions = LATEST
    ) -> None:
        self.conventions = conventions
        self.used_context = False
        self.saw_odd_spaces = False
        self.is_literal = folding is fold_literally
        self._folding = folding
        self._tokens: dict[str, list[str]] = {}

    def tokenise(self, text: str) -> list[str]:
        """Return the words of `text` in order, and then the features of its links."""
        if text not in self._tokens:
            folded = self._folding(self.conventions.cleaned(text))
            self.used_context |= folded.used_context
            self.saw_odd_spaces |= folded.has_odd_spaces
            tokens = split_words(folded.text)
            for address in dict.fromkeys(self.conventions.links_in(folded)):
                tokens += self.conventions.link_features(address)
            self._tokens[text] = tokens
        return self._tokens[text]


def in_every_reading(
    views_by: Callable[[TextReader], list[View]],
    conventions: Conventions,
    used_context: bool = False,
) -> list[View]:
    """Return the distinct views that each way of folding gives, the likeliest first.

    The literal ones are always among them, because a guarantee can rest on those alone.
    `used_context` says that the text itself differs when it is read literally.
    """
    reader = TextReader(fold, conventions)
    views = views_by(reader)
    if used_context or reader.used_context:
        literal = views_by(TextReader(fold_literally, conventions))
        literal_set = set(map(tuple, literal))
        if reader.saw_odd_spaces:
            views += views_by(TextReader(fold_loosely, conventions))
        views = [view if tuple(view) in literal_set else [IN_CONTEXT, *view] for view in views]
        views += literal
    if len(views) == 1:
        return views
    return [list(view) for view in dict.fromkeys(map(tuple, views))]


def text_views(pieces: Sequence[str], conventions: Conventions = LATEST) -> list[View]:
    """Return the views of plain text, such as the cells of a table's row."""
    return in_every_reading(
        lambda reader: [with_breaks(list(map(reader.tokenise, pieces)))], conventions
    )


def with_breaks(pieces: list[list[str]]) -> View:
    """Join the tokens of several pieces of text."""
    tokens: View = []
    for piece in filter(None, pieces):
        if tokens:
            tokens.append(BREAK)
        tokens += piece
    return tokens
