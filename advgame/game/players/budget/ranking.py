"""A row's best edits of one kind, from one sort of the words and running sums.

An edit of word j gains `price[j]` × h_j and uses `price[j]` of the row's budget k. The best mixture
of edits gains

    top(h) = max Σ price h a, over 0 ≤ a ≤ 1 with Σ price a ≤ k.

With μ/2 Σ price a² taken off, the best a is clip((h − τ) / μ, 0, 1), for one level τ ≥ 0 a row.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from advgame.game.linalg.implicit import Sum, prefix_sums
from advgame.game.linalg.kernels import places_among, rising_order, sorted_values
from advgame.game.linalg.windows import Entries, Windows, spans
from advgame.game.players.budget.rows import BudgetRows

MAX_ROOT_STEPS = 40
BUDGET_RTOL = 1e-7
EVERY_ROW = slice(None)


@dataclass(frozen=True)
class Edits:
    """Each row's a at some levels. `full` words have a = 1, and those in the `band` 0 < a < 1.

    Attributes:
        n_full, n_active: How many of the ranked words are full, and how many have a > 0.
        scale: A factor of at most 1 on a, which keeps it within the budget whatever the level is.
        used: Σ price a, before that.
        full, band: Σ price and Σ price h, side by side, over those words.
    """

    levels: Tensor
    smoothing: float
    n_full: Tensor
    n_active: Tensor
    scale: Tensor
    used: Tensor
    full: Tensor
    band: Tensor

    def squares(self, gain: Tensor) -> Tensor:
        """Return Σ price a², given Σ price h a. In the band h = τ + μ a, which spares a 1 / μ²."""
        full_price, full_gain = self.full.T
        band_gain = gain / self.scale - full_gain
        band_squares = (band_gain - self.levels * (self.used - full_price)) / self.smoothing
        return full_price + band_squares.clamp(min=0).minimum(self.band[:, 0])


class Ranking:
    """The words whose edit gains something, the best first, and each row's own among them.

    A row can add the words that it lacks, if `adds`, and otherwise remove those that it has.
    """

    def __init__(
        self, rows: BudgetRows, weights: Tensor, prices: Tensor, adds: bool, smoothing: float
    ) -> None:
        self.rows = rows
        self.adds = adds
        self.smoothing = smoothing
        self.budgets = rows.add if adds else rows.remove
        rates = (-weights if adds else weights) / prices  # 0 for a protected word
        useful = (rates > 0).nonzero()[:, 0]
        self.columns = useful[rising_order(-rates[useful])]
        if adds:
            self.columns = self._within_reach(rates, prices)
        self.rates = rates[self.columns]
        self.prices = prices[self.columns]
        self._rising = -self.rates
        self._moments = torch.stack([self.prices, self.prices * self.rates], 1)
        self._sums = _running_sums(self._moments)

        # Sorted by row and then by rank, a row's own words above any rank are one range.
        rank_bits = len(self.columns).bit_length()
        rank_of = torch.full_like(weights, -1, dtype=torch.int32)
        rank_of[self.columns] = torch.arange(len(self.columns)).to(rank_of)
        present_rows, present_columns = rows.present
        ranks = rank_of.index_select(0, present_columns)
        ranked = (ranks >= 0).nonzero()[:, 0]
        row_keys = present_rows.index_select(0, ranked).long() << rank_bits
        self._keys = sorted_values(row_keys.add_(ranks.index_select(0, ranked)))
        self._own_ranks = self._keys & ((1 << rank_bits) - 1)
        self._own_sums = _running_sums(self._moments.index_select(0, self._own_ranks))
        self._row_keys = rows.sources << rank_bits
        self._row_starts = places_among(self._keys, self._row_keys)
        self._sums_before_row = self._own_sums[self._row_starts]
        self.last_ranks = self._last_ranks()

    def _within_reach(self, rates: Tensor, prices: Tensor) -> Tensor:
        """Leave out the words that no row would add, even if it had to skip all of its own."""
        if len(self.budgets) == 0:
            return self.columns
        ranked_prices = prices[self.columns]
        own_prices = self.rows.originals.matvec(prices.where(rates > 0, 0))
        deepest = torch.searchsorted(
            ranked_prices.cumsum(0), self.budgets.max() + own_prices.max(), right=True
        )
        if deepest >= len(self.columns):
            return self.columns
        ranked_rates = rates[self.columns]
        return self.columns[ranked_rates >= ranked_rates[deepest] - self.smoothing]

    # The exact best edits.

    def exact_levels(self) -> Tensor:
        """Return the rate of the word at which each budget runs out, or 0 if it does not."""
        return torch.cat([self.rates, self.rates.new_zeros(1)])[self.last_ranks]

    def top(self) -> Tensor:
        """Return the most that each row can gain: k τ + Σ price (h − τ)₊ at the exact level."""
        levels = self.exact_levels()
        price, gain = self._totals(self.last_ranks).T
        return gain + (self.budgets - price) * levels

    def _last_ranks(self) -> Tensor:
        n_words = len(self.columns)
        own_prices = self._own_sums[:, 0].contiguous()
        if not self.adds:
            spent = self._sums_before_row[:, 0] + self.budgets
            last = torch.searchsorted(own_prices, spent, right=True) - 1
            keys = torch.cat([self._keys, self._keys.new_full((1,), torch.iinfo(torch.long).max)])
            return (keys[last] - self._row_keys).clamp(max=n_words)
        # Going down the ranking, a row skips its own words, and so gets further than its budget.
        all_prices = self._sums[:, 0].contiguous()
        last = torch.zeros_like(self._row_starts)
        rows = torch.arange(len(last), device=last.device)  # those that still get further
        while len(rows):
            skipped = self._own_totals((last[rows] + 1).clamp(max=n_words), rows)[:, 0]
            further = torch.searchsorted(all_prices, self.budgets[rows] + skipped, right=True) - 1
            has_moved = further > last[rows]
            rows = rows[has_moved]
            last[rows] = further[has_moved]
        return last

    # The smoothed best edits.

    def levels(self) -> Tensor:
        """Return the τ at which each row's smoothed edits use its whole budget, or 0."""
        high = self.exact_levels()
        low = (high - self.smoothing).clamp(min=0)
        levels = low.clone()
        rows = ((self.budgets > 0) & (high > 0)).nonzero()[:, 0]  # those that are still searched
        low = low[rows]
        high = high[rows]
        trial = self._shared_levels(rows).clamp(low, high) if self.adds else low
        has_tried_low = trial == low
        for _ in range(MAX_ROOT_STEPS):
            budgets = self.budgets[rows]
            _, _, full, band = self._split(trial, rows)
            excess = _used(full, band, trial, self.smoothing) - budgets
            low = trial.where(excess > 0, low)
            high = high.where(excess > 0, trial)
            levels[rows] = trial
            still_open = ((excess.abs() > BUDGET_RTOL * budgets) & (low < high)).nonzero()[:, 0]
            if len(still_open) == 0:
                break
            newton = trial + self.smoothing * excess / band[:, 0]
            has_tried_low |= excess > 0
            fallback = ((low + high) / 2).where(has_tried_low, low)  # the root may be that end
            trial = newton.where((low < newton) & (newton <= high), fallback)
            has_tried_low |= trial == low
            rows, trial, low, high, has_tried_low = (
                vector[still_open] for vector in (rows, trial, low, high, has_tried_low)
            )
        return levels

    def _shared_levels(self, rows: Tensor) -> Tensor:
        """Guess the levels for adding: those of a row that has no words, if no word is full."""
        prices, gains = self._sums[1:].T
        used_at_rates = (gains - prices * self.rates) / self.smoothing
        budgets = self.budgets[rows]
        last = (torch.searchsorted(used_at_rates, budgets) - 1).clamp(min=0)
        return (gains[last] - self.smoothing * budgets) / prices[last]

    def edits(self, levels: Tensor) -> Edits:
        levels = levels.where(self.budgets > 0, self.rates.sum() + 1)  # above every rate
        n_full, n_active, full, band = self._split(levels)
        used = _used(full, band, levels, self.smoothing)
        scale = (self.budgets / used).where(used > self.budgets, 1)
        return Edits(levels, self.smoothing, n_full, n_active, scale, used, full, band)

    def matrix(self, edits: Edits, row_factors: Tensor) -> Sum:
        """Return the matrix of a, with each row multiplied by its factor."""
        heights = row_factors * edits.scale
        offsets, ranks = self._own_between(torch.zeros_like(edits.n_active), edits.n_active)
        lengths = offsets.diff()
        above_level = self.rates.index_select(0, ranks).sub_(
            edits.levels.repeat_interleave(lengths)
        )
        own_heights = (-heights if self.adds else heights).repeat_interleave(lengths)
        values = above_level.div_(self.smoothing).clamp_(max=1).mul_(own_heights)
        own_word_edits = self._entries(offsets, ranks, values)
        if not self.adds:
            return Sum([own_word_edits])
        slopes = heights / self.smoothing
        return Sum(
            [
                self._windows(torch.zeros_like(edits.n_full), edits.n_full, heights),
                self._windows(edits.n_full, edits.n_active, slopes, self.rates),
                self._windows(edits.n_full, edits.n_active, -slopes * edits.levels),
                own_word_edits,  # which takes those out of the windows
            ]
        )

    def band(self, edits: Edits) -> Sum:
        """Return the matrix with a 1 for each word in a row's band."""
        offsets, ranks = self._own_between(edits.n_full, edits.n_active)
        ones = self.rates.new_ones(len(ranks))
        if not self.adds:
            return Sum([self._entries(offsets, ranks, ones)])
        return Sum([self.band_windows(edits), self._entries(offsets, ranks, -ones)])

    def band_windows(self, edits: Edits) -> Windows:
        """Return a 1 for each rank in a row's band, whether the row can edit that word or not."""
        return self._windows(edits.n_full, edits.n_active, torch.ones_like(edits.levels))

    # Sums over ranges of ranks. Each has the columns Σ price and Σ price h.

    def _split(
        self, levels: Tensor, rows: Tensor | slice = EVERY_ROW
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return `n_full` and `n_active`, and the sums over the full words and over the band."""
        n_full = torch.searchsorted(self._rising, -(levels + self.smoothing), right=True)
        n_active = torch.searchsorted(self._rising, -levels)
        full = self._totals(n_full, rows)
        return n_full, n_active, full, self._totals(n_active, rows) - full

    def _totals(self, n_ranks: Tensor, rows: Tensor | slice = EVERY_ROW) -> Tensor:
        """Sum over the words that each row can edit, among the first `n_ranks`."""
        own = self._own_totals(n_ranks, rows)
        return self._sums.index_select(0, n_ranks) - own if self.adds else own

    def _own_totals(self, n_ranks: Tensor, rows: Tensor | slice = EVERY_ROW) -> Tensor:
        ends = places_among(self._keys, self._row_keys[rows] + n_ranks)
        return self._own_sums.index_select(0, ends) - self._sums_before_row[rows]

    def _own_between(self, first_ranks: Tensor, end_ranks: Tensor) -> tuple[Tensor, Tensor]:
        """Return the rows' own words in a range of ranks: where each row begins, and the ranks."""
        starts = places_among(self._keys, self._row_keys + first_ranks)
        offsets, places = spans(starts, places_among(self._keys, self._row_keys + end_ranks))
        return offsets, self._own_ranks.index_select(0, places)

    def _entries(self, offsets: Tensor, ranks: Tensor, values: Tensor) -> Entries:
        return Entries(offsets, self.columns.index_select(0, ranks), values, self.rows.shape[1])

    def _windows(
        self, starts: Tensor, stops: Tensor, heights: Tensor, profile: Tensor | None = None
    ) -> Windows:
        reach = int(stops.max()) if len(stops) else 0
        profile = self.rates.new_ones(reach) if profile is None else profile[:reach]
        return Windows(self.columns[:reach], self.rows.shape[1], profile, starts, stops, heights)


def _running_sums(table: Tensor) -> Tensor:
    return torch.stack([prefix_sums(column) for column in table.T], 1)


def _used(full: Tensor, band: Tensor, levels: Tensor, smoothing: float) -> Tensor:
    """Return Σ price a."""
    return full[:, 0] + (band[:, 1] - levels * band[:, 0]) / smoothing
