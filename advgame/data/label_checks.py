"""Finds the rows that would train under the wrong label: copies of spam, and doubtful names."""

import re
from collections import Counter

import numpy as np

from advgame.data.classes import class_named, class_words
from advgame.data.dataset import Dataset
from advgame.data.options import DataOptions, RunLog, listed
from advgame.data.questions import AmbiguousDataError, Question

UNDECIDED = {
    *("pending", "open", "unknown", "unsure", "uncertain", "unclear", "undecided", "unlabelled"),
    *("unlabeled", "unreviewed", "review", "investigating", "suspected", "suspicious", "disputed"),
    *("tbd", "tbc", "progress", "unresolved", "maybe", "possible"),
}
_HINT_OF_SPAM = re.compile(
    r"\b(?:scams?|uncaught|false[ _-]?negatives?)\b"  # anywhere in a folder's name
    r"|(?:^|\.)(?:missed|frauds|virus(?:es)?|suspicious|unwanted|learn)$"  # as its last level
    r"|^\.?blocked$",
    re.IGNORECASE,
)
MIN_JUDGED_ROWS = 10  # of a folder, of the other legitimate rows, and of each half of the spam
MAX_REFERENCE_ROWS = 500
MAX_COPIES = 2  # of each spam. More are ordinary mail, of which one has been misfiled
TYPICAL_SPAM = 0.25  # a row is like spam if it scores above this quantile of unseen spam
MOST_OTHERS = 0.8  # so many must be unlike the spam, or they are no standard to judge by


def hints_at_spam(mailbox: str) -> bool:
    """Whether a folder's name, which is none of the usual ones for junk, may still mean spam."""
    return _HINT_OF_SPAM.search(mailbox) is not None


def with_checked_labels(data: Dataset, options: DataOptions, log: RunLog) -> Dataset:
    """Leave out ham that copies a spam, and ask about the names whose class is in doubt."""
    is_copy = _copies_of_spam(data) if data.schema.kind == "mail" else np.zeros(len(data), bool)
    if data.assumed_from is not None:
        _ask_about_names(data, options, np.where(is_copy, "", data.assumed_from), is_copy)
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
    is_copy = ~data.labels & np.isin(keys, spam_keys) & (text_keys != 0)
    n_spam = Counter(spam_keys)
    n_ham = Counter(data.shard.ranks.joined(keys[is_copy]))
    is_copy[is_copy] = [n_ham[key] <= MAX_COPIES * n_spam[key] for key in keys[is_copy]]
    return is_copy


def _ask_about_names(
    data: Dataset, options: DataOptions, assumed_from: np.ndarray, is_copy: np.ndarray
) -> None:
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
        others = np.flatnonzero(~data.labels & ~rows & ~is_copy)
        if answer is None and not is_positive and _look_like_positives(rows, others, data):
            answer, cause = "positive", "most of its rows look like the positive ones"
        if answer is not None:
            text = (
                f"{name!r} would train as {'positive' if is_positive else 'legitimate'}, but "
                f"{cause}: list it in data.positive, data.negative or data.drop"
            )
            questions[name] = Question(text, answer, [name])
    for ranks_questions in data.shard.ranks.gathered(questions):
        questions = questions | ranks_questions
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


def _look_like_positives(rows: np.ndarray, others: np.ndarray, data: Dataset) -> bool:
    """Judge some rows by naive Bayes, which learns from the `others` that pass as legitimate."""
    presence = data.records.words.presence
    positives = np.flatnonzero(data.labels)
    learnt, unseen = positives[::2], positives[1::2][:MAX_REFERENCE_ROWS]
    if min(rows.sum(), len(unseen), len(others)) < MIN_JUDGED_ROWS or not presence.nnz:
        return False

    def log_rates(index: np.ndarray) -> np.ndarray:
        smoothing = 1 / len(data)  # the same for both classes, so that a new word counts for none
        return np.log((presence[index] != 0).mean(axis=0) + smoothing)

    weights = log_rates(learnt) - log_rates(others[::2])

    def mean_weights(index: np.ndarray) -> np.ndarray:
        has_word = presence[index] != 0
        return has_word @ weights / has_word.sum(axis=1).clip(min=1)

    typical = max(0, np.quantile(mean_weights(unseen), TYPICAL_SPAM))
    are_others_legitimate = np.quantile(mean_weights(others[1::2]), MOST_OTHERS) < 0
    return bool(are_others_legitimate and np.median(mean_weights(rows)) > typical)
