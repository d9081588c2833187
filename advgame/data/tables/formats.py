"""Every table format as numbered rows of text cells."""

import json
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from advgame.data.sources import check_unpacked, lines
from advgame.errors import InputError

Rows = Iterator[tuple[int, list[str]]]
_ARFF_DATE = re.compile(r"""^(@attribute\s+(?:'[^']*'|"[^"]*"|\S+))\s+date\b.*""", re.IGNORECASE)


def cell(value: Any) -> str:
    """Write a typed value as a CSV file would hold it."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)


def xlsx_rows(file: IO[bytes], path: Path, sheet: str | None) -> Rows:
    """Yield the rows of the named sheet, or of the only one that holds a table."""
    import openpyxl

    with zipfile.ZipFile(file) as archive:
        check_unpacked(path, sum(member.file_size for member in archive.infolist()))
    book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    for page in book.worksheets:
        page.reset_dimensions()  # some programs store wrong ones
    tables = [
        page.title
        for page in book.worksheets
        if sum(any(row[1:]) for row in page.iter_rows(max_row=50, values_only=True)) > 1
    ] or book.sheetnames[:1]
    if sheet not in book.sheetnames and (sheet or len(tables) > 1):
        raise InputError(f"{path} has the sheets {', '.join(tables)}: choose one with data.sheet")
    for number, row in enumerate(book[sheet or tables[0]].iter_rows(values_only=True), 1):
        yield number, [cell(value) for value in row]


def parquet_rows(file: IO[bytes], path: Path) -> Rows:
    """Yield the names, and then the rows."""
    from pyarrow import parquet

    table = parquet.ParquetFile(file)
    groups = map(table.metadata.row_group, range(table.num_row_groups))
    check_unpacked(path, sum(group.total_byte_size for group in groups))
    yield 0, table.schema_arrow.names
    batches = (batch.columns for batch in table.iter_batches(2000))
    rows = (row for batch in batches for row in zip(*(c.to_pylist() for c in batch), strict=True))
    for number, row in enumerate(rows, 1):
        yield number, [cell(value) for value in row]


def json_rows(text: IO[str], path: Path) -> Rows:
    """Yield the keys of all objects, and then their values. Nested keys are joined by dots."""
    names = list({name: None for _, record in _objects(text, path) for name in record})
    yield 0, names
    for number, record in _objects(text, path):
        yield number, [cell(record.get(name)) for name in names]


def arff_rows(text: IO[str], path: Path) -> Rows:
    """Yield the names of the attributes, and then the rows."""
    import arff

    # The library knows no dates, which are quoted strings.
    source = (_ARFF_DATE.sub(r"\1 string", line) for line in lines(text, path))
    content = arff.load(source, return_type=arff.DENSE_GEN)
    yield 0, [name for name, _ in content["attributes"]]
    for number, row in enumerate(content["data"], 1):
        yield number, [cell(value) for value in row]


def _objects(text: IO[str], path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    is_array = next((line for line in lines(text, path) if line.strip()), "").lstrip()[:1] == "["
    pieces = ["".join(lines(text, path))] if is_array else lines(text, path)
    for number, piece in enumerate(pieces, 1):
        try:
            content = json.loads(piece) if piece.strip() else []
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}, line {number}: not JSON: {error}") from error
        for offset, record in enumerate(content if isinstance(content, list) else [content]):
            if not isinstance(record, dict):
                raise InputError(f"{path}, row {number + offset}: not a JSON object")
            yield number + offset, dict(_flat(record))


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
