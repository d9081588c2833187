"""Opens a table's file, whatever its format."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

from advgame.data.dataset import Schema
from advgame.data.options import DataOptions
from advgame.data.sharding import WHOLE_FILE, Portion
from advgame.data.sources import FileFormat, format_of, opened
from advgame.data.tables.formats.arff import arff_table, has_arff_header
from advgame.data.tables.formats.delimited import delimited_table
from advgame.data.tables.formats.encoding import as_text, is_unicode
from advgame.data.tables.formats.json import json_table
from advgame.data.tables.formats.parquet import parquet_table
from advgame.data.tables.formats.xlsx import xlsx_table
from advgame.data.tables.source import TableFile
from advgame.errors import InputError


@contextmanager
def open_table(
    path: Path,
    options: DataOptions,
    model: Schema | None,
    expected_names: set[str],
    portion: Portion = WHOLE_FILE,
) -> Iterator[TableFile]:
    """Open a table. It is read lazily, so an error in the `with` block is blamed on the file."""
    remembered = model or Schema("table")
    with opened(path) as file:
        file_format = format_of(path)
        try:
            if file_format is FileFormat.XLSX:
                yield xlsx_table(file, path, options.sheet, remembered.sheet)
            elif file_format is FileFormat.PARQUET:
                yield parquet_table(file, path, portion)
            else:
                with as_text(file, path, options.encoding, remembered.encoding) as text:
                    table = _text_table(text, path, file_format, expected_names)
                    encoding = None if is_unicode(text.encoding) else text.encoding
                    yield replace(table, encoding=encoding)
        except UnicodeDecodeError as error:
            raise InputError(
                f"{path} has bytes that are no text in its encoding: give data.encoding"
            ) from error
        except InputError:
            raise
        except Exception as error:  # each library has its own errors for a damaged file
            raise InputError(f"{path} cannot be read as {file_format}: {error}") from error


def _text_table(
    text: IO[str], path: Path, file_format: FileFormat, expected_names: set[str]
) -> TableFile:
    if file_format is FileFormat.JSON:
        return json_table(text, path, expected_names)
    if file_format is FileFormat.ARFF and has_arff_header(text, path):
        return arff_table(text, path)
    return delimited_table(text, path)  # also for ARFF rows without their header
