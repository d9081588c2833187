"""A user's own classifier or function, and the rows in the form in which it takes them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from advgame.attacks.disguises import Letter
from advgame.data.classes import class_named, plain
from advgame.data.dataset import Dataset, Schema
from advgame.data.given import GivenRows, row_ids
from advgame.data.tables.cells import from_arrow
from advgame.data.tables.columns import ColumnNames
from advgame.data.tables.frames import column_text
from advgame.data.tables.numbers import FLAGS
from advgame.errors import InputError

MESSAGE = "text"  # the column that holds what a message shows
BOOLEANS = {"true": True, "false": False}
OPPOSITES = {"true": "false", "yes": "no"}
DEFAULT_NAME = re.compile(r"Column_\d+")  # LightGBM's, for a model of arrays
MAX_CELLS = 2_000_000  # in one call


def given_frame(given: GivenRows) -> pd.DataFrame | None:
    """Return the inputs among rows that have named columns."""
    rows = from_arrow(given.rows)
    is_listed = isinstance(rows, list) and all(isinstance(row, Mapping) for row in rows)
    if not (is_listed or isinstance(rows, Mapping | pd.DataFrame)):
        return None
    label = [given.labels] if isinstance(given.labels, str) else []
    return pd.DataFrame(rows).rename(columns=str).drop(columns=label, errors="ignore")


def digit_strings(frame: pd.DataFrame) -> list[str]:
    """Return the columns that hold whole numbers as strings, which a user's model takes as such."""
    others = frame.select_dtypes(exclude=["number", "bool"]).astype(object).infer_objects()
    strings = others.select_dtypes("str").items()
    return [str(name) for name, column in strings if column.dropna().str.fullmatch(r"\d*").all()]


def as_the_model_knows(data: Dataset, given: pd.DataFrame | None) -> Dataset:
    """Spell the strings as a `given` frame does, or else as pandas would read a file."""
    if data.cells is None:
        return data
    kept = {*data.records.numbers, *data.schema.text}
    strings = data.cells.select_dtypes("str").drop(columns=kept, errors="ignore")
    if given is not None:
        given = given.set_axis(row_ids(len(given))).loc[strings.index]
        columns = {name: given[name].astype("str") for name in strings if name in given}
    else:
        columns = {name: _as_parsed(strings[name]) for name in strings}
    return replace(data, cells=data.cells.assign(**columns))


def _as_parsed(strings: pd.Series) -> pd.Series:
    filled = strings.mask(strings == "")
    numbers = pd.to_numeric(filled, errors="coerce")
    return numbers if numbers.count() == filled.count() else filled


def frame_of(data: Dataset) -> pd.DataFrame:
    """Return the rows without their label, with numbers parsed and flags as 0 and 1."""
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
    return frame


def flag_spellings(data: Dataset) -> dict[str, dict[float, Any]]:
    """Return how each column of yes and no, or of true and false, writes its 0 and its 1."""
    spellings = {}
    for name, values in data.records.numbers.items():
        cells = column_text(data.cells[name])[~np.isnan(values)]
        if cells.str.lower().isin(FLAGS).all():
            seen = dict(zip(values[~np.isnan(values)], cells, strict=True))
            both = {1 - value: _opposite(cell) for value, cell in seen.items()} | seen
            spellings[name] = {k: BOOLEANS.get(cell.lower(), cell) for k, cell in both.items()}
    return spellings


def _opposite(flag: str) -> str:
    """Return "No" for "Yes", and so on. An attack may need the one that no row has."""
    opposites = OPPOSITES | {no: yes for yes, no in OPPOSITES.items()}
    opposite = opposites[flag.lower()]
    return opposite.upper() if flag.isupper() else opposite.title() if flag.istitle() else opposite


def text_columns(schema: Schema) -> list[str]:
    return [MESSAGE] if schema.kind == "mail" else schema.text


@dataclass(frozen=True)
class UsersModel:
    """Calls a function of the rows, or a classifier's `decision_function` or `predict_proba`."""

    model: Any
    schema: Schema
    spellings: dict[str, dict[float, Any]]  # from `flag_spellings`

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
        if len(classes) != 2 or self.schema.kind == "mail":
            return bool(classes) and class_named(classes[0]) is True
        first, second = (FLAGS.get(name, name) for name in classes)
        positive = {FLAGS.get(name, name) for name in self.schema.positive}
        if (first in positive) == (second in positive) and (first, second) != ("0", "1"):
            raise InputError(
                f"the model's classes are {first!r} and {second!r}, and the data's positive one is "
                f"{min(positive)!r}: pass a function whose higher scores mean that class"
            )
        return first in positive and second not in positive

    def _as_taken(self, frame: pd.DataFrame) -> Any:
        names = list(getattr(self.model, "feature_names_in_", []))
        if self.schema.is_text and not names:
            texts = frame[text_columns(self.schema)].itertuples(index=False)
            return list(map("\n".join, texts))
        frame = frame.reset_index(drop=True)
        takes_arrays = self._method is not None and all(map(DEFAULT_NAME.fullmatch, names))
        if takes_arrays:
            frame = frame[[name for name in frame.columns if name in self.schema.columns]]
            return frame.to_numpy(object if self.schema.text or self.schema.categories else float)
        frame = frame.assign(**{name: frame[name].map(by) for name, by in self.spellings.items()})
        if self._method is None:
            return frame
        # LightGBM insists on this type, and writes the spaces in a name as underscores.
        strings = set(frame.select_dtypes("str")) - set(self.schema.text)
        frame = frame.astype(dict.fromkeys([*strings, *self.schema.categories], "category"))
        underscored = {name.replace(" ", "_"): name for name in frame.columns}
        columns = ColumnNames(frame.columns)
        wanted = [
            columns.find(underscored.get(name, name), "an input of the model") for name in names
        ]
        return frame[wanted].set_axis(names, axis=1)
