"""Notices a column that is written quite otherwise than in training, which spoils the scores."""

import warnings

import numpy as np

from advgame.data.dataset import Records
from advgame.data.encoder import RARE, Encoder

MIN_ROWS = 20  # fewer may differ by chance
MAX_STRANGE_SHARE = 0.5


def drift_warnings(encoder: Encoder, records: Records) -> list[str]:
    """Name the columns in which most rows have what no training row had."""
    if len(records) < MIN_ROWS:
        return []
    lines = []
    for name, levels in encoder.categories.items():
        is_closed = RARE not in levels  # otherwise new levels are to be expected
        if is_closed and encoder.is_unseen(name, records).mean() > MAX_STRANGE_SHARE:
            lines.append(f"most values of {name!r} were never seen in training")
    for number in encoder.numbers:
        values = records.numbers[number.name]
        if not number.has_missing and np.isnan(values).mean() > MAX_STRANGE_SHARE:
            lines.append(f"{number.name!r} is mostly empty, and never was in training")
        if ((values < number.low) | (values > number.high)).mean() > MAX_STRANGE_SHARE:
            lines.append(f"most values of {number.name!r} lie outside its range in training")
    return [f"Warning: {line}, so the scores may be wrong" for line in lines]


def warn_of_drift(encoder: Encoder, records: Records) -> None:
    """Tell a Python program, once for each column."""
    for line in drift_warnings(encoder, records):
        warnings.warn(line.removeprefix("Warning: "), stacklevel=2)
