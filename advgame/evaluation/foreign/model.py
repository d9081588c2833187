"""A user's own classifier or function, and the rows in the form in which it takes them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from advgame.attacks.disguises import Letter
from advgame.data.classes import plain
from advgame.data.dataset import Dataset, Schema
from advgame.data.tables.columns import ColumnNames
from advgame.data.tables.frames import column_text
from advgame.errors import InputError

MESSAGE = "text"  # the column that holds what a message shows
MAX_CELLS = 2_000_000  # in one call


def frame_of(data: Dataset) -> pd.DataFrame:
    """Return the rows without their label, much as pandas would have read them."""
    if data.cells is None:
        if data.sources is None:
            raise InputError("another library's model is evaluated on a table, texts or mail")
        letters = map(Letter.of, data.sources)
        return pd.DataFrame({MESSAGE: [f"{each.subject}\n{each.body}" for each in letters]})
    frame = data.cells.drop(columns=data.schema.label).reset_index(drop=True)
    for name in frame.columns:
        if name in data.records.numbers:
            frame[name] = data.records.numbers[name]
        elif name in data.schema.text:
            frame[name] = column_text(frame[name])
        elif frame[name].dtype == "str":
            filled = frame[name].mask(frame[name] == "")
            numbers = pd.to_numeric(filled, errors="coerce")
            frame[name] = numbers if numbers.count() == filled.count() else filled
    return frame


def text_columns(schema: Schema) -> list[str]:
    return [MESSAGE] if schema.kind == "mail" else schema.text


@dataclass(frozen=True)
class ForeignModel:
    """`model` is a function of the rows, or has `decision_function` or `predict_proba`."""

    model: Any
    schema: Schema

    def __post_init__(self) -> None:
        if not (self._method or callable(self.model)):
            raise InputError(
                f"a {type(self.model).__name__} gives no scores: pass a model file, a classifier "
                "with decision_function or predict_proba, or a function of the rows"
            )

    @property
    def own_threshold(self) -> float | None:
        """Where a classifier's `predict` cuts."""
        return {"decision_function": 0.0, "predict_proba": 0.5, None: None}[self._method]

    def __call__(self, frame: pd.DataFrame) -> np.ndarray:
        """Return one score a row, with the higher ones for the class that adapts."""
        n_rows = max(1, MAX_CELLS // frame.shape[1])
        parts = (frame.iloc[start : start + n_rows] for start in range(0, len(frame), n_rows))
        return np.concatenate([np.zeros(0), *map(self._scores, parts)])

    @property
    def _method(self) -> str | None:
        methods = ("decision_function", "predict_proba")
        return next((name for name in methods if hasattr(self.model, name)), None)

    def _scores(self, frame: pd.DataFrame) -> np.ndarray:
        function = self.model if self._method is None else getattr(self.model, self._method)
        scores = np.asarray(function(self._as_taken(frame)), float)
        if scores.shape not in ((len(frame),), (len(frame), 1), (len(frame), 2)):
            raise InputError(
                f"the model must give one score a row, and gave the shape {scores.shape} for "
                f"{len(frame):,} rows"
            )
        has_both_classes = scores.shape[1:] == (2,)
        if self._has_positive_class_first:
            return scores[:, 0] if has_both_classes else -scores.ravel()
        return scores[:, 1] if has_both_classes else scores.ravel()

    @property
    def _has_positive_class_first(self) -> bool:
        classes = [plain(name) for name in getattr(self.model, "classes_", [])]
        return len(classes) == 2 and classes[0] in self.schema.positive

    def _as_taken(self, frame: pd.DataFrame) -> Any:
        names = list(getattr(self.model, "feature_names_in_", []))
        if self.schema.is_text and not names:
            texts = frame[text_columns(self.schema)].itertuples(index=False)
            return list(map("\n".join, texts))
        if self._method is None:
            return frame.reset_index(drop=True)
        columns = ColumnNames(frame.columns)
        if names and len(columns.match(names)) == len(names):
            frame = frame[[columns.find(name, "an input") for name in names]].set_axis(
                names, axis=1
            )
        else:  # it was fitted to an array
            frame = frame[[name for name in frame.columns if name in self.schema.columns]]
            if not (self.schema.text or self.schema.categories):
                return frame.to_numpy(float)
        strings = [name for name in frame.select_dtypes("str") if name not in self.schema.text]
        return frame.astype(dict.fromkeys(strings, "category"))  # which LightGBM insists on
