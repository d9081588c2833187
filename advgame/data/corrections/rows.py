"""A run's training messages and its corrections, as the rows of one game."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from advgame.data.corrections.correction import Correction, key_of
from advgame.data.dataset import Dataset, Records, Schema
from advgame.data.stored_texts import joined_texts
from advgame.data.text.evidence import is_evidence
from advgame.data.tokenisers import TOKENISERS

WEIGHT = "learner_cost"
MISTAKE_WEIGHT = 3.0  # in ordinary messages. Any more, and a few wrong labels do harm
FEW_WORDS = 12  # a shorter spam weighs less, or its pull would all go to one common word


def as_rows(corrections: Sequence[Correction], schema: Schema) -> Dataset:
    """Return corrections as labelled rows, each with its weight."""
    messages = [each.message for each in corrections]
    return Dataset(
        schema=schema,
        records=Records(TOKENISERS[schema.tokeniser].index(each.views for each in messages)),
        labels=np.array([each.is_spam for each in corrections], bool),
        dates=np.array([each.date for each in messages], "datetime64[s]"),
        ids=np.array([f"correction {row + 1}" for row in range(len(messages))], object),
        extras={
            "size": np.array([each.size for each in messages], int),
            WEIGHT: np.array(list(map(_weight, corrections)), float),
        },
    )


def _weight(correction: Correction) -> float:
    weight = MISTAKE_WEIGHT if correction.was_mistake else 1.0
    if not correction.is_spam:
        return weight
    n_words = sum(not is_evidence(word) for word in set(correction.message.views[0]))
    return weight * min(1.0, n_words / FEW_WORDS) ** 2


def with_corrections(training: Dataset, corrections: Sequence[Correction]) -> tuple[Dataset, int]:
    """Return all rows, and the number of the last ones, which were the model's mistakes.

    A correction takes the place of a training message with the other label. One that only confirms
    such a message, which the model got right, adds nothing.
    """
    words = training.records.words
    keys = [key_of(words.likeliest_tokens(row)) for row in range(len(training))]
    trained = set(zip(keys, training.labels.tolist(), strict=True))
    told = {each.key: each.is_spam for each in corrections}
    is_kept = [
        told.get(key, label) == label for key, label in zip(keys, training.labels, strict=True)
    ]
    news = [
        each for each in corrections if each.was_mistake or (each.key, each.is_spam) not in trained
    ]
    news.sort(key=lambda each: each.was_mistake)
    parts = (training.rows(np.array(is_kept, bool)), as_rows(news, training.schema))
    rows = joined_texts([_with_extras(part, training.extras.keys() | {WEIGHT}) for part in parts])
    return rows, sum(each.was_mistake for each in news)


def _with_extras(data: Dataset, names: set[str]) -> Dataset:
    """Return rows with just these extras, each of which is 1 where they had none."""
    return replace(data, extras={name: data.extras.get(name, np.ones(len(data))) for name in names})
