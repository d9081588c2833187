"""What `auto` decides, for each kind of data and each setting that bears on it."""

from dataclasses import replace

import numpy as np
import pytest
from samples import encoder_of

from advgame.data.number import NumberColumn
from advgame.run.choose import choose_method, choose_shares
from advgame.run.config import Config, validate
from advgame.run.overrides import configure

AMOUNT = NumberColumn.fit("amount", np.arange(50.0), np.arange(50.0))
ENCODERS = {
    "words": encoder_of(3),
    "counts": replace(encoder_of(3), word_scales=np.full(3, 9.0)),
    "table": replace(encoder_of(0), numbers=[AMOUNT]),
    "both": replace(encoder_of(3), numbers=[AMOUNT]),
}


def chosen(data, settings):
    return choose_method(
        validate(configure("train", settings.split()), Config), ENCODERS[data], 999
    )


@pytest.mark.parametrize(
    ("data", "settings", "expected"),
    [
        ("words", "", "Equilibrium linear budget minimax"),
        ("words", "game=minimax", "Equilibrium linear budget minimax"),
        ("words", "game=nash", "Equilibrium linear rules nash"),
        ("words", "adversary.reg=3", "Equilibrium linear rules open"),
        ("words", "solver=danskin", "Equilibrium linear rules minimax"),
        ("words", "loss@adversary.loss=antagonistic", "Equilibrium linear rules minimax"),
        ("words", "batch_size=8", "Minibatch linear budget minimax"),
        ("words", "learner=mlp", "Minibatch mlp budget minimax"),
        ("words", "learner=mlp batch_size=all", "Equilibrium mlp budget minimax"),
        ("words", "learner=mlp game=nash", "Equilibrium mlp scale nash"),
        ("counts", "", "Equilibrium linear scale open"),
        ("table", "", "Tree trees table_budget minimax"),
        ("table", "learner=linear", "Equilibrium linear rules open"),
        ("table", "learner.reg=3", "Equilibrium linear rules open"),
        ("table", "tol=0.01", "Equilibrium linear rules open"),
        ("table", "loss@learner.loss=squared_hinge", "Equilibrium linear rules open"),
        ("table", "learner=mlp", "Minibatch mlp table_budget minimax"),
        ("both", "", "Tree trees table_budget minimax"),
        ("both", "learner=linear", "Equilibrium linear rules open"),
    ],
)
def test_auto_follows_the_data_and_what_the_user_has_set(data, settings, expected):
    method = chosen(data, settings)
    name = type(method).__name__.removesuffix("Method")
    game = "open" if method.open_games else method.game
    assert f"{name} {method.learner.kind} {method.threat.kind} {game}" == expected


def test_the_budgets_of_tuning_are_the_attackers_sizes():
    threat = chosen("words", "tuning.budgets=[0,5]").threat
    assert (threat.add, threat.remove) == ([0, 5], [0, 1])


@pytest.mark.parametrize(
    ("data", "settings", "share", "tuned"),
    [
        ("words", "", 0.35, "plain_share"),
        ("words", "+experiment=robust", 0.35, "plain_share"),
        ("words", "learner.reg=1", 0.35, "plain_share"),
        ("words", "plain_share=0.2", 0.2, ""),
        ("words", "plain_share=0", 0, ""),
        ("words", "learner=linear", 0, ""),
        ("words", "learner=linear plain_share=auto", 0.35, "plain_share"),
        ("words", "adversary=edit", 0, ""),
        ("words", "+experiment=nash", 0, ""),
        ("words", "+experiment=robust_mlp", 0, ""),
        ("table", "", 0.75, "plain_share"),
        ("table", "adversary.columns={amount:down}", 0.1, "plain_share"),
        ("table", "threshold=0", 0, ""),
        ("table", "adversary.both_classes=true", 0, ""),
        ("both", "", 0.35, "passage_share plain_share"),
        ("both", "learner=trees", 0, "passage_share"),
    ],
)
def test_only_the_default_filter_has_a_plain_member_unasked(data, settings, share, tuned):
    config = validate(configure("train", settings.split()), Config)
    shares = choose_shares(config, chosen(data, settings), ENCODERS[data])
    assert (shares.plain_share, sorted(shares.grids)) == (share, tuned.split())
