"""Known campaigns: mail that holds most of the rare words of a spam that a user has reported.

No added word can hide a message from this, and it needs no training.
"""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from advgame.data.corrections.correction import Campaign, key_of
from advgame.data.corrections.store import (
    MAX_PER_CLASS,
    NAME,
    CorrectionStore,
    Counters,
    StoredCampaign,
)
from advgame.data.text.tokens import is_marker
from advgame.data.words import Words

MAX_CAMPAIGNS = 1000  # the latest. The weights have learnt the others long since
SLACK = 1.2  # by which a running server may exceed that, before it reads the store afresh
MAX_WORDS = 300  # of a campaign: the rarest
LEAST_WEIGHT = 0.1
# Beyond what legitimate mail shares with the spam, a message must hold this part of the rest,
NEEDED_SHARE = 0.5
LEAST_EXCESS = 6.0  # and about so many words that no legitimate message has.
ENOUGH_HAM = 100  # with less, no word is known to be common
NEAR_COPY_SHARE = 0.9  # is needed then, and for a report that is probably wrong


class Background:
    """The legitimate mail by which a word counts as rare."""

    def __init__(self, ham: Words) -> None:
        self._column_of = {word: column for column, word in enumerate(ham.vocabulary)}
        self._presence = ham.presence.tocsc()
        self._counts = ham.counts()

    def campaign_of(self, view: list[str]) -> Campaign:
        """Weigh a spam's words by their squared idf, scaled to at most 1."""
        n_ham = self._presence.shape[0]
        words = sorted(word for word in set(view) if not is_marker(word))
        columns = np.array([self._column_of.get(word, -1) for word in words], int)
        counts = np.zeros(len(words))
        counts[columns >= 0] = self._counts[columns[columns >= 0]]
        weights = (1 - np.log1p(counts) / np.log(n_ham + 2)) ** 2
        rarest = np.argsort(-weights, kind="stable")[:MAX_WORDS]
        rarest = rarest[weights[rarest] >= LEAST_WEIGHT]

        in_ham = rarest[columns[rarest] >= 0]
        shared = np.sort(self._presence[:, columns[in_ham]] @ weights[in_ham])
        usual = shared[-2] if n_ham > 1 else 0.0  # the highest may be this spam, mislabelled
        share = NEEDED_SHARE if n_ham >= ENOUGH_HAM else NEAR_COPY_SHARE
        needed = usual + max(LEAST_EXCESS, share * (weights[rarest].sum() - usual))
        return Campaign({words[k]: round(weights[k], 3) for k in rarest}, float(needed))


class KnownCampaigns:
    """Follows the store of a run's `folder`, which may come into being later."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._store: CorrectionStore | None = None
        self._seen = Counters()
        self._latest_ham = 0
        self._clear()

    def __reduce__(self) -> tuple[Any, ...]:
        return KnownCampaigns, (self.folder,)  # each process has a connection of its own

    def labels(self, words: Words) -> np.ndarray:
        """Return 1 for each row of a campaign, −1 for a message that is known as ham, else 0."""
        self._catch_up()
        n_rows = words.presence.shape[0]
        labels = np.zeros(n_rows, int)
        for row in range(n_rows if self._campaigns or self._ham_keys else 0):
            views = words.views_of(row)
            tokens = set(chain(*views))
            if key_of(tokens) in self._ham_keys:
                labels[row] = -1
            elif key_of(views[0]) in self._keys or self._matches(tokens):
                labels[row] = 1
        return labels

    def matches(self, tokens: Iterable[str]) -> dict[int, float]:
        """Return the ids of the campaigns that some tokens belong to, with their sums."""
        self._catch_up()
        return self._matches(tokens)

    def _matches(self, tokens: Iterable[str]) -> dict[int, float]:
        sums: defaultdict[int, float] = defaultdict(float)
        for token in set(tokens):
            for number, weight in self._by_word.get(token, ()):
                sums[number] += weight
        return {number: each for number, each in sums.items() if each >= self._campaigns[number]}

    def _catch_up(self) -> None:
        path = self.folder / NAME
        if self._store is None and all(os.access(each, os.W_OK) for each in (path, self.folder)):
            self._store = CorrectionStore(self.folder)
        if self._store is not None:
            self._read_news(self._store)
        elif os.access(path, os.R_OK):  # it is private
            with closing(CorrectionStore(self.folder, snapshot=True)) as snapshot:
                self._read_news(snapshot)

    def _read_news(self, store: CorrectionStore) -> None:
        counters = store.counters()
        if counters == self._seen:
            return
        is_overgrown = (
            len(self._campaigns) > SLACK * MAX_CAMPAIGNS
            or len(self._ham_keys) > SLACK * MAX_PER_CLASS
        )
        if counters.edits != self._seen.edits or is_overgrown:
            self._clear()
        for stored in store.campaigns(max(self._campaigns, default=0), MAX_CAMPAIGNS):
            self._add(stored)
        ham = store.legitimate(after=self._latest_ham)
        self._ham_keys.update(ham.values())
        self._latest_ham = max(ham, default=self._latest_ham)
        self._seen = counters

    def _clear(self) -> None:
        self._campaigns: dict[int, float] = {}  # what each needs
        self._keys: set[str] = set()
        self._ham_keys: set[str] = set()
        self._latest_ham = 0
        self._by_word: defaultdict[str, list[tuple[int, float]]] = defaultdict(list)

    def _add(self, stored: StoredCampaign) -> None:
        least = NEAR_COPY_SHARE * sum(stored.campaign.weights.values()) if stored.is_doubted else 0
        self._campaigns[stored.id] = max(stored.campaign.needed, least)
        self._keys.add(stored.key)
        for word, weight in stored.campaign.weights.items():
            self._by_word[word].append((stored.id, weight))
