"""What a format's reader is allowed to spend, and what it finds."""

from dataclasses import astuple, dataclass, field
from enum import StrEnum

SECONDS_OF_A_FILE = 0.2  # at least, among very many. An ordinary one takes a hundredth of that


class Unread(StrEnum):
    """Why a file, or some of it, has not been read. Each is a feature of the group "unread"."""

    IMAGE = "image"
    ENCRYPTED = "encrypted"
    TNEF = "tnef"
    SCRIPT = "script"
    OTHER = "other format"
    DAMAGED = "damaged"
    PAST_LIMIT = "past a limit"


@dataclass
class Extract:
    """A page, or another piece of a file. It holds plain values, since it crosses a pipe as JSON.

    Attributes:
        pieces: Text in order, each with its concealment, as in a `Page`.
        links: Addresses that can be clicked.
        html: Markup, for the message's own renderer.
        message: A whole message, with a character for each byte.
    """

    pieces: list[tuple[str, int]] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    html: str = ""
    message: str = ""
    unread: str | None = None


class PastLimit(Exception):
    """A file has used up its allowance. What it has given so far still counts."""


@dataclass
class Allowance:
    """What may still be spent. The defaults are the limits for all files of one message.

    Attributes:
        pages: Those of PDF files, and the parts of messages within files.
        unpacked: Bytes.
        characters: Those of text and links.
    """

    pages: float = 1000
    unpacked: float = 64 * 2**20
    characters: float = 1_000_000
    seconds: float = 10.0

    def spend(self, pages: int = 0, unpacked: int = 0) -> None:
        """Pay for work that is about to be done, or refuse it."""
        if pages > self.pages or unpacked > self.unpacked:
            raise PastLimit
        self.pages -= pages
        self.unpacked -= unpacked

    def take(self, text: str) -> str:
        """Return as much of a text as is allowed, and pay for it."""
        taken = text[: int(self.characters)]
        self.characters -= len(taken)
        return taken

    def share(self, n_files: int) -> "Allowance":
        """Return an equal part of what is left, so that no file starves those after it."""
        share = Allowance(*(left / n_files for left in astuple(self)))
        share.pages = max(share.pages, min(self.pages, 1))
        share.seconds = max(share.seconds, min(self.seconds, SECONDS_OF_A_FILE))
        return share

    def settle(self, share: "Allowance", left: "Allowance") -> None:
        """Pay for what a file has used of its `share`."""
        for name, given in vars(share).items():
            setattr(self, name, max(0, getattr(self, name) - given + getattr(left, name)))
