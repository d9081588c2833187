"""Attacks that see the filter and make whole, valid edits. They are exact for a linear model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from advgame.data.attacker import DEFAULT_COLUMNS, Attacker, Rules
from advgame.data.encoder import Encoder
from advgame.errors import InputError

TITLES = {
    "add": "words added",
    "remove": "words removed",
    "both": "words added, and as many removed",
    "columns": "columns changed",
}
WORD_BUDGETS, COLUMN_BUDGETS = [0, 10, 20, 50], [0, 1, 2, 3]


@dataclass
class Attacks:
    """The attacks on the features of `encoder`. They respect protected words and column rules."""

    encoder: Encoder
    attacker: Attacker

    @cached_property
    def names(self) -> list[str]:
        """The attacks that apply, with the one that the attacker describes first."""
        words = ["add", "remove", "both"] if self.encoder.vocabulary else []
        names = words + ["columns"] * bool(self.encoder.places)
        own = {"insert": "add", "edit": "both"}.get(self.attacker.words or "")
        first = own or ("columns" if self.attacker.columns else names[0])
        return sorted(names, key=lambda name: name != first)

    def budgets(self, name: str, given: list[int] | None) -> list[int]:
        """Return the sizes of an attack. The user's apply to attacks of the first one's kind."""
        if given is None or (name == "columns") != (self.names[0] == "columns"):
            return COLUMN_BUDGETS if name == "columns" else WORD_BUDGETS
        if min(given, default=-1) < 0:
            raise InputError(f"attack budgets must be whole numbers, 0 or more, not {given}")
        return sorted({0, *given})

    def apply(self, name: str, x: Any, w: np.ndarray, k: int) -> Any:
        """Return the rows `x` after the edits, k at most, that lower x·w the most."""
        if k == 0:
            return x
        if name == "columns":
            return x + self._column_changes(x, w, k)
        if name not in self.names:
            raise InputError(f"the attack must be one of {', '.join(self.names)}, not {name!r}")
        words = np.arange(len(w)) < len(self.encoder.vocabulary)
        w = w * (words & np.isfinite(self._rules.price))
        added = x if name == "remove" else x + _additions(x, w, k)
        return added if name == "add" else added - _removals(x, w, k)

    @cached_property
    def _rules(self) -> Rules:
        own = self.attacker
        columns = own.columns or (DEFAULT_COLUMNS if self.encoder.places else {})
        return Attacker(None, own.protected, own.prices, columns).rules(self.encoder)

    def _column_changes(self, x: Any, w: np.ndarray, k: int) -> Any:
        """Find each column's best change, and make those that gain the most."""
        first, rules = len(self.encoder.vocabulary), self._rules
        table = sparse.csr_array(x[:, first:])
        changes: list[tuple[int, sparse.csr_array]] = []
        gaps = iter(range(len(self.encoder.numbers), table.shape[1]))
        values = table[:, : len(self.encoder.numbers)].toarray()
        for number, value in zip(self.encoder.numbers, values.T, strict=True):
            j, rising = (
                self.encoder.places[number.name][0],
                w[self.encoder.places[number.name][0]] < 0,
            )
            room = rules.high[j] - value if rising else value - rules.low[j]
            step = np.minimum(room, rules.up[j] if rising else rules.down[j]).clip(min=0)
            if number.whole:
                step = np.floor(step * number.scale + 1e-6) / number.scale
            if number.gaps:  # a gap has no value to change
                step = step * (table[:, [next(gaps)]].toarray()[:, 0] == 0)
            step = (step if rising else -step) * np.isfinite(rules.price[j])
            changes.append((j, sparse.csr_array(step[:, None])))
        for place in rules.categories:
            best = np.full(x.shape[0], np.argmin(w[place]))
            chosen = sparse.csr_array(
                (np.ones(len(best)), best, np.arange(len(best) + 1)), (len(best), len(place))
            )
            changes.append((place[0], chosen - table[:, place.start - first : place.stop - first]))
        total = sparse.csr_array(x.shape)
        if changes:
            gains = np.stack([-(part @ w[j : j + part.shape[1]]) for j, part in changes], axis=1)
            made = (np.argsort(np.argsort(-gains, kind="stable"), kind="stable") < k) & (gains > 0)
            parts = sparse.hstack(
                [part * made[:, [c]] for c, (_, part) in enumerate(changes)], "csr"
            )
            columns = np.concatenate([j + np.arange(part.shape[1]) for j, part in changes])
            total = sparse.csr_array((parts.data, columns[parts.indices], parts.indptr), x.shape)
        return total if sparse.issparse(x) else total.toarray()


def _additions(x: sparse.csr_array, w: np.ndarray, k: int) -> sparse.csr_array:
    """Return each row's k best words among those that it lacks."""
    liked = np.argsort(w, kind="stable")[: (w < 0).sum()]
    own = (x[:, liked] != 0).sorted_indices()
    rows, before = _entry_places(own.indptr)
    # A row's own word lengthens its share of the list if fewer than k others come before it.
    extra = np.bincount(rows[own.indices - before < k], minlength=x.shape[0])
    offsets = np.concatenate([[0], np.minimum(k + extra, len(liked)).cumsum()])
    listed = sparse.csr_array(
        (np.ones(offsets[-1]), liked[_entry_places(offsets)[1]], offsets), x.shape
    )
    return listed - listed * (x != 0)


def _removals(x: sparse.csr_array, w: np.ndarray, k: int) -> sparse.csr_array:
    """Return each row's k entries that add the most to its score."""
    (rows, before), gains = _entry_places(x.indptr), x.data * w[x.indices]
    chosen = np.lexsort((-gains, rows))[before < k]
    chosen = chosen[gains[chosen] > 0]
    return sparse.csr_array((x.data[chosen], (rows[chosen], x.indices[chosen])), x.shape)


def _entry_places(offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each entry's row, and its position within that row."""
    rows = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    return rows, np.arange(len(rows)) - offsets[rows]
