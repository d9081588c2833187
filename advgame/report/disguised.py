"""Recall on positive rows whose raw text has been disguised. It is measured, and no bound."""

from dataclasses import dataclass, replace

import numpy as np

from advgame.attacks.disguises import MAIL_DISGUISES, PLAIN, WORD_DISGUISES, Letter
from advgame.data.dataset import Dataset
from advgame.data.encoder import EncodedRows
from advgame.data.text.evidence import is_evidence
from advgame.data.tokenisers import TOKENISERS
from advgame.errors import InputError
from advgame.filter.model import Filter

MAX_ROWS = 300  # each is read once for each disguise
MAX_CHARACTERS = 100_000  # of a text
N_INNOCENT_WORDS = 100
SCORE_TOLERANCE = 1e-9
MAX_LOWERED_SHARE = 0.02  # rewriting real mail has its accidents, such as a word run into the next


@dataclass(frozen=True)
class UnderDisguise:
    """`lowered` is the share of the rows that score less than without the disguise."""

    title: str
    recall: float
    lowered: float
    undone: bool


@dataclass(frozen=True)
class Disguised:
    """The figures at the saved threshold on so many positive `rows`, by the disguises' names."""

    rows: int
    results: dict[str, UnderDisguise]


def under_disguises(model: Filter, data: Dataset) -> Disguised | None:
    """Disguise positive rows that are spread evenly over `data`, if it has raw text."""
    if data.sources is None or not model.encoder.vocabulary:
        return None
    rows = data.spread_positives(MAX_ROWS)
    sources = data.sources[rows]
    records = data.records.rows(rows)
    tokeniser = TOKENISERS[model.schema.tokeniser]

    def scores(rewritten: list[str] | list[bytes]) -> np.ndarray:
        return model.score(EncodedRows(replace(records, words=tokeniser.read(rewritten))))

    if isinstance(sources[0], bytes):
        letters = list(map(_letter, sources))
        innocent_text = _innocent_text(model)
        by_disguise = {
            disguise: scores([disguise.on_letter(letter, innocent_text) for letter in letters])
            for disguise in (PLAIN, *WORD_DISGUISES, *MAIL_DISGUISES)
        }
    else:
        by_disguise = {
            disguise: scores([disguise.on_text(text[:MAX_CHARACTERS]) for text in sources])
            for disguise in (PLAIN, *WORD_DISGUISES)
        }
    results = {}
    for disguise, disguised_scores in by_disguise.items():
        lowered = float((disguised_scores < by_disguise[PLAIN] - SCORE_TOLERANCE).mean())
        results[disguise.name] = UnderDisguise(
            title=disguise.title,
            recall=float((disguised_scores > model.threshold).mean()),
            lowered=lowered,
            undone=lowered <= MAX_LOWERED_SHARE,
        )
    return Disguised(len(rows), results)


def _letter(raw: bytes) -> Letter:
    try:
        letter = Letter.of(raw)
    except InputError:  # beyond a limit that tokeniser 1 lacks
        return Letter(b"", "", "")
    return replace(letter, body=letter.body[:MAX_CHARACTERS])


def _innocent_text(model: Filter) -> str:
    vocabulary = model.encoder.vocabulary
    most_innocent_first = np.argsort(model.scorer.slopes[: len(vocabulary)], kind="stable")
    words = [vocabulary[j] for j in most_innocent_first if not is_evidence(vocabulary[j])]
    return " ".join(words[:N_INNOCENT_WORDS])
