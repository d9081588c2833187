"""From a problem's rows to the game that fits trees to them."""

from dataclasses import replace

import numpy as np

from advgame.filter.trees.grid import Grid
from advgame.filter.trees.reach import columns_by_name, groups_by_column, moves_by_column
from advgame.game.game import Game
from advgame.game.players.adversary import Adversary
from advgame.game.players.linear import LinearLearner
from advgame.game.players.scale import ScaleAdversary
from advgame.game.solvers.run import solve
from advgame.methods.problem import Problem
from advgame.methods.threats.table_budget import TableBudgetThreat
from advgame.methods.trees.game import TreeGame
from advgame.methods.trees.growth import Growth

WORDS_REG = 5.0
WORDS_TOL = 0.01
# A filter works at few false positives, so the loss should dwell on the legitimate rows.
MAX_POSITIVE_WEIGHT = 0.15  # of all positive rows, as a share of that of the negative ones
BLANKED_SHARE = 0.4  # of the legitimate rows' weight
MAX_BLANKED_ROWS = 10_000


def plain_game(problem: Problem, growth: Growth, with_words: bool = True) -> TreeGame:
    """Return the game in which nothing moves."""
    n_words = len(problem.encoder.vocabulary)
    weights = _word_weights(problem, adversary=None) if with_words else np.zeros(n_words)
    labels = problem.y if problem.preprocessing.suits_rare_classes else None
    grid = Grid.fit(problem.encoder, problem.x, growth.bins, labels)
    offsets = problem.x[:, :n_words] @ weights
    return TreeGame(
        encoder=problem.encoder,
        x=problem.x,
        grid=grid,
        columns=columns_by_name(problem.encoder),
        cells=grid.cells(problem.x).astype(np.min_scalar_type(grid.n_cells.max())),
        values=grid.numbers(problem.x),
        y=problem.y,
        costs=problem.learner_costs,
        moves={},
        budgets=[0],
        adapting_shares=np.zeros(len(problem.y)),
        offsets=offsets,
        attacked_offsets=offsets[None],
        word_weights=weights,
        growth=growth,
    )


def game_against(threat: TableBudgetThreat, problem: Problem, growth: Growth) -> TreeGame:
    """Return the game against an attacker. The words' weights come from their own budget game."""
    encoder = problem.encoder
    budgets = threat.change
    game = replace(
        plain_game(problem, growth, with_words=False),
        costs=problem.learner_costs if threat.both_classes else _for_few_false_positives(problem),
        moves=moves_by_column(encoder, encoder.moves),
        action_groups=groups_by_column(encoder),
        budgets=budgets,
        adapting_shares=threat.share * (problem.y | threat.both_classes),
        attacked_offsets=np.zeros((len(budgets), len(problem.y))),
    )
    n_words = len(encoder.vocabulary)
    if threat.add is None or not n_words:
        return game
    weights = _word_weights(problem, threat.word_adversary(encoder))
    words = problem.x[:, :n_words]
    attack = threat.word_attack(encoder)
    attacked_offsets = game.attacked_offsets
    for size in range(len(budgets)):
        changes = attack.best_changes(words[problem.y], weights, size)
        attacked_offsets[size, problem.y] = (words[problem.y] + changes) @ weights
    return replace(game, offsets=words @ weights, word_weights=weights)


def _for_few_false_positives(problem: Problem) -> np.ndarray:
    costs = problem.learner_costs
    allowed = MAX_POSITIVE_WEIGHT * costs[~problem.y].sum()
    actual = costs[problem.y].sum()
    return np.where(problem.y, costs * allowed / actual, costs) if actual > allowed > 0 else costs


def _word_weights(problem: Problem, adversary: Adversary | None) -> np.ndarray:
    n_words = len(problem.encoder.vocabulary)
    if not n_words:
        return np.zeros(0)
    learner = LinearLearner(n_words, WORDS_REG)
    game = Game(
        learner,
        adversary or ScaleAdversary(),
        problem.x[:, :n_words],
        problem.y,
        kind="minimax" if adversary else "nash",
        learner_costs=problem.learner_costs,
        movable=problem.y if adversary else np.zeros_like(problem.y),
    )
    solve(game, tol=WORDS_TOL)
    return learner.action().numpy()[:-1]


def thinned(game: TreeGame, mask: np.ndarray, most: int) -> TreeGame:
    """Keep up to so many of the rows of a mask. They take on the weight of the others."""
    if mask.sum() <= most:
        return game
    drawn = np.random.default_rng(game.seed).permutation(np.flatnonzero(mask))[:most]
    rows = np.union1d(np.flatnonzero(~mask), drawn)
    costs = game.costs * np.where(mask, mask.sum() / most, 1)
    return replace(game, costs=costs).with_rows(rows)


def with_blanked_rows(game: TreeGame) -> TreeGame:
    """Add copies of legitimate rows that each lack one of the values that an attacker may blank.

    If only attackers left values out, the trees would flag every row that lacks one.
    """
    columns = [c for c, move in game.exposed_moves.items() if move.may_blank]
    still = np.flatnonzero(~game.y & (game.adapting_shares == 0))
    if not (columns and len(still)):
        return game
    rng = np.random.default_rng(game.seed)
    copied = np.resize(rng.permutation(still), min(MAX_BLANKED_ROWS, len(still) * len(columns)))
    blanked = rng.choice(columns, len(copied))
    larger = game.with_rows(np.append(np.arange(len(game.y)), copied))
    copies = np.arange(len(game.y), len(larger.y))
    larger.cells[copies, blanked] = game.grid.last_cells[blanked]
    is_number = blanked < game.grid.n_numbers  # a category's last cell is that of an unseen level
    larger.values[copies[is_number], blanked[is_number]] = np.nan
    larger.costs[still] *= 1 - BLANKED_SHARE
    larger.costs[copies] *= BLANKED_SHARE * len(still) / len(copied)
    return larger
