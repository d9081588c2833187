"""JSON Lines, and JSON arrays of objects. Nested keys are joined by dots."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from advgame.data.sources import lines
from advgame.data.tables.cells import flat_items
from advgame.data.tables.source import Declared, FileRow, TableFile
from advgame.errors import InputError


def json_table(text: IO[str], path: Path) -> TableFile:
    # Any object can bring a new key, so the file is read twice.
    types_by_name: dict[str, set[type]] = {}
    for _, record in _objects(text, path):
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
        FileRow(number, list(map(record.get, names))) for number, record in _objects(text, path)
    )
    return TableFile(rows, names=names, declared=declared)


def _objects(text: IO[str], path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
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
            yield number, dict(flat_items(record))
