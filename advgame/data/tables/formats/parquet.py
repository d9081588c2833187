"""Parquet files. A struct's fields become columns, with their names joined by dots."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import compute, parquet

from advgame.data.sharding import WHOLE_FILE, Portion
from advgame.data.sources import check_unpacked, is_partition
from advgame.data.tables.source import Declared, FileRow, TableFile

BATCH_ROWS = 2000
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
MIN_GROUPS_PER_RANK = 2
MIN_CELL_BYTES = 2  # what a digit and its separator take in a CSV file


def parquet_table(file: IO[bytes], path: Path, portion: Portion) -> TableFile:
    """Of a file with enough row groups, only those of the `portion` are read."""
    _check_size(file, path)
    reader = parquet.ParquetFile(file)
    schema = _flattened(reader.schema_arrow.empty_table()).schema
    declared = {field.name: kind for field in schema if (kind := _declared(field.type))}
    from_pandas = reader.schema_arrow.pandas_metadata or {}
    for column in from_pandas.get("columns", []):
        if column["pandas_type"] == "categorical":  # Parquet stores one of numbers as numbers
            declared[column["field_name"]] = Declared.NOMINAL
    for name in from_pandas.get("index_columns", []):
        if name in schema.names:  # a mere range is not stored
            declared[name] = Declared.INDEX
    is_dealt = reader.num_row_groups >= MIN_GROUPS_PER_RANK * portion.step
    rows = _rows(reader, portion if is_dealt else WHOLE_FILE)
    partitions = {k: v for k, v in _partitions(path).items() if k not in schema.names}
    declared |= dict.fromkeys(partitions, Declared.PARTITION)
    rows = (FileRow(row.number, [*row.cells, *partitions.values()]) for row in rows)
    return TableFile(rows, names=[*schema.names, *partitions], declared=declared, is_dealt=is_dealt)


def _partitions(path: Path) -> dict[str, str | None]:
    """Return the columns that the folders around a file name, as in `year=2020/month=1/`."""
    folders = takewhile(is_partition, path.absolute().parents)
    pairs = [unquote(folder.name).split("=", 1) for folder in folders]
    return {name: None if value == NULL_PARTITION else value for name, value in reversed(pairs)}


def _declared(kind: Any) -> Declared | None:
    if pa.types.is_dictionary(kind):
        return Declared.NOMINAL
    if pa.types.is_nested(kind):
        return Declared.NESTED
    return Declared.STRING if kind in (pa.string(), pa.large_string(), pa.string_view()) else None


def _rows(reader: Any, portion: Portion) -> Iterator[FileRow]:
    number = 0
    for group in range(reader.num_row_groups):
        if not portion.has(group):
            number += reader.metadata.row_group(group).num_rows
            continue
        for batch in reader.iter_batches(BATCH_ROWS, row_groups=[group]):
            columns = _flattened(pa.Table.from_batches([batch])).columns
            for cells in zip(*(column.to_pylist() for column in columns), strict=True):
                number += 1
                yield FileRow(number, list(cells))


def _flattened(table: Any) -> Any:
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table


def _check_size(file: IO[bytes], path: Path) -> None:
    """Parquet stores a value once, however often it occurs. So count before any is repeated."""
    metadata = parquet.read_metadata(file)
    groups = list(map(metadata.row_group, range(metadata.num_row_groups)))
    check_unpacked(path, sum(group.total_byte_size for group in groups))
    leaves = [metadata.schema.column(index) for index in range(metadata.num_columns)]
    size = 0
    for group in groups:
        for index, leaf in enumerate(leaves):
            size += group.column(index).num_values * max(MIN_CELL_BYTES, leaf.length)
    check_unpacked(path, size)

    strings = [leaf.path for leaf in leaves if leaf.physical_type == "BYTE_ARRAY"]
    reader = parquet.ParquetFile(file, read_dictionary=strings)
    for batch in reader.iter_batches(BATCH_ROWS) if strings else ():
        size += sum(map(_string_bytes, batch.columns))
        check_unpacked(path, size)


def _string_bytes(array: Any) -> int:
    """Return the size that the strings of an array would have, each written out."""
    if pa.types.is_dictionary(array.type):
        lengths = compute.binary_length(array.dictionary).take(array.indices)
        return int(compute.sum(lengths).as_py() or 0)
    if pa.types.is_struct(array.type):
        return sum(map(_string_bytes, array.flatten()))
    return _string_bytes(array.values) if pa.types.is_nested(array.type) else 0
