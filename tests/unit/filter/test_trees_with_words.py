"""Trees on a table that also has text."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from samples import table, text
from scipy import sparse

import advgame
from advgame.attacks.attack import MAX_BUDGET
from advgame.attacks.columns import ChangeColumns
from advgame.attacks.words import EditWords
from advgame.data.views import FeatureViews

RNG = np.random.default_rng(0)
ROWS = table().assign(note=lambda t: [text(each == "fraud", RNG) for each in t.label])
QUICK = ("tune=false", "max_steps=4", "threshold=0", "plain_share=0")


@pytest.fixture(scope="module")
def model():
    return advgame.fit(ROWS, "label", *QUICK, adversary={"columns": {"amount": "down"}})


def test_negated_trees_give_the_opposite_score(model):
    x = model.features(ROWS)
    assert model.scorer.negated()(x) == pytest.approx(-model.scorer(x))


def test_words_and_columns_together_explain_the_score(model):
    x = model.features(ROWS)
    rests = model.scorer(x) - model.scorer.contributions(FeatureViews.one_each(x)).sum(axis=1)
    assert rests == pytest.approx(rests[0])


def test_a_level_is_named_by_its_own_row_after_one_with_several_views(model):
    known, unseen = (model.features(ROWS[:1].assign(city=each)) for each in ("Paris", "Lima"))
    views = FeatureViews(
        sparse.vstack([known, known, unseen], "csr"), np.array([0, 2, 3]), np.ones(3, bool)
    )
    feature = model.feature_names.index("city=paris")
    names = [model.scorer.feature_name(feature, views, row) for row in (0, 1)]
    assert names == ["city=paris", "city=(unseen)"]


@pytest.mark.parametrize(("price", "kind"), [(1, "exact"), (2, "a proven bound")])
def test_words_alone_can_be_attacked(model, price, kind):
    scorer, x = model.scorer, model.features(ROWS[::3])
    prices = np.where(model.encoder.is_word, 1.0, np.inf)
    prices[0] = price
    attack = EditWords(prices, sizes={1: (2, 1)})
    assert scorer(scorer.attacked(x, attack, 1)) == pytest.approx(scorer.scores_under(x, attack, 1))
    assert (scorer.scores_under(x, attack, 1) < scorer(x)).all()
    assert scorer.bound_kind(x, attack, 1) == kind


def test_a_budget_for_words_and_actions_is_proven_up_to_a_hundred():
    actions = {"actions": {"halve": {"set": {"amount": "amount / 2"}}}}
    model = advgame.fit(ROWS, "label", *QUICK, adversary={"actions": actions})
    assert set(replace(model, threshold=-1e6).safe_edits(ROWS[:5])) == {100}


def test_one_missing_value_makes_the_figure_of_monotone_trees_a_bound():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 2)), columns=["a", "b"])
    rules = {"columns": {"*": "up"}}  # which never helps a row that needs both to be high
    monotone = ("learner.monotone=true", "learner.additive=false")
    model = advgame.fit(rows, (rows > 0).all(axis=1), *QUICK, *monotone, adversary=rules)
    attack = ChangeColumns(model.encoder, model.encoder.moves)
    x = model.features(rows)
    assert model.scorer.bound_kind(x, attack, MAX_BUDGET) == "exact"
    x[0, 0] = np.nan
    assert model.scorer.bound_kind(x, attack, MAX_BUDGET) == "a proven bound"
