"""The text and the links of an XML document, by what each of its elements stands for."""

from collections.abc import Iterator
from io import BufferedIOBase
from xml.parsers import expat

from advgame.data.mail.attachments.extract import Allowance, Extract
from advgame.data.mail.page import SHOWN

BLOCK = 2**16  # bytes


class MarkupReader:
    """A subclass says what to make of elements, which go by their names without a prefix."""

    def __init__(self) -> None:
        self.extract = Extract()
        self.path: list[str] = []  # the open elements
        self.is_done = False

    def enter(self, name: str, attributes: dict[str, str]) -> None:
        """Follow a start tag. `path` ends with it."""

    def leave(self, name: str) -> None:
        """Follow an end tag."""

    def text(self, text: str) -> None:
        """Follow the characters within the last element of `path`."""

    def write(self, text: str, concealment: int = SHOWN) -> None:
        self.extract.pieces.append((text, concealment))

    def read(self, file: BufferedIOBase, allowance: Allowance) -> Iterator[Extract]:
        """Yield what the file holds, also if it turns out to be damaged or too long."""
        parser = expat.ParserCreate()  # which fetches no external entity
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = lambda _: self.leave(self.path.pop())
        parser.CharacterDataHandler = self.text
        try:
            while not self.is_done and (block := file.read(BLOCK)):
                allowance.spend(unpacked=len(block))
                parser.Parse(block)
                self.is_done |= len(self.extract.pieces) > allowance.characters
        except Exception:
            yield self.extract
            raise
        yield self.extract

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self.path.append(_local(name))
        self.enter(self.path[-1], {_local(key): value for key, value in attributes.items()})


def _local(name: str) -> str:
    return name.rpartition(":")[2]
