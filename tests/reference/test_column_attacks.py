"""The attack on a table and `safe_edits`, against brute force through a saved file's scoring."""

import itertools
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from samples import write

import advgame
from advgame.attacks.attack import MAX_BUDGET
from advgame.attacks.columns import ChangeColumns
from advgame.data.encoder import Encoder
from advgame.data.move import Move
from advgame.data.number import NumberColumn
from advgame.data.views import FeatureViews
from advgame.filter.members.trees import TreeScorer
from advgame.filter.trees.forest import Forest
from advgame.filter.trees.grid import Grid
from advgame.methods.threats.registry import threat_of

NUMBERS = ("a", "b", "c")
LEVELS = ["x", "y", "z"]
HUGE = 1e12


def random_table(rng, n=400):
    frame = pd.DataFrame(rng.integers(0, 5, (n, 3)).astype(float), columns=NUMBERS)
    frame["kind"] = rng.choice(LEVELS, n)
    effects = rng.normal(size=(4, 5))
    score = sum(effects[k, frame[name].astype(int)] for k, name in enumerate(NUMBERS))
    score += (frame.kind == "x") * (frame.a - 2) + (frame.b > 2) * (frame.c - 2) + frame.a - frame.b
    frame["label"] = (score + rng.normal(size=n) > score.median()).astype(int)
    for name in rng.choice(NUMBERS, 2):
        frame[name] = frame[name].mask(rng.random(n) < 0.15)
    frame["shop"] = rng.normal(size=n).round(1)  # frozen, and it keeps the rows distinct
    return frame


def random_rules(rng):
    rules = {
        name: {
            "direction": str(rng.choice(["up", "down", "both"])),
            "reach": [None, 1, 1.5, 2][rng.integers(4)],
            "range": [None, [1, 3], [0, None]][rng.integers(3)],
            "blank": bool(rng.random() < 0.7),
        }
        for name in NUMBERS
        if rng.random() < 0.8
    }
    return rules | ({"kind": "both"} if rng.random() < 0.6 or not rules else {})


def choices(value, rule):
    """Every value that a rule allows, on a grid that is finer than the data. Its own is first."""
    if rule == "both":
        return [value, *LEVELS, "never seen", None]
    grid = [-HUGE, *np.arange(-1, 6, 0.5), HUGE]
    if np.isnan(value):
        return [value, *grid] if rule["blank"] else [value]
    reach = rule["reach"] or np.inf
    low = value if rule["direction"] == "up" else value - reach
    high = value if rule["direction"] == "down" else value + reach
    return [value, *(v for v in grid if low <= v <= high), *[np.nan] * rule["blank"]]


def lowest_scores(model, row, rules, sign=1):
    """Return the least score with up to 0, 1, ... columns changed."""
    options = [choices(row[name], rule) for name, rule in rules.items()]
    tried = pd.DataFrame(itertools.product(*options), columns=list(rules))
    tried = tried.assign(**{name: value for name, value in row.items() if name not in rules})
    n_changed = (np.array(list(np.ndindex(*map(len, options)))) > 0).sum(axis=1)
    scores = sign * model.decision_function(tried)
    return sign * np.array([scores[n_changed <= k].min() for k in range(len(rules) + 1)])


def saved_model(frame, rules, *settings):
    write("t.csv", frame.to_csv(index=False))
    attacker = f"adversary.columns={json.dumps(rules)}"
    fixed = ("data.path=t.csv", "data.test_path=t.csv", "tune=false", "baselines=false")
    advgame.train(*fixed, "target_fpr=0.2", "output_dir=run", attacker, *settings)
    return advgame.load("run/model.safetensors")


CASES = [
    *[("learner=trees", seed) for seed in range(8)],
    *[("learner=linear", seed) for seed in range(8, 12)],
    *[("learner.additive=true", seed) for seed in (12, 13)],
    *[("learner.monotone=true", seed) for seed in range(14, 18)],
]


