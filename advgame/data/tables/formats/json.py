"""JSON Lines, and JSON arrays of objects, also under a key. Nested keys are joined by dots."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

from advgame.data.classes import plain
from advgame.data.sources import lines
from advgame.data.tables.cells import flat_items
from advgame.data.tables.source import Declared, FileRow, TableFile
from advgame.errors import InputError


def json_table(text: IO[str], path: Path, wanted: set[str]) -> TableFile:
    """`wanted` has the plain names of columns that the rows are known to have."""
    # Any object can bring a new key, so the file is read twice.
    types_by_name: dict[str, set[type]] = {}
    for _, record in _objects(text, path, wanted):
        for name, value in record.items():
            types_by_name.setdefault(name, set()).add(type(value))
    declared = {}
    for name, types in types_by_name.items():
        if list in types:
            declared[name] = Declared.NESTED
        elif types - {type(None)} == {str}:
            declared[name] = Declared.STRING
    names = list(types_by_name)
    rows = (
        FileRow(number, list(map(record.get, names)))
        for number, record in _objects(text, path, wanted)
    )
    return TableFile(rows, names=names, declared=declared)


def _objects(text: IO[str], path: Path, wanted: set[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each object, flattened, with its number: from one array, or from JSON Lines."""
    first_line = next((line for line in lines(text, path) if line.strip()), "")
    is_one_document = first_line.lstrip().startswith("[") or not first_line.rstrip().endswith("}")
    is_one_document |= sum(1 for line in islice(filter(str.strip, lines(text, path)), 2)) == 1
    documents = ["".join(lines(text, path))] if is_one_document else lines(text, path)
    for line_number, document in enumerate(documents, 1):
        if not document.strip():
            continue
        try:
            content = json.loads(document)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}, line {line_number}: not JSON: {error}") from error
        records = _rows_in(content, path, wanted) if is_one_document else content
        records = records if isinstance(records, list) else [records]
        for number, record in enumerate(records, line_number):
            if not isinstance(record, dict):
                raise InputError(f"{path}, row {number}: not a JSON object")
            yield number, {name: _joined(value) for name, value in flat_items(record)}


def _rows_in(content: Any, path: Path, wanted: set[str]) -> Any:
    """Return the objects that a document has under one of its keys, unless it is a row itself."""
    if not isinstance(content, dict):
        return content
    lists = {
        name: value
        for name, value in flat_items(content)
        if isinstance(value, list) and value and all(isinstance(each, dict) for each in value)
    }

    def fit(row: dict[str, Any]) -> int:
        return len(wanted.intersection(plain(name) for name, _ in flat_items(row)))

    tables = [name for name, rows in lists.items() if max(map(fit, rows)) > fit(content)]
    if not (tables or fit(content)):
        tables = list(lists)
    if len(tables) > 1:
        raise InputError(f"{path} has rows under {' and '.join(tables)}: export one of those")
    return lists[tables[0]] if tables else content


def _joined(value: Any) -> Any:
    """Join formatted text, which chat exports give as a list of strings and of marked parts."""
    if isinstance(value, list) and any(isinstance(part, dict) for part in value):
        texts = [part.get("text") if isinstance(part, dict) else part for part in value]
        if all(isinstance(text, str) for text in texts):
            return "".join(map(str, texts))
    return value
