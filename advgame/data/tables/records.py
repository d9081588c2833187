"""From a table's cells to the records that a schema asks for."""

from typing import Any

import numpy as np
import pandas as pd

from advgame.data.classes import plain
from advgame.data.dataset import Records, Schema
from advgame.data.options import DataOptions, Notes, listed
from advgame.data.tables.chunks import Chunk
from advgame.data.tables.formats import cell
from advgame.data.tables.header import unnamed
from advgame.data.tables.numbers import parse_numbers
from advgame.data.tables.roles import find_column, text_columns
from advgame.data.text import tokenise
from advgame.data.words import Words
from advgame.errors import InputError


def plain_values(column: pd.Series) -> np.ndarray:
    """Return each cell in its `plain` form."""
    codes, levels = pd.factorize(column)
    return np.array([plain(level) for level in levels], dtype=object)[codes]


def to_numbers(chunk: Chunk, names: list[str], decimal: str | None) -> dict[str, np.ndarray]:
    """Parse columns of numbers. A row with something else in them gets a problem."""
    if not names:
        return {}
    cells = pd.concat([chunk.cells[name] for name in names], ignore_index=True)  # wide or long
    numbers, bad = (
        part.reshape(len(names), len(chunk.cells))
        for part in parse_numbers(cells, decimal, chunk.semicolons)
    )
    for j in np.flatnonzero(bad.any(1)):
        shown = "'" + chunk.cells[names[j]].str[:40] + f"' in {names[j]!r} is not a finite number"
        chunk.problems = chunk.problems.mask(bad[j] & (chunk.problems == ""), shown)
    return dict(zip(names, numbers, strict=True))


def to_records(chunk: Chunk, schema: Schema, decimal: str | None) -> Records:
    """Read the schema's columns, which the chunk has under the same names."""
    frame = chunk.cells
    texts = zip(*(frame[name] for name in schema.text), strict=True) if schema.text else ()
    bags = (tokenise("\n".join(parts)) for parts in texts) if schema.text else [set()] * len(frame)
    categories = {name: plain_values(frame[name]) for name in schema.categories}
    return Records(Words.collect(bags), to_numbers(chunk, schema.numbers, decimal), categories)


def match_columns(
    chunk: Chunk, schema: Schema, options: DataOptions, notes: Notes
) -> dict[str, str]:
    """Return, for each column that a model needs, its name in this table."""
    frame, wanted = chunk.cells, schema.columns or ["text"]
    if schema.is_text and (
        options.text or schema.kind == "mail" or schema.unnamed or not chunk.named
    ):
        names = [find_column(frame, name, "data.text") for name in listed(options.text)]
        names = names or text_columns(frame)
        if not names:
            raise InputError("say which column holds the text, with data.text")
        notes.say(f"Text: {', '.join(names)}")
        return {name: name for name in names}
    if schema.unnamed and not chunk.named:
        places = [unnamed(j) for j in range(schema.unnamed)]
        if len(frame.columns) == len(places) - 1:
            places.remove(str(schema.label))
        if len(frame.columns) != len(places):
            raise InputError(
                f"the model takes {schema.unnamed} columns without a header, or all but the "
                f"label, and this table has {len(frame.columns)}"
            )
        return {name: frame.columns[places.index(name)] for name in wanted}
    present, role = {plain(name): name for name in frame.columns}, "one of the model's inputs"
    return {name: present.get(plain(name)) or find_column(frame, name, role) for name in wanted}


def matched_records(
    chunk: Chunk, schema: Schema, match: dict[str, str], decimal: str | None
) -> Records:
    """Read the columns that `match_columns` has found."""
    own = Chunk(
        chunk.cells[[*match.values()]].set_axis([*match], axis=1),
        chunk.problems,
        chunk.named,
        chunk.semicolons,
    )
    records = to_records(own, Schema("table", text=[*match]) if schema.is_text else schema, decimal)
    chunk.problems = own.problems
    return records


def chunk_of(rows: Any, schema: Schema) -> Chunk:
    """Take a data frame, dictionaries, or rows without names."""
    frame = pd.DataFrame(
        rows if isinstance(rows, pd.DataFrame) else np.array(rows, object).tolist(), dtype=object
    )
    named = not isinstance(frame.columns, pd.RangeIndex)
    names = [str(name) if named else unnamed(j) for j, name in enumerate(frame.columns)]
    if not named and schema.columns == schema.numbers and len(names) == len(schema.numbers):
        names, named = schema.numbers, True
    if not len(frame):
        frame, names, named = pd.DataFrame(columns=schema.columns), schema.columns, True
    cells = frame.map(lambda value: cell(value).strip()).mask(frame.isna(), "").astype("str")
    cells = cells.set_axis(names, axis=1).reset_index(drop=True)
    return Chunk(cells, pd.Series("", cells.index, dtype="str"), named)
