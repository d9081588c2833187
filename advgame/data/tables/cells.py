"""One cell of a table: a string, None if missing, or a value of the type that it came with."""

import math
from collections.abc import Iterator, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np


def as_cell(value: Any) -> Any:
    """Return a value from a typed format or from Python as a cell."""
    if type(value) is int:  # the commonest, in a wide table
        return value
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if isinstance(value, bytes):
        return as_cell(value.decode(errors="replace"))
    if isinstance(value, np.timedelta64):
        return value.astype("timedelta64[us]").item()
    if isinstance(value, np.number | np.bool_):
        return as_cell(value.item())
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' own, which need not be loaded
        return None
    return value


def cell_text(cell: Any) -> str:
    """Write a cell out. A date is written with its year first, which is never in doubt."""
    return "" if cell is None else str(cell)


def is_typed_number(cell: Any) -> bool:
    """Whether a cell came as a number or a flag, and so needs no parsing."""
    return isinstance(cell, float | int | Decimal | Real)


def flat_items(record: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the items of nested dictionaries, with their keys joined by dots."""
    for key, value in record.items():
        if isinstance(value, dict):
            yield from flat_items(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def from_arrow(rows: Any) -> Any:
    """Return a frame of Polars or Arrow as pandas', a column as a list, and all else as it is."""
    if hasattr(rows, "collect_schema") and hasattr(rows, "collect"):  # a lazy frame
        rows = rows.collect()
    is_arrow = hasattr(rows, "__arrow_c_stream__") or hasattr(rows, "__arrow_c_array__")
    if not is_arrow or hasattr(rows, "iloc"):
        return rows
    import pyarrow as pa

    if not hasattr(rows, "schema"):
        return rows.to_list() if hasattr(rows, "to_list") else rows.to_pylist()
    return pa.table(rows).to_pandas(integer_object_nulls=True)  # or long codes would lose digits
