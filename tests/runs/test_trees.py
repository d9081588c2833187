"""Boosted trees: their fit, a run with its report, and scoring."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import result, table, text, write
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import advgame
from advgame import InputError
from advgame.filter.trees.cuts import choose_cuts
from advgame.methods.trees import booster

QUICK = ("tune=false", "baselines=false")


def train(frame, *settings):
    write("t.csv", frame.to_csv(index=False))
    return advgame.train("data.path=t.csv", *settings)


def soft_and_hard(n=600, seed=0):
    """`soft` tells the classes apart best, and can be moved."""
    rng = np.random.default_rng(seed)
    label = np.arange(n) % 2
    values = rng.normal(size=(n, 2)) + np.outer(label, [8, 3])
    return pd.DataFrame(values.round(2), columns=["soft", "hard"]).assign(label=label)


@pytest.mark.parametrize("monotone", [False, True])
def test_the_saved_file_scores_as_training_did(monotone, monkeypatch):
    rng = np.random.default_rng(0)
    frame = table(600).assign(
        amount=lambda t: t.amount.mask(rng.random(600) < np.where(t.label == "fraud", 0.5, 0.1)),
        shop=np.char.mod("m%d", rng.integers(50, size=600)),
    )
    boosters = []
    step = booster.Booster.step
    monkeypatch.setattr(booster.Booster, "step", lambda self: boosters.append(self) or step(self))
    monkeypatch.setattr(booster, "AVERAGED_SHARE", 0)
    settings = ("adversary.columns={amount: down, city: both}", f"learner.monotone={monotone}")
    train(frame, *QUICK, *settings, "max_steps=6", "output_dir=run")
    scores = advgame.load("run").decision_function(frame)
    np.testing.assert_allclose(scores, boosters[0].scores[:600], rtol=0, atol=1e-9)


def test_bins_follow_a_rare_class_and_the_tails():
    rng = np.random.default_rng(0)
    y = np.arange(20_000) < 100
    values = np.where(y, rng.normal(0.5, 0.001, 20_000), rng.normal(size=20_000))
    cuts = choose_cuts(values, 64, y)
    assert (abs(cuts - 0.5) < 0.003).sum() > 15
    assert 0 < (values > cuts[-1]).sum() < 30 > (values < cuts[0]).sum() > 0


def test_a_class_of_one_row_in_two_hundred_is_caught():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(12_000, 2)).round(3), columns=["amount", "risk"])
    frame["label"] = np.arange(12_000) % 200 == 0
    frame.loc[frame.label, "risk"] += 4.5
    outcome = train(frame, *QUICK, "adversary.columns={amount: down}", "max_steps=20")
    assert outcome.record["test"]["recall"] > 0.85


def test_legitimate_rows_that_lack_a_value_are_seldom_flagged():
    frame = table(1500)
    model = train(frame, *QUICK, "max_steps=60", "plain_share=0").model
    with pytest.warns(UserWarning, match="mostly empty"):
        assert model.predict(frame.query("label == 'legit'").assign(amount=None)).mean() < 0.06
    with pytest.warns(UserWarning, match="city"):
        assert model.predict(frame.query("label == 'legit'").assign(city=None)).mean() < 0.06


def test_the_plain_member_catches_what_no_robust_tree_can_and_proves_nothing():
    """The class is a product of two movable columns, which no sum of them can tell."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1500, 2)).round(2), columns=["a", "b"])
    frame["label"] = frame.a * frame.b > 0.3
    outcome = train(
        frame, "baselines=false", "max_steps=4", "learner.additive=false", "plain_share=auto"
    )
    model, positives = outcome.model, frame[frame.label]
    assert outcome.record["settings"]["plain_share"] >= 0.5
    assert model.predict(positives).mean() > 0.8
    only_plain = model.scorer(model.features(positives)) <= model.threshold
    assert only_plain.mean() > 0.5
    assert (model.safe_edits(positives)[only_plain] <= 0).all()


