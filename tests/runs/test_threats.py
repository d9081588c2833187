"""Training, tuning, the report and its gate all face the attacker that the user declared."""

import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import mail_folders, result, table, text, write
from sklearn.datasets import dump_svmlight_file

import advgame


def two_columns(seed, n=400):
    """`frozen` tells much, and `soft` a little."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    columns = {"frozen": rng.normal(3 * y), "soft": rng.normal(y), "label": y}
    return pd.DataFrame(columns).round(3)


def train_on(frame, *overrides):
    write("rows.csv", frame.to_csv(index=False))
    return advgame.train("data.path=rows.csv", "output_dir=run", *overrides).model


BOX = ("adversary=box", "adversary.lower=[0,-0.5]")


def test_the_gate_attacks_only_what_a_box_may_move(cli):
    model = train_on(two_columns(0), *BOX, "tune=false")
    fresh = two_columns(1)
    write("fresh.csv", fresh.to_csv(index=False))
    positives = fresh[fresh.label == 1]
    true_recall = model.predict(positives.assign(soft=positives.soft - 0.5)).mean()
    assert advgame.evaluate("run", "fresh.csv")["lowest_recall"] == true_recall
    gate = ("evaluate", "run", "fresh.csv", "--min-recall")
    assert (cli(*gate, true_recall - 0.01)[0], cli(*gate, true_recall + 0.01)[0]) == (0, 1)


def test_tuning_attacks_only_what_a_box_may_move(short_tuning):
    train_on(two_columns(0), *BOX, "learner.reg=3", "game=nash", "target_fpr=0.05")
    assert json.loads(Path("run/tuning.json").read_text())["game"]["score"] > 0.8


def sphere(dimensions):
    """Points on the unit sphere in one or two dimensions."""
    angles = np.linspace(0, 2 * np.pi, 20001)
    return [[-1], [1]] if dimensions == 1 else np.column_stack([np.cos(angles), np.sin(angles)])


@pytest.mark.parametrize("adversary", ["box", "scale", "ball"])
@pytest.mark.parametrize("budget", [1, 2])
def test_the_attack_is_the_best_that_the_training_adversary_could_do(adversary, budget):
    rng = np.random.default_rng(0)
    frame = two_columns(0, 60).assign(third=lambda t: rng.normal(5 - t.label).round(3))
    limits = {"box": ["adversary.lower=-0.3", "adversary.upper=[1,0,0.2]"]}.get(adversary, [])
    model = train_on(frame, f"adversary={adversary}", *limits, "tune=false", "max_steps=200")
    rows = frame.drop(columns="label")[:8]
    scales = rows.columns.map(frame.std(ddof=0)).to_numpy()
    weights = model.scorer.slopes / scales
    for row, attacked in zip(
        rows.to_numpy(), advgame.attack(model, rows, "columns", budget), strict=True
    ):
        drops = []
        for columns in map(list, itertools.combinations(range(3), budget)):
            ends = {
                "box": [(-0.3, [1, 0, 0.2][j]) for j in columns],
                "scale": [(-row[j] / 2, row[j] / 2) for j in columns],
            }
            if adversary == "ball":
                changes = sphere(budget) * scales[columns]
            else:
                changes = np.array(list(itertools.product(*ends[adversary])))
            drops.append((changes @ weights[columns]).min())
        expected = model.decision_function([row])[0] + min(drops)
        assert model.scorer(attacked) == pytest.approx(expected, abs=1e-6)


def test_sparse_values_are_attacked_by_rescaling_them():
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    x = (rng.random((80, 6)) < 0.5) * rng.uniform(1, 2 + 3 * y[:, None], (80, 6))
    dump_svmlight_file(x, y, "rows.svm")
    model = advgame.train("data.path=rows.svm", "tune=false", "output_dir=run").model
    assert advgame.evaluate("run", "rows.svm")["attack"] == "features"
    moved = advgame.attack(model, x, "features", 6).toarray()
    factors = 1 - np.sign(model.scorer.slopes) / 2
    np.testing.assert_allclose(moved, model.features(x).toarray() * factors)


def text_and_columns(n=200):
    rng = np.random.default_rng(0)
    return two_columns(0, n).assign(text=lambda t: [text(spam, rng) for spam in t.label])


@pytest.mark.parametrize("rules", [[], ["adversary=insert", "adversary.columns={frozen: down}"]])
def test_beside_text_the_columns_are_attacked_too(rules, monkeypatch):
    monkeypatch.setattr("advgame.methods.trees.stages.STAGES", 40)  # for a margin to lose
    model = train_on(text_and_columns(), "tune=false", *rules)
    report = advgame.evaluate("run", "rows.csv")
    recalls = {
        name: attack["saved"]["recall"][-1]
        for name, attack in report["models"]["advgame"]["attacks"].items()
    }
    assert report["lowest_recall"] < recalls["add"] - 0.1
    assert report["lowest_recall"] <= recalls["columns"]
    assert all(
        part in " ".join(model.training["assumed"])
        for part in ("may add", "column" if not rules else "frozen")
    )


def test_columns_that_the_declared_attacker_leaves_alone_are_in_the_verdict():
    train_on(text_and_columns(), "tune=false", "adversary=insert")
    verdict = advgame.evaluate("run", "rows.csv")["verdict"][0]
    assert "With 1 column changed, which it was not trained for" in verdict


def test_a_column_of_codes_does_not_hide_the_attack_on_the_others():
    codes = [f"INV-{7919 * k % 100_003}" for k in range(400)]
    model = train_on(two_columns(0).assign(reference=codes), "tune=false")
    assert model.feature_names == ["frozen", "soft"]
    recalls = advgame.evaluate("run", "rows.csv")["models"]["advgame"]["attacks"]["columns"]
    assert recalls["saved"]["recall"][2] < recalls["saved"]["recall"][0] - 0.2


@pytest.mark.parametrize("adversary", ["edit", "insert", "auto"])
def test_a_protected_column_is_frozen_in_training_and_in_the_attack(adversary):
    frame = table().assign(known=lambda t: ((t.index % 3 > 0) ^ (t.index % 7 == 0)).astype(int))
    frame["abroad"] = 1 - frame.abroad  # so that raising it would help
    write("rows.csv", frame.to_csv(index=False))
    settings = (
        f"adversary={adversary}",
        "adversary.protected=[Abroad]",
        "tune=false",
        "learner=linear",
    )
    outcome = advgame.train("data.path=rows.csv", *settings)
    model, positives = outcome.model, frame[frame.label == "fraud"]
    abroad, known = (model.feature_names.index(name) for name in ("abroad", "known"))
    clean = model.features(positives)
    for moved in (
        outcome.result.strategy.rows.export(),
        advgame.attack(model, positives, "columns", 9),
    ):
        np.testing.assert_array_equal(moved[:, abroad], clean[:, abroad])
        assert (moved[:, known] > clean[:, known]).any()


def test_a_protected_column_that_does_not_exist_is_named(cli):
    write("rows.csv", table().to_csv(index=False))
    code, _, err = cli("train", "data.path=rows.csv", "adversary.protected=[abrod]", "tune=false")
    assert code == 3
    assert "no column is called 'abrod'" in err


def test_tuning_tries_a_whole_grid_however_flat_it_begins(short_baselines):
    """Only a very cheap adversary makes the filter give up the telling category."""
    rng, n = np.random.default_rng(0), 1000
    y = np.arange(n) % 10 == 0
    story = np.where(y | (rng.random(n) < 0.5), "A", "B")
    frame = pd.DataFrame({"history": rng.normal(2.5 * y).round(2), "story": story, "label": 1 * y})
    train_on(frame, "adversary.columns={story: both}", "learner.reg=3", "game=nash")
    trials = json.loads(Path("run/tuning.json").read_text())["game"]["trials"]
    assert {0.01, 100} < {trial["adversary_reg"] for trial in trials}
    assert result()["settings"]["adversary_reg"] <= 0.1


def test_the_floor_and_the_ceiling_of_format_1_hold_unless_the_attacker_is_priced():
    arguments = (f"data.path={mail_folders()}", "adversary=edit", "tune=false", "learner.reg=0.1")
    old = ("learner.floor=auto", "learner.ceiling=auto")
    bounded = advgame.train(*arguments, *old).model.scorer.slopes
    assert (bounded.min(), bounded.max()) == (-0.03, 0.1)
    for switches in ([], [*old, "adversary.reg=3"]):
        free = advgame.train(*arguments, *switches).model.scorer.slopes
        assert free.min() < -0.1
        assert free.max() > 0.2
