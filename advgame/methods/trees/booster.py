"""Each stage lets the attacker respond, and then takes a Newton step of a few trees."""

from dataclasses import asdict, replace

import numpy as np
import torch

from advgame.filter.trees.compiled import add_scores, arrays_of
from advgame.filter.trees.forest import Forest
from advgame.methods.trees.game import TreeGame
from advgame.methods.trees.grower import grow
from advgame.methods.trees.growth import Sample
from advgame.methods.trees.orders import cell_orders, is_large
from advgame.methods.trees.stages import Copies, Stages, State

NOISE = 0.2
SHARED_DRAWS = 8
AVERAGED_SHARE = 0.5
MAX_ROW_STEP = 2.0  # Newton's step for a row that is far on the wrong side would be huge
# Rows that the trees already get right are sampled, and so are the rows of a large table.
ALWAYS_KEPT_ERROR = 0.05
MAX_SAMPLE_ROWS = 20_000
ALWAYS_KEPT_ROWS = 3000
TINY = 1e-16


class Booster(Stages):
    def __init__(self, game: TreeGame, max_steps: int | None = None) -> None:
        super().__init__(game, NOISE, SHARED_DRAWS, max_steps)
        self.stages: list[Forest] = []

    def forest(self) -> Forest:
        """Return the mean of the models after each of the later stages.

        Each step answers one response, and the attacker then shifts, so the models swing about
        the best one. The cost is convex, so their mean is no worse than they are on average.
        """
        n_averaged = max(1, AVERAGED_SHARE * len(self.stages))
        shrunk = [
            replace(trees, value=trees.value * min(1, (len(self.stages) - stage) / n_averaged))
            for stage, trees in enumerate(self.stages)
        ]
        return Forest.joined([Forest.constant(self.bias), *shrunk])

    def step(self) -> None:
        rng = self.rng("respond")
        self._add(self._grown(self.copies(rng), rng))

    def arrays(self) -> State:
        return list(map(asdict, self.stages))

    def resume(self, state: State) -> None:
        for arrays in state:
            self._add(Forest(**arrays))

    def _add(self, trees: Forest) -> None:
        add_scores(arrays_of(trees), self.game.cells, self.scores)
        self.attacker.observe(trees, self.rng("see"))
        self.stages.append(trees)
        self.count += 1

    def _grown(self, copies: Copies, rng: np.random.Generator) -> Forest:
        game = self.game
        constraints = game.constraints.drawn(game.growth.column_share, rng)
        is_used = copies.weights > 0
        ordering = growing = is_used
        if any(is_large(game.grid, column) for column in constraints.columns):
            # Levels that are ordered by the very rows that judge a split would always seem to help.
            orders_levels = (rng.random(len(game.y)) < 1 / 2)[copies.rows]
            ordering = is_used & orders_levels
            growing = is_used & ~orders_levels
        columns = np.array(constraints.columns, int)
        sample = self._sample(copies, growing, columns, rng)
        if not constraints.columns or not len(sample.cells):
            return Forest.constant(0.0)
        ordering_sample = (
            sample if ordering is growing else self._sample(copies, ordering, columns, rng)
        )
        orders = cell_orders(game.grid, constraints, ordering_sample)
        return grow(sample, orders, constraints, game.growth, len(game.y), rng)

    def _sample(
        self, copies: Copies, mask: np.ndarray, columns: np.ndarray, rng: np.random.Generator
    ) -> Sample:
        """Keep each copy with a chance that follows its error, and weigh it up to make good."""
        game = self.game
        places = np.flatnonzero(mask)
        if not len(places):
            return Sample(game.cells[:0, columns], np.zeros(0), np.zeros(0))
        # SciPy's sigmoid is slower.
        probabilities = torch.from_numpy(copies.scores[places]).sigmoid_().numpy()
        errors = probabilities - copies.y[places]
        weights = copies.weights[places]
        pulls = np.abs(errors) * weights
        kept_pull = min(ALWAYS_KEPT_ERROR * weights.mean(), pulls.sum() / ALWAYS_KEPT_ROWS)
        chances = (pulls / max(kept_pull, pulls.sum() / MAX_SAMPLE_ROWS, TINY)).clip(max=1)
        if len(places) <= ALWAYS_KEPT_ROWS:
            chances[:] = 1
        is_kept = np.flatnonzero(rng.random(len(places)) < chances)
        places = places[is_kept]
        weights = weights[is_kept] / chances[is_kept]
        errors = errors[is_kept]
        curvatures = probabilities[is_kept] * (1 - probabilities[is_kept])
        curvatures = np.maximum(curvatures, np.abs(errors) / MAX_ROW_STEP).clip(min=TINY)
        cells = self.cells_of(copies, places, columns)
        return Sample(cells, weights * errors, weights * curvatures)