def test_where_both_classes_move_a_little_tuning_finds_additive_trees():
    rng = np.random.default_rng(0)
    y = rng.random(600) < 0.6
    frame = pd.DataFrame((rng.normal(size=(600, 6)) + 0.8 * y[:, None]).round(2)).add_prefix("x")
    rules = ("adversary.columns={'*': {reach: 0.2, blank: false}}", "adversary.change=[all]")
    settings = ("adversary.both_classes=true", "threshold=0", "baselines=false", "max_steps=30")
    outcome = train(frame.assign(label=y), *rules, *settings)
    assert outcome.record["settings"]["additive"]
    assert [member.kind for member in outcome.model.members] == ["trees"]
    with pytest.raises(InputError, match="would attack a plain member"):
        train(frame.assign(label=y), *rules, *settings, "plain_share=0.2")


def test_a_given_threshold_needs_no_folds(monkeypatch):
    steps = []
    step = booster.Booster.step
    monkeypatch.setattr(booster.Booster, "step", lambda self: steps.append(1) or step(self))
    model = train(table(), *QUICK, "threshold=0", "max_steps=3").model
    assert (len(steps), model.threshold) == (2 * 3, 0)  # the saved model, and the tested one


def test_the_report_is_in_the_datas_words_and_shows_rows_that_got_through():
    frame = table(600)
    rules = ("adversary.columns={tries: down}", "adversary.change=[0,1]", "target_fpr=0.1")
    costs = ("data.learner_cost=amount", "data.numeric=amount", "baselines=false", "max_steps=1")
    model = train(frame, *rules, *costs, "plain_share=0", "output_dir=run").model
    assert "The column 'amount' weighs the rows, and is a feature too" in result()["data"]
    report = advgame.evaluate("run", "t.csv", "out")
    is_fraud, flagged = frame.label == "fraud", model.predict(frame)
    clean = report["headline"][0]
    assert clean["precision"] == pytest.approx(is_fraud[flagged].mean())
    assert clean["alerts"] == pytest.approx(1000 * flagged.mean())
    by_amount = frame.amount[flagged & is_fraud].sum() / frame.amount[is_fraud].sum()
    assert clean["weighted_recall"] == pytest.approx(by_amount)
    assert len(report["examples"]) == 5
    assert all(each["attacked"] <= model.threshold for each in report["examples"])
    page = Path("out/report.html").read_text()
    assert page.index("tries") < page.index("200 fraud") + 500 < page.index("Who wins")
    assert "of the fraud ones" in report["verdict"][0]


@pytest.mark.parametrize("seed", range(4))
def test_no_cut_is_a_rows_value(seed):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(3, 2, 3000).round(seed) * (rng.random(3000) < 0.3)
    cuts = choose_cuts(values, 16)
    assert not set(cuts) & set(values)
    assert 12 <= len(cuts) < 16
    assert np.bincount(cuts.searchsorted(values[values > 0])).max() < 200


@pytest.mark.draws
def test_a_default_run_on_a_table(cli, short_baselines):
    write("t.csv", soft_and_hard().to_csv(index=False))
    settings = ("adversary.columns={soft: down}", "adversary.change=[0,1]", "max_steps=15")
    settings += ("baselines=all",)
    code, out, _ = cli("train", "data.path=t.csv", *settings, "output_dir=run", "target_fpr=0.05")
    assert (code, result()["status"], result()["certificate"]["converged"]) == (
        0,
        "finished",
        False,
    )
    assert "plain boosted trees" in out
    models = json.loads(Path("run/report.json").read_text())["models"]
    rivals = ["trees", "frozen_trees", "monotone_trees", "retrained_trees", "clean"]
    assert list(models) == ["advgame", *rivals]
    recalls = {
        name: each["attacks"]["columns"]["matched"]["recall"] for name, each in models.items()
    }
    assert recalls["advgame"][1] > 0.8 > 0.3 > recalls["trees"][1]
    assert recalls["frozen_trees"][0] == recalls["frozen_trees"][1]
    assert "No equilibrium is claimed" in Path("run/report.html").read_text()
    costs = EventAccumulator("run/tensorboard").Reload().Scalars("learner/cost")
    assert len(costs) == 15 and costs[-1].value < costs[0].value
    assert list(advgame.evaluate("run", "t.csv")["models"]) == ["advgame", *rivals]


