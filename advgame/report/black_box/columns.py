"""Changes a table's columns one after another, each time as lowers the score the most."""

from typing import Any

import numpy as np
import pandas as pd

from advgame.data.move import Move
from advgame.data.number import NumberColumn
from advgame.report.black_box.classifier import UsersModel

MAX_CANDIDATES = 32  # of a column's own values
FAR = 1000  # a huge value lies so many widths of the range beyond it
UNSEEN_LEVEL = "(never seen)"


class ColumnSearch:
    """Searches a table's columns for the changes that lower a model's scores.

    It tries values that `frame` holds, the ends of the reach, huge values and missing values. A
    kind of value on which the model raises an error is left out.
    """

    def __init__(
        self,
        model: UsersModel,
        frame: pd.DataFrame,
        moves: dict[str, Move],
        numbers: list[NumberColumn],
    ) -> None:
        self.model = model
        self.moves = moves
        self.numbers = {number.name: number for number in numbers}
        self.candidates = {name: self._candidates(frame, name) for name in moves}

    def attacked(self, rows: pd.DataFrame, budgets: list[int], sign: int = 1) -> list[pd.DataFrame]:
        """Return the rows after each of the rising `budgets`. A `sign` of −1 raises the scores."""
        original = rows = rows.reset_index(drop=True)
        scores = sign * self.model(rows)
        is_changed = np.zeros((len(rows), len(self.moves)), bool)
        prices = np.array([move.price for move in self.moves.values()])
        results = []
        for budget in budgets:
            active = np.arange(len(rows))
            while len(active) and len(prices):
                is_affordable = prices <= budget - (is_changed[active] @ prices)[:, None]
                is_open = is_affordable & ~is_changed[active]
                active = active[is_open.any(axis=1)]
                is_open = is_open[is_open.any(axis=1)]
                options = [self._best(rows.iloc[active], name, sign) for name in self.moves]
                lowest = np.where(is_open, np.column_stack([best for _, best in options]), np.inf)
                has_helped = lowest.min(axis=1) < scores[active]
                rows = rows.copy()
                for place, (name, (values, _)) in enumerate(zip(self.moves, options, strict=True)):
                    is_chosen = has_helped & (lowest.argmin(axis=1) == place)
                    rows.loc[active[is_chosen], name] = values[is_chosen].astype(object).tolist()
                    is_changed[active[is_chosen], place] = True
                active = active[has_helped]
                scores[active] = lowest.min(axis=1)[has_helped]
            results.append(rows.astype(original.dtypes))
        return results

    def _best(self, rows: pd.DataFrame, name: str, sign: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's best value in a column, and its score."""
        candidates = self.candidates[name]
        values = np.tile(candidates, (len(rows), 1))
        if name in self.numbers:
            values = self._within_reach(values, rows[name].to_numpy(float)[:, None], name)
        tried = rows.iloc[np.arange(len(rows)).repeat(len(candidates))].copy()
        tried[name] = pd.array(values.ravel(), dtype=rows[name].dtype)
        scores = np.nan_to_num(sign * self.model(tried), nan=np.inf).reshape(values.shape)
        return values[np.arange(len(rows)), scores.argmin(axis=1)], scores.min(axis=1)

    def _within_reach(self, values: np.ndarray, before: np.ndarray, name: str) -> np.ndarray:
        move = self.moves[name]
        lowest = np.minimum(before, np.maximum(before - move.down, move.low))
        highest = np.maximum(before, np.minimum(before + move.up, move.high))
        filled = values.clip(move.low, move.high) if move.may_blank else np.nan
        return np.where(np.isnan(before), filled, values.clip(lowest, highest))

    def _candidates(self, frame: pd.DataFrame, name: str) -> np.ndarray:
        column = frame[name]
        number = self.numbers.get(name)
        unusual: list[Any]
        if number is None:
            usual = column.value_counts().index[:MAX_CANDIDATES].tolist()
            unusual = [UNSEEN_LEVEL, None] if column.dtype == "str" else []
        else:
            levels = np.linspace(0, 1, MAX_CANDIDATES)
            usual = column.dropna().unique().tolist()
            if len(usual) > MAX_CANDIDATES:
                usual = np.unique(np.quantile(usual, levels, method="nearest")).tolist()
            beyond = FAR * max(1, number.high - number.low)
            is_flag = name in self.model.spellings
            unusual = [] if is_flag else [number.low - beyond, number.high + beyond]
            unusual += [np.nan] if self.moves[name].may_blank else []
        accepted = [value for value in unusual if self._accepts(frame, name, value)]
        return np.array(usual + accepted, object if number is None else float)

    def _accepts(self, frame: pd.DataFrame, name: str, value: Any) -> bool:
        row = frame.iloc[:1].copy()
        row[name] = pd.array([value], dtype=frame[name].dtype)
        try:
            return bool(np.isfinite(self.model(row)).all())
        except Exception:  # each library refuses in its own way
            return False
