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
        steps, first = self._number_steps(x, w), len(self.encoder.vocabulary)
        parts, columns = [sparse.csr_array(steps)], [first + np.arange(steps.shape[1])]
        gains, n = [-steps * w[columns[0]]], x.shape[0]
        for place in self._rules.categories:
            best = (np.ones(n), np.full(n, np.argmin(w[place])), np.arange(n + 1))
            own = sparse.csr_array(x[:, place.start : place.stop])
            parts.append(sparse.csr_array(best, own.shape) - own)
            columns.append(np.array(place))
            gains.append(-(parts[-1] @ w[place])[:, None])
        table = np.hstack(gains)
        chosen = np.argsort(-table, kind="stable")[:, :k]
        made = np.zeros(table.shape, bool)
        np.put_along_axis(made, chosen, np.take_along_axis(table, chosen, 1) > 0, 1)
        masks = np.split(made, steps.shape[1] + np.arange(len(parts) - 1), axis=1)
        kept = sparse.hstack([part * mask for part, mask in zip(parts, masks, strict=True)], "csr")
        total = sparse.csr_array(
            (kept.data, np.concatenate(columns)[kept.indices], kept.indptr), x.shape
        )
        return total if sparse.issparse(x) else total.toarray()

    def _number_steps(self, x: Any, w: np.ndarray) -> np.ndarray:
        """Return each number's best change. Whole numbers stay whole, and a gap stays one."""
        numbers, rules, first = self.encoder.numbers, self._rules, len(self.encoder.vocabulary)
        own = slice(first, first + len(numbers))
        whole, gaps = (
            np.array([getattr(n, key) for n in numbers], bool) for key in ("whole", "gaps")
        )
        block = x[:, first : own.stop + gaps.sum()]
        values, missing = np.hsplit(
            block.toarray() if sparse.issparse(x) else block, [len(numbers)]
        )
        rising, scales = w[own] < 0, self.encoder.units[1][own]
        room = np.where(rising, rules.high[own] - values, values - rules.low[own])
        steps = room.clip(0, np.where(rising, rules.up[own], rules.down[own]))
        steps = np.where(whole, np.floor(steps * scales + 1e-6) / scales, steps)
        steps[:, gaps] *= missing == 0
        return np.where(rising, steps, -steps) * np.isfinite(rules.price[own])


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
