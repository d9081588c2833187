"""Finds the rows that would train under the wrong label: copies of spam, and doubtful names."""

import re

import numpy as np

from advgame.data.classes import class_named, class_words
from advgame.data.dataset import Dataset
from advgame.data.options import DataOptions, RunLog, listed
from advgame.data.questions import AmbiguousDataError, Question

UNDECIDED = {
    *("pending", "open", "unknown", "unsure", "uncertain", "unclear", "undecided", "unlabelled"),
    *("unlabeled", "unreviewed", "review", "investigating", "suspected", "suspicious", "disputed"),
}
# As a word of a folder's name, or as a whole level of it.
_HINT_OF_SPAM = re.compile(
    r"\b(?:scams?|missed|uncaught|false[ _-]?negatives?)\b"
    r"|(?:^|\.)(?:frauds|virus(?:es)?|suspicious|unwanted|blocked|learn)(?:\.|$)",
    re.IGNORECASE,
)
MIN_JUDGED_ROWS = 10  # of a folder, of the other legitimate rows, and of each half of the spam
MAX_REFERENCE_ROWS = 500
TYPICAL_SPAM = 0.25  # a row is like spam if it scores above this quantile of unseen spam


def hints_at_spam(mailbox: str) -> bool:
    """Whether a folder's name, which is none of the usual ones for junk, may still mean spam."""
    return _HINT_OF_SPAM.search(mailbox) is not None


def with_checked_labels(data: Dataset, options: DataOptions, log: RunLog) -> Dataset:
    """Leave out ham that copies a spam, and ask about the names whose class is in doubt."""
    is_copy = _copies_of_spam(data) if data.schema.kind == "mail" else np.zeros(len(data), bool)
    if data.assumed_from is not None:
        _ask_about_names(data, options, np.where(is_copy, "", data.assumed_from))
    whole_is_copy = data.shard.whole(is_copy)
    # If every ham has the words of a spam, the classes were never apart, and none is a leftover.
    if not 0 < whole_is_copy.sum() < (~data.whole_labels).sum():
        return data
    # A mail program that has moved a message to Junk may not have erased it from the inbox.
    log.leave_out("ham that is a copy of a spam", *data.shard.ranks.joined(data.ids[is_copy]))
    return data.part(np.flatnonzero(~whole_is_copy))


def _copies_of_spam(data: Dataset) -> np.ndarray:
    text_keys, keys = data.records.words.keys.T
    spam_keys = data.shard.ranks.joined(keys[data.labels])
    return ~data.labels & np.isin(keys, spam_keys) & (text_keys != 0)


def _ask_about_names(data: Dataset, options: DataOptions, assumed_from: np.ndarray) -> None:
    are_folders = data.schema.kind == "mail" and options.path is not None and options.labels is None
    questions = {}
    for name in sorted(set(assumed_from) - {""}):
        rows = assumed_from == name
        is_positive = bool(data.labels[rows][0])
        if are_folders:
            answer = "positive" if hints_at_spam(name) else None
        else:
            answer = _answer_by_label(name, is_positive, options)
        cause = "its name makes that doubtful"
        if answer is None and not is_positive and _look_like_positives(rows, data):
            answer, cause = "positive", "most of its rows look like the positive ones"
        if answer is not None:
            text = (
                f"{name!r} would train as {'positive' if is_positive else 'legitimate'}, but "
                f"{cause}: list it in data.positive, data.negative or data.drop"
            )
            questions[name] = Question(text, answer, [name])
    for others in data.shard.ranks.gathered(questions):
        questions = questions | others
    if questions:
        raise AmbiguousDataError(*(questions[name] for name in sorted(questions)), given=options)


def _answer_by_label(name: str, is_positive: bool, options: DataOptions) -> str | None:
    """Return the `data.*` key in which a label likely belongs, if its default class is doubtful."""
    words = set(class_words(name))
    if words & UNDECIDED:
        return "drop"
    other_class = listed(options.negative if is_positive else options.positive)
    extends_listed = any(set() < set(class_words(label)) < words for label in other_class)
    is_negated = not words.isdisjoint(("not", "non", "no"))
    if class_named(name) is (not is_positive) or (extends_listed and not is_negated):
        return "negative" if is_positive else "positive"
    return None


def _look_like_positives(rows: np.ndarray, data: Dataset) -> bool:
    """Judge some rows' words by naive Bayes, which has learnt from the other rows."""
    presence = data.records.words.presence
    positives = np.flatnonzero(data.labels)
    learnt, unseen = positives[::2], positives[1::2][:MAX_REFERENCE_ROWS]
    others = np.flatnonzero(~data.labels & ~rows)
    if min(rows.sum(), len(unseen), len(others)) < MIN_JUDGED_ROWS or not presence.nnz:
        return False

    def log_rates(index: np.ndarray) -> np.ndarray:
        smoothing = 1 / len(data)  # the same for both classes, so that a new word counts for none
        return np.log((presence[index] != 0).mean(axis=0) + smoothing)

    weights = log_rates(learnt) - log_rates(others)

    def mean_weights(index: np.ndarray) -> np.ndarray:
        has_word = presence[index] != 0
        return has_word @ weights / has_word.sum(axis=1).clip(min=1)

    typical = max(0, np.quantile(mean_weights(unseen), TYPICAL_SPAM))
    return bool(np.median(mean_weights(rows)) > typical)