@pytest.mark.parametrize(("learner", "seed"), CASES)
def test_the_attack_and_safe_edits_equal_brute_force(learner, seed):
    rng = np.random.default_rng(seed)
    frame, rules = random_table(rng), random_rules(rng)
    model = saved_model(frame, rules, learner, *["max_steps=3"] * ("additive" in learner))
    rows = frame[frame.label == 1][:12]
    lowest = np.array([lowest_scores(model, row, rules) for row in rows.to_dict("records")])
    assert (lowest[:, -1] < lowest[:, 0]).any() or "monotone" in learner

    # A linear model starts from the clipped value, and a monotone one is granted its gaps' filling.
    is_exact = np.ones(len(rows), bool)
    for name, rule in rules.items():
        if learner == "learner=linear" and name in NUMBERS and rule["range"] == [1, 3]:
            is_exact &= ~((rows[name] < 1) | (rows[name] > 3)).to_numpy()
    if "monotone" in learner:
        is_exact &= rows.notna().all(axis=1).to_numpy()
    attack = threat_of(model).attacks(model.encoder).assumed
    for k in range(len(rules) + 1):
        reported = model.scorer.scores_under(model.features(rows), attack, k)
        assert (reported <= lowest[:, k] + 1e-9).all()
        np.testing.assert_allclose(reported[is_exact], lowest[is_exact, k], atol=1e-9)
        attacked = model.scorer(advgame.attack(model, rows, "columns", k))
        np.testing.assert_allclose(attacked[is_exact], lowest[is_exact, k], atol=1e-9)

    is_flagged = lowest > model.threshold
    expected = np.where(is_flagged.all(axis=1), 100, is_flagged.sum(axis=1) - 1)
    safe = model.safe_edits(rows)
    assert (safe <= expected).all()
    assert safe[is_exact].tolist() == expected[is_exact].tolist()


@pytest.mark.parametrize("seed", range(2))
def test_legitimate_rows_adapt_if_the_user_says_so(seed):
    rng = np.random.default_rng(seed)
    frame, rules = random_table(rng), random_rules(rng)
    model = saved_model(
        frame, rules, "adversary.both_classes=true", "adversary.change=[0,1,all]", "threshold=0"
    )
    assert model.threshold == 0
    rows = frame[:24]
    worst = [
        lowest_scores(model, row, rules, 2 * row["label"] - 1) for row in rows.to_dict("records")
    ]
    is_wrong = (np.array(worst) > model.threshold) != rows[["label"]].to_numpy()
    report = advgame.evaluate("run", write("few.csv", rows.to_csv(index=False)))
    assert report["attacks"]["columns"]["budgets"] == [0, 1, "all"]
    error = report["models"]["advgame"]["attacks"]["columns"]["saved"]["error"]
    np.testing.assert_allclose(error, is_wrong.mean(axis=0)[[0, 1, -1]])


def test_trees_that_break_their_constraint_prove_nothing():
    rng = np.random.default_rng(0)
    frame = random_table(rng)
    model = saved_model(frame, {"kind": "both"})
    rules = {name: {"direction": "both", "reach": None, "blank": True} for name in ("a", "b")}
    wider = threat_of(model).from_config({"columns": rules})  # which the paths were not grown for
    model.scorer.encoder = wider.with_column_rules(model.encoder)
    attack = ChangeColumns(model.encoder, model.encoder.moves)
    rows = frame[frame.label == 1][:12]
    x = model.features(rows)
    assert [model.scorer.bound_kind(x, attack, k) for k in (1, 2)] == ["exact", "a heuristic"]
    assert set(model.safe_edits(rows)) == {-1, 0} - ({-1} if model.predict(rows).all() else set())

    lowest = np.array([lowest_scores(model, row, rules) for row in rows.to_dict("records")])
    np.testing.assert_allclose(model.scorer.scores_under(x, attack, 1), lowest[:, 1], atol=1e-9)
    searched = model.scorer.scores_under(x, attack, MAX_BUDGET)
    assert (lowest[:, 2] - 1e-9 <= searched).all() and searched.sum() < lowest[:, 1].sum()


def test_prices_give_a_bound():
    frame = random_table(np.random.default_rng(3))
    rules = {name: {"direction": "both", "reach": None, "blank": True} for name in ("a", "b")}
    model = saved_model(frame, rules, "adversary.prices={a: 2}")
    attack = threat_of(model).attacks(model.encoder).assumed
    rows = frame[frame.label == 1][:12]
    only_b = [lowest_scores(model, row, {"b": rules["b"]})[1] for row in rows.to_dict("records")]
    x = model.features(rows)
    assert model.scorer.bound_kind(x, attack, 1) == "a proven bound"
    assert (model.scorer.scores_under(x, attack, 1) <= np.array(only_b) + 1e-9).all()
    assert (model.scorer(model.scorer.attacked(x, attack, 1)) >= np.array(only_b) - 1e-9).all()


