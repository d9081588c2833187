"""Labelled rows that are given in Python, and not in files."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from advgame.data.dataset import Dataset, Records, Schema, undated
from advgame.data.options import DataOptions, RunLog
from advgame.data.preprocessing import LATEST_TOKENISER, Preprocessing
from advgame.data.read import checked, summed_up, with_classes_of
from advgame.data.tables.cells import from_arrow
from advgame.data.tables.chunks import Chunk
from advgame.data.tables.frames import plain_values, typed_column
from advgame.data.tables.labels import Classes, choose_classes
from advgame.data.tables.new_rows import chunk_of
from advgame.data.tables.read import MISSING_LABELS, read_table
from advgame.data.tables.source import Declared
from advgame.data.tokenisers import TOKENISERS
from advgame.data.words import Words
from advgame.errors import InputError
from advgame.system.workers import Workers

LABEL = "label"
TEXT = "text"


@dataclass(frozen=True)
class GivenRows:
    """The first two arguments of `advgame.fit`, and any `weights` of the rows for the learner."""

    rows: Any
    labels: Any
    weights: np.ndarray | None = None

    def read(
        self,
        options: DataOptions,
        log: RunLog,
        model: Schema | None = None,
        preprocessing: Preprocessing | None = None,
    ) -> Dataset:
        """Read the rows as `data.read` reads files. It keeps the messages, or a table's cells."""
        rules = preprocessing or Preprocessing()
        given = replace(self, rows=from_arrow(self.rows), labels=from_arrow(self.labels))
        data = given._dataset(options, log, model)
        if self.weights is not None:
            data = replace(data, extras=data.extras | {"learner_cost": self.weights})
        return summed_up(checked(data, options, log, model, rules), log)

    def _dataset(self, options: DataOptions, log: RunLog, model: Schema | None) -> Dataset:
        options.check()
        if isinstance(self.rows, str | bytes) or not np.iterable(self.rows):
            raise InputError(f"rows must be several rows, and not a {type(self.rows).__name__}")
        if model is not None and (model.positive or model.negative) and model.kind != "mail":
            options = with_classes_of(model, options)
        if sparse.issparse(self.rows):
            return self._matrix(options, log, model)
        rows: Any = self.rows
        if isinstance(rows, Mapping):
            rows = pd.DataFrame(rows)
        elif getattr(rows, "ndim", 1) == 1:
            rows = list(rows)
        if len(rows) == 0:
            raise InputError("there are no rows")
        if isinstance(rows, list) and any(isinstance(row, bytes) for row in rows):
            return self._messages(rows, options, log, model)
        return self._table(rows, options, log, model)

    def _table(self, rows: Any, options: DataOptions, log: RunLog, model: Schema | None) -> Dataset:
        if isinstance(rows, list) and any(isinstance(row, str) for row in rows):
            name = model.text[0] if model is not None and model.text else TEXT
            _check_all_are(rows, str, "texts")
            rows = pd.DataFrame({name: rows})
            options = replace(options, text=name)
        elif isinstance(rows, list) and isinstance(rows[0], Mapping):
            rows = pd.DataFrame(rows)
        if model is not None:
            model.check_takes("table")
        table = _cells(rows, model)
        label = self.labels
        if not isinstance(label, str):
            label = LABEL
            if LABEL in map(str.lower, table.cells.columns):
                raise InputError("the rows have a column called label: rename it, or pass its name")
            table.cells[LABEL] = self._label_column(len(table.cells)).array
        rules = Preprocessing(LATEST_TOKENISER if model is None else model.tokeniser)
        return read_table(
            lambda *_: table, replace(options, label=label), log, model, rules, Workers()
        )

    def _messages(
        self, rows: list[Any], options: DataOptions, log: RunLog, model: Schema | None
    ) -> Dataset:
        _check_all_are(rows, bytes, "raw messages")
        if model is not None:
            model.check_takes("mail")
        classes = self._classes(len(rows), options, log)
        schema = Schema("mail", tokeniser=LATEST_TOKENISER if model is None else model.tokeniser)
        tokeniser = TOKENISERS[schema.tokeniser]
        dates = []

        def rows_views() -> Iterator[list[list[str]]]:
            for place, raw in enumerate(rows):
                try:
                    message = tokeniser.parse_message(raw)
                except InputError as error:
                    raise InputError(f"row {place}: {error}") from error
                dates.append(message.date)
                yield message.views

        return Dataset(
            schema=schema,
            records=Records(tokeniser.index(rows_views())),
            labels=classes.labels,
            dates=np.array(dates, "datetime64[s]"),
            ids=row_ids(len(rows)),
            extras={"size": np.array(list(map(len, rows)))},
            sources=np.array(rows, object),
            assumed_from=classes.assumed_from,
        )

    def _matrix(self, options: DataOptions, log: RunLog, model: Schema | None) -> Dataset:
        if model is not None:
            model.check_takes("svmlight")
        matrix = sparse.csr_array(self.rows, dtype=float)
        if not np.isfinite(matrix.data).all():
            raise InputError("the matrix holds NaN or infinity")
        n_rows = matrix.shape[0]
        classes = self._classes(n_rows, options, log)
        return Dataset(
            schema=classes.stored_in(Schema("svmlight")),
            records=Records(Words.numbered(matrix, 0 if model is None else model.first_index)),
            labels=classes.labels,
            assumed_from=classes.assumed_from,
            dates=undated(n_rows),
            ids=row_ids(n_rows),
        )

    def _classes(self, n_rows: int, options: DataOptions, log: RunLog) -> Classes:
        values = plain_values(self._label_column(n_rows))
        for place in np.flatnonzero(np.isin(values, list(MISSING_LABELS))):
            raise InputError(f"row {place} has no label")
        return choose_classes(values, LABEL, options, log)

    def _label_column(self, n_rows: int) -> pd.Series:
        labels = np.asarray(self.labels, object)
        if labels.shape != (n_rows,):
            raise InputError(
                f"labels must have one value for each of {n_rows:,} rows, or name a column of a "
                f"data frame, and they have the shape {labels.shape}"
            )
        return typed_column([None if pd.isna(label) else label for label in labels.tolist()])


def _cells(rows: Any, model: Schema | None) -> Chunk:
    table = chunk_of(rows, model or Schema("table"))
    ids = pd.Index(row_ids(len(table.cells)), dtype="str")
    dtypes = rows.dtypes.items() if isinstance(rows, pd.DataFrame) else ()
    return replace(
        table,
        cells=table.cells.set_axis(ids),
        problems=table.problems.set_axis(ids),
        declared={str(name): Declared.NOMINAL for name, dtype in dtypes if dtype == "category"},
    )


def row_ids(n_rows: int) -> np.ndarray:
    return np.array([f"row {place}" for place in range(n_rows)], object)


def _check_all_are(rows: list[Any], kind: type, others: str) -> None:
    for place, row in enumerate(rows):
        if not isinstance(row, kind):
            raise InputError(f"row {place}: it is a {type(row).__name__}, among {others}")
