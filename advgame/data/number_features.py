"""All of a model's numbers at once, from the user's units to features and back."""

from dataclasses import dataclass

import numpy as np

from advgame.data.move import Move
from advgame.data.number import NumberColumn


@dataclass(frozen=True)
class NumberFeatures:
    """Each array has the field of that name of every `NumberColumn`, or of its `Move`."""

    centre: np.ndarray
    scale: np.ndarray
    compressed: np.ndarray
    has_missing: np.ndarray
    missing_feature: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, numbers: list[NumberColumn], moves: dict[str, Move]) -> "NumberFeatures":
        ranges = [moves.get(number.name, Move()) for number in numbers]
        return cls(
            centre=np.array([number.centre for number in numbers], float),
            scale=np.array([number.scale for number in numbers], float),
            compressed=np.array([number.compressed for number in numbers], bool),
            has_missing=np.array([number.has_missing for number in numbers], bool),
            missing_feature=np.array([number.missing_feature for number in numbers], float),
            low=np.array([move.low for move in ranges], float),
            high=np.array([move.high for move in ranges], float),
        )

    def features(self, values: np.ndarray) -> np.ndarray:
        """Return the feature of each value, for rows × numbers."""
        standardised = (values.clip(self.low, self.high) - self.centre) / self.scale
        features = np.where(self.compressed, np.arcsinh(standardised), standardised)
        return np.where(np.isnan(values), self.missing_feature, features)

    def values(self, features: np.ndarray) -> np.ndarray:
        """Undo `features`, for values within their range."""
        standardised = np.sinh(features, where=self.compressed, out=features.astype(float))
        return self.centre + self.scale * standardised