@pytest.mark.parametrize("additive", [False, True])
def test_a_resumed_run_ends_where_an_unbroken_one_does(additive):
    settings = (*QUICK, f"learner.additive={additive}", "adversary.columns={amount: down}")
    unbroken = train(table(), *settings, "max_steps=5").model
    train(table(), *settings, "max_steps=2", "output_dir=run")
    resumed = advgame.train("resume=true", "output_dir=run", "max_steps=5").model
    assert (
        resumed.decision_function(table()).tolist() == unbroken.decision_function(table()).tolist()
    )
    write("t.csv", table().assign(tries=lambda t: t.tries + (t.index == 7)).to_csv(index=False))
    with pytest.raises(InputError, match="other data"):
        advgame.train("resume=true", "output_dir=run")


def test_the_order_of_the_columns_changes_no_score():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 20)).round(1)).add_prefix("x")
    frame = table().join(noise)
    settings = (*QUICK, "adversary.columns={'x1*': both, city: both}", "max_steps=4")
    models = [train(rows, *settings).model for rows in (frame, frame.iloc[:, ::-1])]
    np.testing.assert_allclose(*(model.decision_function(frame) for model in models))


def test_against_an_unlimited_attacker_tuning_finds_monotone_trees():
    rng = np.random.default_rng(0)
    flags = rng.random((800, 4)) < 0.5
    frame = pd.DataFrame(flags * 1).add_prefix("may_").assign(noise=rng.random(800).round(2))
    frame["label"] = flags[:, 0] & flags[:, 1] | flags[:, 2] & flags[:, 3]  # which no sum can tell
    settings = ("adversary.columns={'may_*': up}", "adversary.change=[0,all]", "baselines=false")
    outcome = train(frame, *settings, "max_steps=12", "plain_share=0")
    assert outcome.record["settings"]["monotone"]
    attack = outcome.record["robustness"]["models"]["advgame"]["attacks"]["columns"]
    assert (attack["rigour"], attack["matched"]["recall"]) == ("exact", [1, 1])


def test_a_category_of_many_levels_is_learnt_and_noise_is_not():
    rng = np.random.default_rng(0)
    shops, devices = rng.integers(300, size=(2, 6000))
    frame = pd.DataFrame({"shop": np.char.mod("m%d", shops), "device": np.char.mod("d%d", devices)})
    frame = frame.assign(
        x=rng.random(6000).round(3), label=(shops % 7 == 0) ^ (rng.random(6000) < 0.03)
    )
    outcome = train(frame, *QUICK, "adversary.columns={x: both}", "max_steps=12")
    assert outcome.record["test"]["recall"] > 0.7
    assert outcome.model.explain({"shop": "m7", "device": "d1", "x": 0.5})[0][0][0] == "shop=m7"


def test_costs_weigh_the_rows():
    frame = (
        soft_and_hard()
        .drop(columns="soft")
        .assign(worth=lambda t: np.where((t.label == 1) & (t.hard < 3), 0, 1))
    )
    scores = [
        train(frame, *QUICK, "adversary.change=[0]", key).model.decision_function({"hard": 2.5})
        for key in ("data.drop=worth", "data.learner_cost=worth")
    ]
    assert scores[1] < scores[0]


