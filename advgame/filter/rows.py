"""Rows that are given in Python, in any of the forms that `Filter` lists."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from advgame.data.batch import RowBatch
from advgame.data.dataset import Records, Schema
from advgame.data.options import shortened
from advgame.data.tables.cells import from_arrow
from advgame.data.tables.dictionaries import dictionary_batch
from advgame.data.tokenisers import TOKENISERS
from advgame.data.words import Words
from advgame.errors import InputError


def read_rows(rows: Any, model: Schema) -> RowBatch:
    """Read rows for a model. A bad row gets a problem, and rows in the wrong form are refused."""
    rows = from_arrow(rows)
    is_series = hasattr(rows, "to_dict") and getattr(rows, "ndim", None) == 1
    if is_series and model.columns and set(model.columns) <= set(rows.index):
        rows = rows.to_dict()  # one row of a data frame
    if isinstance(rows, str | bytes | Mapping):
        rows = [rows]
    if model.kind == "svmlight":
        return _matrix_batch(rows, model)
    if sparse.issparse(rows):
        raise InputError(f"the model was trained on {model.kind} data, not on a matrix")
    is_sequence = getattr(rows, "ndim", 1) == 1  # and no data frame or array of rows
    if is_sequence:
        rows = list(rows)
        are_texts = [isinstance(row, str | bytes) for row in rows]
        if model.is_text and (any(are_texts) or not rows):
            return _text_batch(rows, model)
        takes_any_text = model.kind == "mail" or (model.is_text and model.unnamed > 0)
        if any(isinstance(row, Mapping) for row in rows) and not takes_any_text:
            return dictionary_batch(rows, model)
        if any(are_texts):
            raise InputError(f"the model needs the columns {shortened(model.columns)}")
    from advgame.data.tables.new_rows import frame_batch  # the others are scored without pandas

    return frame_batch(rows, model)


def _text_batch(rows: list[Any], model: Schema) -> RowBatch:
    tokeniser = TOKENISERS[model.tokeniser]
    problems = [""] * len(rows)

    def views(place: int) -> list[list[str]]:
        try:
            if not isinstance(rows[place], str | bytes):
                raise InputError(f"it is a {type(rows[place]).__name__}, among texts")
            return tokeniser.views(rows[place])
        except InputError as error:
            problems[place] = str(error)
            return [[]]

    words = tokeniser.index(map(views, range(len(rows))))
    return RowBatch.numbered(Records(words), problems)


def _matrix_batch(rows: Any, model: Schema) -> RowBatch:
    try:
        given = rows if sparse.issparse(rows) else np.array(rows, float, ndmin=2)
        matrix = sparse.csr_array(given, dtype=float, copy=True)
    except (TypeError, ValueError) as error:
        raise InputError("the model was trained on svmlight data, and needs a matrix") from error
    _check_first_column(matrix, model)
    problems = [""] * matrix.shape[0]
    invalid_entries = np.flatnonzero(~np.isfinite(matrix.data))
    for row in matrix.indptr.searchsorted(invalid_entries, "right") - 1:
        problems[row] = "it holds NaN or infinity"
    matrix.data[invalid_entries] = 0
    return RowBatch.numbered(Records(Words.numbered(matrix, model.first_index)), problems)


def _check_first_column(matrix: sparse.csr_array, model: Schema) -> None:
    """A file without a column 0 counts from 1, or its first is empty. The matrix may tell which."""
    if model.last_index is None or matrix.shape[1] == model.last_index:
        return
    is_narrower = matrix.shape[1] < model.last_index
    if not (is_narrower and matrix[:, :1].count_nonzero()):
        raise InputError(
            f"the training file has the columns 1 to {model.last_index}, and this matrix has "
            f"{matrix.shape[1]}, so its first may be 0 or 1: train with data.first_index=0 if "
            "dump_svmlight_file wrote the file, or else with data.first_index=1"
        )
