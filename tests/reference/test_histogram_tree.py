"""The grower and the attacker's loops, against exhaustive search and against the saved forest."""

from itertools import product

import numpy as np
import pytest

from advgame.attacks.selection import affordable_shares
from advgame.filter.trees.compiled import arrays_of
from advgame.filter.trees.profile import ColumnProfile
from advgame.methods.trees import grower, kernels
from advgame.methods.trees.growth import Constraints, Growth, Sample

ORDER = np.array([0, 1, 2, 3, 4, np.nan])  # five bins, and "missing"


def sample_of(seed):
    rng = np.random.default_rng(seed)
    cells = rng.choice(6, (300, 4), p=[0.5, 0.1, 0.1, 0.1, 0.1, 0.1]).astype(np.uint8)
    effects = rng.normal(size=(4, 6))[np.arange(4), cells]
    gradients = effects.sum(axis=1) + effects[:, 0] * effects[:, 1] + rng.normal(size=300)
    return Sample(cells, gradients, rng.uniform(0.5, 2, 300))


def grown(sample, groups=(), isolated=(), directions=None, order=ORDER, **growth):
    limits = Constraints([0, 1, 2, 3], {c: c for c in groups}, set(isolated), directions or {})
    growth = Growth(column_share=1, **growth)
    return grower.grow(sample, [order] * 4, limits, growth, 300, np.random.default_rng(0))


@pytest.mark.parametrize("seed", range(8))
def test_each_split_is_the_best_of_all(seed, monkeypatch):
    monkeypatch.setattr(grower, "TREES_PER_STAGE", 1)
    sample = sample_of(seed)
    constant = -sample.gradients.sum() / sample.hessians.sum()
    gradients = sample.gradients + constant * sample.hessians

    def step(rows):
        return -gradients[rows].sum() / (sample.hessians[rows].sum() + 2)

    def steps(rows, depth):
        options = []
        for column, cut, missing_is_left in product(range(4), range(5), (False, True)):
            cells = sample.cells[:, column]
            left = rows & np.where(cells == 5, missing_is_left, cells <= cut)
            sides = (left, rows & ~left)
            if depth and min(side.sum() for side in sides) >= 10:
                options.append((sum(step(s) * gradients[s].sum() for s in sides), sides))
        loss, sides = min(options, key=lambda option: option[0], default=(np.inf, ()))
        if loss >= step(rows) * gradients[rows].sum():
            return rows * step(rows)
        return sum(steps(side, depth - 1) for side in sides)

    forest = grown(sample, depth=3, rate=0.5, reg=2)
    expected = constant + 0.5 * steps(np.ones(300, bool), 3)
    np.testing.assert_allclose(forest.scores(sample.cells), expected)


@pytest.mark.parametrize("seed", range(4))
def test_paths_keep_to_their_groups_and_directions(seed):
    paths = grown(sample_of(seed), groups=[1, 2, 3], isolated=[3]).paths.columns
    tested = {frozenset(path) - {-1} for path in paths.tolist()}
    assert all(any(each <= group for group in ({0, 1}, {0, 2}, {3})) for each in tested)

    forest = grown(sample_of(seed), directions={0: 1, 1: -1}, order=np.arange(6.0))
    scores = forest.scores(np.array(list(product(range(6), repeat=4)))).reshape(6, 6, 6, 6)
    assert np.diff(scores, axis=0).min() >= 0 >= np.diff(scores, axis=1).max()
    assert np.ptp(scores, axis=0).max() + np.ptp(scores, axis=1).max() > 0


@pytest.mark.parametrize("column", range(4))
def test_the_attackers_profiles_are_the_forests_scores_up_to_a_constant(column):
    sample = sample_of(0)
    forest = grown(sample)
    profiles = np.zeros((300, 6), np.float32)
    kernels.add_profiles(arrays_of(forest), column, sample.cells, profiles)
    expected = ColumnProfile.of(forest, column, 6).at(sample.cells)
    np.testing.assert_allclose(np.diff(profiles), np.diff(expected), atol=1e-5)


def test_the_attacker_buys_what_the_reports_attack_would():
    rng = np.random.default_rng(0)
    gains = rng.normal(size=(200, 5)).astype(np.float32)
    prices, budgets = np.array([1, 2, 0.5, 1, 3]), np.array([0, 1, 3, 4.5, 99])
    needed, bought = kernels.chosen_changes(gains, np.arange(5), prices, budgets, 0.0, rng)
    for budget, total in zip(budgets, bought, strict=True):
        is_made = affordable_shares(gains, prices, budget) == 1
        np.testing.assert_array_equal(needed <= budget, is_made)
        np.testing.assert_allclose(total, (gains * is_made).sum(axis=1), atol=1e-5)