def test_text_is_a_linear_part_beside_the_trees():
    rng = np.random.default_rng(0)
    frame = soft_and_hard(300).assign(text=lambda t: [text(spam, rng) for spam in t.label])
    ladder = ("adversary.add=[0,2]", "adversary.remove=[0,1]", "adversary.change=[0,1]")
    model = train(frame, *QUICK, *ladder, "adversary.columns={soft: both}", "output_dir=run").model
    rows = frame[frame.label == 1][:20]
    weights = dict(zip(model.encoder.vocabulary, model.scorer.slopes, strict=False))
    assert weights["casino"] > 0

    def edited(words, add, remove):
        kept = sorted(set(words.replace("é", "e").split()), key=lambda word: weights.get(word, 0))
        innocent = [word for word in sorted(weights, key=weights.get) if word not in kept]
        return " ".join(kept[: len(kept) - remove] + [w for w in innocent[:add] if weights[w] < 0])

    rewritten = rows.assign(text=[edited(words, 2, 1) for words in rows.text])
    values = [*np.arange(-4, 9, 0.02), None]
    lowest = [
        model.scorer(model.features([row | {"soft": v} for v in values])).min()
        for row in rewritten[:4].to_dict("records")
    ]
    attacked = model.scorer(advgame.attack(model, rows[:4], "edits_and_columns", 2))
    np.testing.assert_allclose(attacked, lowest)
    safe = model.safe_edits(rows[:4])
    assert ((safe < 4) | (attacked > model.threshold)).all()
    report = advgame.evaluate("run", "t.csv")
    assert report["attacks"]["edits_and_columns"]["rigour"] in ("exact", "a proven bound")


def test_columns_are_changed_also_where_no_word_is():
    rng = np.random.default_rng(0)
    frame = soft_and_hard(200).assign(
        text=lambda t: [text(rng.random() < 0.5, rng) for _ in t.label]
    )
    train(frame, *QUICK, "adversary.add=[0]", "adversary.change=[0,1,2]", "output_dir=run")
    attacks = advgame.evaluate("run", "t.csv")["models"]["advgame"]["attacks"]
    recalls = attacks["edits_and_columns"]["saved"]["recall"]
    assert recalls == attacks["columns"]["saved"]["recall"]
    assert recalls[2] < recalls[0]


def test_scoring_explains_and_guarantees_without_torch_or_scikit_learn():
    model = train(table(), *QUICK, "target_fpr=0.1", "output_dir=run").model
    script = (
        "import sys; from advgame.cli.main import main;"
        "main(['predict', 'run', 't.csv', '--explain', '--guarantee']);"
        "assert not {'torch', 'sklearn'} & set(sys.modules)"
    )
    process = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    output = pd.read_csv(write("out.csv", process.stdout))
    assert list(output) == ["id", "score", "label", "safe_edits", "explanation"]
    assert output.safe_edits.tolist() == model.safe_edits(table()).tolist()
    explained = [sum(part for _, part in parts) for parts in model.explain(table(), count=9)]
    assert "city=(unseen)" in dict(model.explain(table()[:1].assign(city="Rome"), count=9)[0])
    assert np.ptp(output.score - explained) < 1e-9


@pytest.mark.parametrize(
    ("setting", "kind"),
    [
        ("adversary=budget", "trees"),
        ("learner.depth=2", "trees"),
        *[
            (setting, "linear")
            for setting in ("learner.reg=1", "learner.lower=0", "adversary.reg=1", "game=nash")
        ],
        ("adversary=columns", "linear"),
        ("loss@learner.loss=squared_hinge", "linear"),
    ],
)
def test_auto_follows_what_the_user_has_set(setting, kind):
    assert (
        train(
            table(), *QUICK, "max_steps=50" if kind == "linear" else "max_steps=1", setting
        ).model.scorer.kind
        == kind
    )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (["learner=trees", "adversary.reg=1"], "priced adversary"),
        (["learner=trees", "game=nash"], "game is for"),
        (["learner=linear", "adversary.both_classes=true"], "needs learner=trees"),
        (["adversary.change=[0,some]"], "adversary.change must"),
        (["adversary.add=[0,5]"], "no text"),
        (["learner.bins=999"], "learner.bins"),
        (["learner=trees", "learner.lower=0"], "learner.lower"),
        (["learner=linear", "adversary=budget", "adversary.prices={tries: 2}"], "with prices"),
        (["data.gaps=-1", "adversary.columns={tries: {blank: false}}"], "can make a value missing"),
        (["learner=trees", "trainer.devices=2"], "one process"),
    ],
)
def test_a_setting_that_does_not_fit_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        train(table(), *settings)
