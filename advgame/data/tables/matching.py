"""Finds a model's columns in a new table."""

from advgame.data.dataset import Schema
from advgame.data.options import DataOptions, RunLog, listed, shortened
from advgame.data.tables.chunks import Chunk
from advgame.data.tables.columns import quoted_names
from advgame.data.tables.frames import column_text
from advgame.data.tables.header import default_name
from advgame.data.tables.roles import text_columns
from advgame.data.tables.source import Declared
from advgame.errors import InputError


def match_columns(
    chunk: Chunk, schema: Schema, options: DataOptions, log: RunLog
) -> dict[str, str]:
    """Return, for each column that a model needs, its name in this table."""
    trained_without_header = schema.unnamed > 0
    can_match_names = chunk.has_header and schema.kind != "mail" and not trained_without_header
    if schema.is_text and (options.text or not can_match_names):
        return _match_any_text(chunk, schema, options, log)
    if trained_without_header and not chunk.has_header:
        return _match_by_position(list(chunk.cells.columns), schema)
    match = chunk.names.match_fields(schema.columns, lambda name: chunk.cells[name].isna().all())
    for name in schema.columns:
        if name not in match:
            raise InputError(
                f"one of the model's inputs is the column {name!r}, but the table has only "
                + quoted_names(chunk.cells.columns)
            )
    return {name: match[name] for name in schema.columns}


def _match_any_text(
    chunk: Chunk, schema: Schema, options: DataOptions, log: RunLog
) -> dict[str, str]:
    """A model that needs nothing but text takes it from columns of any name."""
    names = [chunk.names.find(name, "data.text") for name in listed(options.text)]
    if not names:
        names = text_columns(chunk.cells)
    if not names:
        wanted = quoted_names(schema.text) if schema.text and not schema.unnamed else "of text"
        raise InputError(
            f"the table has no column {wanted}: say which column holds the text, with data.text"
        )
    log.say(f"Text: {shortened(names)}")
    return {name: name for name in names}


def _match_by_position(names: list[str], schema: Schema) -> dict[str, str]:
    """The table has the columns of the training table in order, with or without the label."""
    training_names = [default_name(position) for position in range(schema.unnamed)]
    if len(names) == len(training_names) - 1:
        training_names.remove(str(schema.label))
    if len(names) != len(training_names):
        raise InputError(
            f"the model takes {schema.unnamed} columns without a header, or all but the "
            f"label, and this table has {len(names)}"
        )
    by_training_name = dict(zip(training_names, names, strict=True))
    return {name: by_training_name[name] for name in schema.columns}


def row_ids(chunk: Chunk, schema: Schema, options: DataOptions) -> list[str]:
    """Name the rows to be scored: by `data.id`, by the model's id column, or as "file:line"."""
    if options.id:
        id_column: str | None = chunk.names.find(options.id, "data.id")
    else:
        indexes = (name for name, kind in chunk.declared.items() if kind is Declared.INDEX)
        id_column = chunk.names.get(schema.id or "id") if chunk.has_header else None
        id_column = id_column or next(indexes, None)
    if id_column is None:
        return chunk.cells.index.tolist()
    ids = column_text(chunk.cells[id_column])
    return [row_id or location for location, row_id in ids.items()]
