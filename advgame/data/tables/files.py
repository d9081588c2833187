"""Opens a table's file, whatever its format."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from advgame.data.options import DataOptions, Notes
from advgame.data.sources import FileFormat, format_of, lines, opened
from advgame.data.tables import delimited, formats
from advgame.data.tables.formats import FileRow
from advgame.errors import InputError


@dataclass(frozen=True)
class TableFile:
    """An open table. Only delimited text has a `separator`."""

    rows: Iterator[FileRow]
    separator: str | None = None

    @property
    def has_semicolons(self) -> bool:
        """Whether semicolons separate the cells, as is usual where numbers have a decimal comma."""
        return self.separator == ";"


@contextmanager
def open_table(path: Path, options: DataOptions, notes: Notes) -> Iterator[TableFile]:
    """Open a table. It is read lazily, so an error in the `with` block is blamed on the file."""
    with opened(path) as file:
        file_format = format_of(path)
        try:
            if file_format is FileFormat.XLSX:
                yield TableFile(formats.xlsx_rows(file, path, options.sheet))
            elif file_format is FileFormat.PARQUET:
                yield TableFile(formats.parquet_rows(file, path))
            else:
                with delimited.as_text(file, path, options.encoding) as text:
                    if not text.encoding.startswith(("utf", "ascii")):
                        notes.say(f"Encoding: {text.encoding} in {path}")
                    yield _text_table(text, path, file_format)
        except UnicodeDecodeError as error:
            raise InputError(f"{path} is not all {error.encoding}: give data.encoding") from error
        except InputError:
            raise
        except Exception as error:  # each library has its own errors for a damaged file
            raise InputError(f"{path} cannot be read as {file_format}: {error}") from error


def _text_table(text: IO[str], path: Path, file_format: FileFormat) -> TableFile:
    if file_format is FileFormat.JSON:
        return TableFile(formats.json_rows(text, path))
    if file_format is FileFormat.ARFF and _has_arff_header(text, path):
        return TableFile(formats.arff_rows(text, path))
    separator = delimited.separator_of(text, path)  # also for ARFF rows without their header
    return TableFile(delimited.delimited_rows(text, path, separator), separator=separator)


def _has_arff_header(text: IO[str], path: Path) -> bool:
    return any(line.lstrip().startswith("@") for line in lines(text, path))
