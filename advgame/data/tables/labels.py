"""Which values of a label column are the class that adapts."""

from collections import Counter

import numpy as np

from advgame.data.classes import class_named, plain
from advgame.data.options import DataOptions, Notes, listed
from advgame.errors import InputError

YES, NO = {"1", "true", "yes", "y", "t"}, {"0", "false", "no", "n", "f"}


def choose_classes(
    values: np.ndarray, column: str, options: DataOptions, notes: Notes
) -> tuple[np.ndarray, list[str], list[str]]:
    """Return the labels of plain `values`, and the positive and the negative values."""
    counts = Counter(values)
    found = ", ".join(f"{value!r} ({count:,})" for value, count in counts.most_common(8))
    positive, negative = ({*map(plain, listed(s))} for s in (options.positive, options.negative))
    if not (positive or negative):
        sides = {value: _side(value, column, set(counts)) for value in counts}
        if None in sides.values():
            raise InputError(
                f"the labels in {column!r} are {found}: say which class adapts, with data.positive"
            )
        positive = {value for value, side in sides.items() if side}
    elif positive and negative and (other := counts.keys() - positive - negative):
        raise InputError(f"the label {min(other)!r} is in neither data.positive nor data.negative")
    elif not (positive or negative) & counts.keys():
        raise InputError(f"no row has the label {min(positive or negative)!r}; they have {found}")
    positive = positive or counts.keys() - negative
    negative = negative | (counts.keys() - positive)
    for title, side in (("Positive", positive), ("Negative", negative)):
        parts = [f"{value} ({counts[value]:,})" for value in sorted(side & counts.keys())]
        notes.say(f"{title}: {column} = {', '.join(parts[:20]) or 'none'}")
    return np.isin(values, list(positive)), sorted(positive), sorted(negative)


def _side(value: str, column: str, values: set[str]) -> bool | None:
    """Judge a value by itself, or as the answer to the question that its column asks."""
    asks = class_named(column)
    # Tables with ±1 use either sign for the attacker, so there the column's name must tell.
    signed = values <= {"1", "-1"} and (asks is not None or plain(column) in ("label", "y"))
    if signed or values <= YES | NO:
        return (value in YES) != (asks is False)
    return class_named(value)
