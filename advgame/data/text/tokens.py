"""A text as the sequence that a filter sees."""

from advgame.data.text.folding import fold, split_words
from advgame.data.text.links import link_features, links_in
from advgame.data.text.spelt_out import JOINED


def tokenise(text: str) -> list[str]:
    """Return the words of `text` in order, and then the features of the links that it spells."""
    folded = fold(text)
    tokens = split_words(folded)
    for address in dict.fromkeys(links_in(folded.replace(JOINED, ""))):
        tokens += link_features(address)
    return tokens
