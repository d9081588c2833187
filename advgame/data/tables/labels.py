"""Which values of a label column are the class that adapts."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from advgame.data.classes import class_named, plain
from advgame.data.dataset import Schema
from advgame.data.options import DataOptions, RunLog, listed
from advgame.data.questions import AmbiguousDataError, Question
from advgame.errors import InputError

YES = {"1", "true", "yes", "y", "t"}
NO = {"0", "false", "no", "n", "f"}
VALUES_IN_ERROR = 8
VALUES_IN_NOTE = 20


@dataclass(frozen=True)
class Classes:
    """The label of each row, True for positive, and the values that stand for each class.

    If the user has listed one class only, `unseen_label` is the other. Where that takes several
    values, `assumed_from` has each of its rows' value, unless the value's name says the same.
    """

    labels: np.ndarray
    positive: list[str]
    negative: list[str]
    unseen_label: bool | None
    assumed_from: np.ndarray

    def stored_in(self, schema: Schema) -> Schema:
        return replace(
            schema, positive=self.positive, negative=self.negative, unseen_label=self.unseen_label
        )


def choose_classes(values: np.ndarray, column: str, options: DataOptions, log: RunLog) -> Classes:
    """Sort the plain `values` of a label column into two classes, and say how."""
    counts = Counter(values)
    present = set(counts)
    positive = {plain(value) for value in listed(options.positive)}
    negative = {plain(value) for value in listed(options.negative)}
    unseen_label = bool(negative) if bool(positive) != bool(negative) else None
    if positive or negative:
        _check_given_values(positive, negative, counts)
    else:
        positive = _guess_positive_values(counts, column)
    # Where one class is known, the other takes the remaining values.
    if not positive:
        positive = present - negative
    negative |= present - positive

    for title, class_values in (("Positive", positive), ("Negative", negative)):
        shown = sorted(class_values & present)[:VALUES_IN_NOTE]
        with_counts = ", ".join(f"{value} ({counts[value]:,})" for value in shown)
        log.say(f"{title}: {column} = {with_counts or 'none'}")
    labels = np.isin(values, list(positive))
    unlisted = present & {True: positive, False: negative, None: set()}[unseen_label]
    assumed = [value for value in unlisted if class_named(value) is not unseen_label]
    assumed_from = np.where(np.isin(values, assumed if len(unlisted) > 1 else []), values, "")
    return Classes(labels, sorted(positive), sorted(negative), unseen_label, assumed_from)


def _check_given_values(positive: set[str], negative: set[str], counts: Counter[str]) -> None:
    """Two lists must cover every row. The positive list, or the only one, must match some row."""
    unlisted = counts.keys() - positive - negative
    if positive and negative and unlisted:
        raise InputError(
            f"the label {min(unlisted)!r} is in neither data.positive nor data.negative"
        )
    required = positive or negative
    if required.isdisjoint(counts):
        raise InputError(f"no row has the label {min(required)!r}; they have {_commonest(counts)}")


def _guess_positive_values(counts: Counter[str], column: str) -> set[str]:
    """Judge the values as answers to their column's name, such as `is_legit`, or by their own."""
    values = set(counts)
    if _are_yes_no(values, column):
        yes_is_negative = class_named(column) is False
        return values - YES if yes_is_negative else values & YES
    if any(class_named(value) is None for value in values):
        raise AmbiguousDataError(_which_class_adapts(counts, column))
    return {value for value in values if class_named(value)}


def _which_class_adapts(counts: Counter[str], column: str) -> Question:
    text = (
        f"the labels in {column!r} are {_commonest(counts)}: say which is to be flagged, with "
        "data.positive, or which is legitimate, with data.negative"
    )
    for key, is_positive in (("negative", False), ("positive", True)):
        named = sorted(value for value in counts if class_named(value) is is_positive)
        if named:
            return Question(text, key, named)
    if len(counts) == 2:
        return Question(text, "positive", [counts.most_common()[-1][0]])
    return Question(text, "negative", [counts.most_common()[0][0]])


def _are_yes_no(values: set[str], column: str) -> bool:
    """Whether the values mean yes and no."""
    if values <= YES | NO:
        return True
    # Tables with ±1 use either sign for the attacker, so there the column's name must tell.
    name_settles_sign = class_named(column) is not None or plain(column) in ("label", "y")
    return values <= {"1", "-1"} and name_settles_sign


def _commonest(counts: Counter[str]) -> str:
    commonest = counts.most_common(VALUES_IN_ERROR)
    return ", ".join(f"{value!r} ({count:,})" for value, count in commonest)