@pytest.mark.parametrize("learner", ["trees", "linear"])
@pytest.mark.parametrize("rule", ["up", {"direction": "up", "range": [0, None]}])
def test_neither_a_huge_value_nor_a_gap_passes(learner, rule):
    rng = np.random.default_rng(0)
    label = np.arange(400) % 2
    frame = pd.DataFrame({"calls": 10 + 8 * label + rng.integers(-1, 2, 400), "label": label})
    frame["size"] = (100 - 8 * label + 10 * rng.normal(size=400)).round()
    model = saved_model(
        frame, {"size": rule, "calls": "up"}, f"learner={learner}", "target_fpr=0.01"
    )
    assert advgame.evaluate("run", "t.csv")["lowest_recall"] == 1
    rows = [{"calls": calls, "size": size} for calls in (18, None) for size in (2000, 1e99, None)]
    assert model.predict(rows).all()


def test_a_large_category_is_not_stored_for_every_row_of_a_linear_game():
    rng = np.random.default_rng(0)
    frame = random_table(rng, 2400).assign(kind=np.char.mod("m%d", rng.integers(150, size=2400)))
    write("t.csv", frame.to_csv(index=False))
    outcome = advgame.train("data.path=t.csv", "learner=linear", "tune=false", "baselines=false")
    assert outcome.result.status == "converged"
    assert outcome.folder.joinpath("last.ckpt").stat().st_size < 1200 * 150 * 8 / 2


@pytest.mark.parametrize("seed", range(20, 24))
def test_safe_edits_hold_beside_a_plain_member_also_one_reach_from_a_cut(seed):
    rng = np.random.default_rng(seed)
    frame, rules = random_table(rng), random_rules(rng)
    model = saved_model(frame, rules, "plain_share=0.4")
    robust = replace(model, members=model.members[:1])
    assert [member.kind for member in model.members] == ["trees", "plain trees"]
    rows = frame[frame.label == 1][:16].copy()
    for name in set(NUMBERS) & rules.keys():  # the cuts lie halfway between whole numbers
        reach = rules[name]["reach"] or 0
        rows.loc[rows.index[::2], name] = rng.choice([1.5 + reach, 2.5 - reach], 8)
    safe = model.safe_edits(rows)
    for row, count in zip(rows.to_dict("records"), safe, strict=True):
        withstands = lowest_scores(robust, row, rules) > model.threshold
        expected = 100 if withstands.all() else withstands.sum() - 1
        assert count == max(expected, 0 if model.predict(row)[0] else -1)
        assert (lowest_scores(model, row, rules)[: count + 1] > model.threshold).all()


def test_many_rows_get_the_very_scores_that_each_gets_alone(monkeypatch):
    frame = random_table(np.random.default_rng(0))
    model = saved_model(frame, {"a": {"direction": "down", "reach": None}}, "plain_share=0.4")
    alone = [model.decision_function(row)[0] for row in frame.to_dict("records")]
    monkeypatch.setattr("advgame.filter.trees.forest.MIN_COMPILED_ROWS", 2)
    assert model.decision_function(frame).tolist() == alone
    assert len(set(alone)) > 20


def test_a_gap_in_a_harmless_column_does_not_overstate_safe_edits():
    """The tree gives 0 unless b is high. Then it gives 2 for a low a, and 4 for a gap."""
    forest = Forest(
        roots=np.array([0]),
        column=np.array([1, 0, 0, 0, 0]),
        table=np.zeros(5, int),
        threshold=np.array([0, 255, 0, 255, 255]),
        children=np.array([[1, 2], [1, 1], [3, 4], [3, 3], [4, 4]]),
        value=np.array([0.0, 0, 0, 2, 4]),
        ranks=np.arange(3),
    )
    grid = Grid(np.full((2, 1), 0.5), np.arange(3), np.array([3, 3]))
    numbers = [NumberColumn.fit(name, np.arange(2.0), np.arange(2.0)) for name in "ab"]
    encoder = Encoder([], np.ones(0), numbers, {}, {"a": Move(down=0), "b": Move()}, False)
    scorer = TreeScorer.of(encoder, grid, forest, np.zeros(0))
    x = np.array([[np.nan, 1], [np.nan, 0]])
    assert scorer(x).tolist() == [4, 0]
    assert scorer.safe_edits(FeatureViews.one_each(x), threshold=1).tolist() == [0, 0]
