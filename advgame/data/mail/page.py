"""The text and the links of one part, each with what may keep it from being seen."""

import re
from dataclasses import dataclass, field

# Bits of a concealment. They are plain numbers, because `enum.Flag` is slow.
SHOWN = 0
HIDDEN = 1  # it takes no room
FAINT = 2  # it takes room, and has the background's colour or none
PROBABLY_HIDDEN = 4
POSSIBLY_HIDDEN = 8
GAP = 16  # no text, but room that the layout may leave, as between two cells

_GAP_IN_WORD = re.compile(r"\0(?<=[^\W\d]\0)\0*[^\W\d]")


@dataclass
class Page:
    """`pieces` of text in order, and the `links`' addresses. Each comes with its concealment.

    A page `is_guessed` if a malformed message, or a file with one more word, might as well lack it.
    """

    pieces: list[tuple[str, int]] = field(default_factory=list)
    links: list[tuple[str, int]] = field(default_factory=list)
    is_guessed: bool = False
    is_document: bool = False
    has_images: bool = False

    @classmethod
    def of_text(cls, text: str, is_guessed: bool = False) -> "Page":
        return cls([(text, SHOWN)], is_guessed=is_guessed)

    def concealments(self) -> set[int]:
        """Return those of the pieces and links that could make a difference."""
        return {concealment for text, concealment in self.pieces + self.links if text.strip()}

    def has_gap_within_a_word(self) -> bool:
        return (
            len(self.pieces) > 1 and _GAP_IN_WORD.search(self.text(~GAP, faint_as="\0")) is not None
        )

    def text(self, revealed: int, faint_as: str) -> str:
        """Return the text, if the concealments in `revealed` do not work.

        Faint text and the layout leave gaps, which may or may not be read as spaces: `faint_as`.
        """
        shown = []
        for text, concealment in self.pieces:
            remaining = concealment & ~revealed
            if remaining == SHOWN:
                shown.append(text)
            elif remaining in (FAINT, GAP):
                shown.append(faint_as)
        return "".join(shown)

    def addresses(self, revealed: int) -> list[str]:
        return [address for address, concealment in self.links if not concealment & ~revealed]
