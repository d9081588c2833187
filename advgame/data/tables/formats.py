"""Spreadsheets, Parquet, JSON and ARFF as numbered rows of text cells."""

import json
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from advgame.data.sources import check_unpacked, lines
from advgame.errors import InputError

NAMES_ROW = 0  # the number of the row of names, in a format that declares its columns
SHEET_PREVIEW_ROWS = 50  # enough to tell a table from a sheet of notes
PARQUET_BATCH_ROWS = 2000
# "@attribute NAME date FORMAT". The group ends with the name, which may be quoted.
_ARFF_DATE = re.compile(r"""^(@attribute\s+(?:'[^']*'|"[^"]*"|\S+))\s+date\b.*""", re.IGNORECASE)


@dataclass(slots=True)
class FileRow:
    """A row as a file holds it. `number` is its line or row there, counted from 1."""

    number: int
    cells: list[str]


def cell_text(value: Any) -> str:
    """Write a typed value as a CSV file would hold it."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)


def xlsx_rows(file: IO[bytes], path: Path, sheet_name: str | None) -> Iterator[FileRow]:
    """Yield the rows of the named sheet, or of the only one that holds a table."""
    import openpyxl

    with zipfile.ZipFile(file) as archive:
        check_unpacked(path, sum(member.file_size for member in archive.infolist()))
    book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs store wrong ones
    chosen = book[_choose_sheet(book, path, sheet_name)]
    yield from _numbered_rows(chosen.iter_rows(values_only=True))


def _choose_sheet(book: Any, path: Path, sheet_name: str | None) -> str:
    candidates = [sheet.title for sheet in book.worksheets if _holds_table(sheet)]
    if not candidates:
        candidates = book.sheetnames[:1]
    if sheet_name and sheet_name in book.sheetnames:
        return sheet_name
    if not sheet_name and len(candidates) <= 1:
        return candidates[0]
    raise InputError(f"{path} has the sheets {', '.join(candidates)}: choose one with data.sheet")


def _holds_table(sheet: Any) -> bool:
    """Whether several rows reach beyond the first column, which notes seldom do."""
    preview = sheet.iter_rows(max_row=SHEET_PREVIEW_ROWS, values_only=True)
    wide_rows = [row for row in preview if any(row[1:])]
    return len(wide_rows) > 1


def parquet_rows(file: IO[bytes], path: Path) -> Iterator[FileRow]:
    """Yield the names, and then the rows."""
    from pyarrow import parquet

    table = parquet.ParquetFile(file)
    row_groups = map(table.metadata.row_group, range(table.num_row_groups))
    check_unpacked(path, sum(group.total_byte_size for group in row_groups))
    yield FileRow(NAMES_ROW, table.schema_arrow.names)
    yield from _numbered_rows(_parquet_values(table))


def _parquet_values(table: Any) -> Iterator[tuple[Any, ...]]:
    for batch in table.iter_batches(PARQUET_BATCH_ROWS):
        columns = [column.to_pylist() for column in batch.columns]
        yield from zip(*columns, strict=True)


def arff_rows(text: IO[str], path: Path) -> Iterator[FileRow]:
    """Yield the names of the attributes, and then the rows."""
    import arff

    # The library knows no dates, so they are declared as strings.
    source = (_ARFF_DATE.sub(r"\1 string", line) for line in lines(text, path))
    content = arff.load(source, return_type=arff.DENSE_GEN)
    yield FileRow(NAMES_ROW, [name for name, _ in content["attributes"]])
    yield from _numbered_rows(content["data"])


def _numbered_rows(typed_rows: Iterable[Iterable[Any]]) -> Iterator[FileRow]:
    for number, values in enumerate(typed_rows, 1):
        yield FileRow(number, [cell_text(value) for value in values])


def json_rows(text: IO[str], path: Path) -> Iterator[FileRow]:
    """Yield the keys of all objects, and then their values. Nested keys are joined by dots."""
    # Any object can bring a new key, so the file is read twice.
    keys = (key for _, record in _json_objects(text, path) for key in record)
    names = list(dict.fromkeys(keys))
    yield FileRow(NAMES_ROW, names)
    for number, record in _json_objects(text, path):
        yield FileRow(number, [cell_text(record.get(name)) for name in names])


def _json_objects(text: IO[str], path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each object, flattened, with its number: from one array, or from JSON Lines."""
    first_line = next((line for line in lines(text, path) if line.strip()), "")
    is_one_array = first_line.lstrip().startswith("[")
    documents = ["".join(lines(text, path))] if is_one_array else lines(text, path)
    for line_number, document in enumerate(documents, 1):
        if not document.strip():
            continue
        try:
            content = json.loads(document)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}, line {line_number}: not JSON: {error}") from error
        records = content if isinstance(content, list) else [content]
        for number, record in enumerate(records, line_number):
            if not isinstance(record, dict):
                raise InputError(f"{path}, row {number}: not a JSON object")
            yield number, dict(_flat_items(record))


def _flat_items(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat_items(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
