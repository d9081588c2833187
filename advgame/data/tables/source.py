"""What the reader of each format gives."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any


class Declared(Enum):
    """What a file says of a column, beyond the types of its cells."""

    INDEX = auto()  # pandas' names for the rows
    NOMINAL = auto()
    STRING = auto()
    NESTED = auto()  # lists or maps
    PARTITION = auto()  # named by a folder around the file
    WEIGHT = auto()  # Weka's weights of the rows


@dataclass(slots=True)
class FileRow:
    """A row as a file holds it. `number` is its line or row there, counted from 1."""

    number: int
    cells: list[Any]


@dataclass(frozen=True)
class TableFile:
    """An open table.

    Attributes:
        names: Only in a format that declares its columns. In others, a row may be the header.
        separator: Only in delimited text, all of whose cells are strings.
        encoding: Only in text that is not Unicode.
        sheet: Only in a workbook.
        is_dealt: The rows are only those of the reader's portion of the file.
    """

    rows: Iterator[FileRow]
    names: list[str] | None = None
    declared: dict[str, Declared] = field(default_factory=dict)
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    is_dealt: bool = False

    @property
    def has_semicolons(self) -> bool:
        """Whether semicolons separate the cells, as is usual where numbers have a decimal comma."""
        return self.separator == ";"
