"""Runs against an attacker with actions."""

import json
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
import yaml
from samples import write

import advgame
from advgame import InputError
from advgame.attacks.actions import TakeActions
from advgame.data.views import FeatureViews

SPLIT = {
    "choose": {"parts": [2, 8]},
    "price": "parts / 2",
    "set": {"amount": "amount / parts", "tries": "tries + parts - 1"},
}
QUICK = ("tune=false", "max_steps=20", "threshold=0")


def payments(n_rows=600):
    rng = np.random.default_rng(0)
    y = rng.random(n_rows) < 0.3
    rows = pd.DataFrame(
        {
            "amount": rng.gamma(8, 10 + 30 * y).round(2),
            "tries": rng.poisson(2, n_rows),
            "age": rng.normal(40 - 8 * y, 10).round(),
            "member": rng.choice(["yes", "no", "lapsed"], n_rows),
        }
    )
    return rows.assign(spent=rows.amount * rows.tries, is_fraud=y)


def fit(actions, *settings, rows=None, **keys):
    adversary = {"actions": actions, "change": [0, 1, 4]} | keys
    rows = payments() if rows is None else rows
    return advgame.fit(rows, "is_fraud", *QUICK, *settings, adversary=adversary)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("actions")
    payments().to_csv(folder / "rows.csv", index=False)
    description = {"actions": {"split": SPLIT}, "derived": {"spent": "amount * tries"}}
    (folder / "my actions.yaml").write_text(yaml.safe_dump(description))
    advgame.train(
        f"data.path={folder}/rows.csv",
        f"adversary.actions={folder}/my actions.yaml",
        "adversary.change=[0,1,4]",
        "adversary.columns={age: {direction: up, reach: 3}}",
        "max_steps=30",
        "plain_share=0",
        "baselines=all",
        f"output_dir={folder}/run",
    )
    return folder / "run"


def test_the_report_names_actions_and_tries_values_between(run):
    report = json.loads((run / "report.json").read_text())
    attacks = {name: model["attacks"]["actions"] for name, model in report["models"].items()}
    ours = attacks["advgame"]
    assert ours["rigour"] == attacks["frozen_trees"]["rigour"] == "exact"
    assert attacks["trees"]["rigour"] == attacks["clean"]["rigour"] == "a heuristic"
    for baseline in ("trees", "clean"):
        recalls = attacks[baseline]["matched"]["recall"]
        assert recalls[-1] < min(recalls[0] - 0.3, ours["matched"]["recall"][-1])
    assert report["between"][-1] < ours["saved"]["recall"][-1]
    assert any("split(parts=2)" in example["changes"] for example in report["examples"])
    assert "between the listed ones" in (run / "report.html").read_text()


def test_a_baseline_claims_nothing_that_leaves_the_actions_out(run):
    for name in ("clean", "trees"):
        [file] = run.rglob(f"{name}.safetensors")
        assert advgame.load(file).safe_edits(payments()).max() == 0


def test_a_run_is_not_resumed_with_other_actions(run):
    (run.parent / "my actions.yaml").write_text(yaml.safe_dump({"actions": {"split": SPLIT}}))
    with pytest.raises(InputError, match="have changed"):
        advgame.train("resume=true", f"output_dir={run}")


def test_attack_names_the_actions_and_moves_no_other_column():
    model = fit({"actions": {"split": SPLIT}})
    rows = payments().query("is_fraud")
    attacked, changes = advgame.attack(model, rows, "actions", 4, explain=True)
    parts = [int(each[0].removeprefix("split(parts=")[0]) if each else 1 for each in changes]
    expected = rows.assign(amount=rows.amount / parts, tries=rows.tries + parts - 1)
    np.testing.assert_array_equal(attacked, model.features(expected))
    assert max(parts) > 1


def test_words_and_actions_share_the_budget_of_safe_edits():
    rows = payments()
    rows["note"] = np.where(rows.is_fraud, "urgent gift card now", "rent for this month")
    rows.loc[::3, "note"] = "thanks for all of it"
    model = fit({"actions": {"split": SPLIT}}, "data.text=note", rows=rows)
    fraud = rows[rows.is_fraud]
    safe = model.members[0].safe_edits(FeatureViews.one_each(model.features(fraud)), 0)
    scorer, x = model.scorer, model.features(fraud)
    n_words = len(model.encoder.vocabulary)
    flips = np.where(x[:, :n_words].toarray(), 1, -1) * scorer.slopes[:n_words]
    by_words = np.pad(-np.sort(-flips.clip(min=0)), ((0, 0), (1, 0))).cumsum(axis=1)
    cheapest = np.full(len(fraud), np.inf)
    for parts, price in ((1, 0), (2, 1), (8, 4)):
        acted = fraud.assign(amount=fraud.amount / parts, tries=fraud.tries + parts - 1)
        passes = scorer(model.features(acted))[:, None] - by_words <= 0
        prices = np.where(passes, price + np.arange(n_words + 1), np.inf)
        cheapest = np.minimum(cheapest, prices.min(axis=1))
    assert safe.tolist() == (cheapest - 1).clip(0, 100).tolist()
    assert len(set(safe)) > 2


def test_legitimate_rows_take_actions_too():
    rows = payments()
    inflate = {"choose": {"k": [0.5, 2]}, "set": {"amount": "amount * k"}}
    model = fit({"actions": {"inflate": inflate}}, both_classes=True)
    report = advgame.evaluate(model, rows, labels="is_fraud")
    good = rows[~rows.is_fraud]
    flags = [model.predict(good.assign(amount=good.amount * k)) for k in (0.5, 1, 2)]
    fprs = report["models"]["advgame"]["attacks"]["actions"]["saved"]["fpr"]
    assert fprs[0] < fprs[1] == np.any(flags, axis=0).mean()


def test_a_computed_value_shares_its_bin_with_the_one_that_is_typed():
    rows = pd.DataFrame({"acid": [0.3, 0.4] * 50, "is_fraud": [False, True] * 50})
    model = fit({"actions": {"dilute": {"set": {"acid": "acid - 0.1"}}}}, rows=rows, change=[0])
    computed, typed, above = model.decision_function(
        pd.DataFrame({"acid": [0.55 - 0.2, 0.35, 0.4]})
    )
    assert 0.55 - 0.2 > 0.35
    assert computed == typed < above


def test_rows_that_contradict_the_description_are_reported(caplog):
    rows = payments()
    rows.loc[17, "spent"] = -5.0
    actions = {
        "split": SPLIT,
        "join": {"set": {"member": "'gold'"}},
        "grow": {"when": "age > 200", "set": {"age": 0}},
    }
    fit({"actions": actions, "derived": {"spent": "amount * tries"}}, rows=rows)
    assert "1 of 600 rows contradict the derived column 'spent'" in caplog.text
    assert "17 it is -5.0" in caplog.text
    assert "'gold', which 'member' never has" in caplog.text
    assert "able to take the action 'grow'" in caplog.text


@pytest.mark.parametrize(
    ("action", "keys", "settings", "cause"),
    [
        ({}, {"columns": {"amount": "down"}}, (), "'amount' has a rule"),
        ({"when": "age > 18"}, {"columns": {"age": "up"}}, (), "'age' has a rule"),
        ({}, {"protected": ["tr*"]}, (), "'tries' is protected"),
        ({"price": 20}, {}, (), "cheapest action costs 20, and the largest budget is 4"),
        ({"price": "30 - age"}, {}, (), "negative price"),
        ({"when": "member == 'true'"}, {}, (), "write 'true' as 'yes'"),
        ({}, {}, ("learner=linear",), "needs a table, and trees"),
        ({}, {}, ("learner.monotone=true",), "not for actions"),
    ],
)
def test_actions_that_do_not_fit_the_run_are_refused(action, keys, settings, cause):
    with pytest.raises(InputError, match=cause):
        fit({"actions": {"split": SPLIT | action}}, *settings, **keys)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "there is no file"),
        ("", "is empty"),
        ("actions: {a: [", "cannot be read"),
        ("- split", "needs names"),
        ("actions:\n  a: {set: {age: 1}}\n  a: {set: {age: 2}}", "duplicate key"),
        ("actions:\n  a:\n    set:\n      age: ${oc.env:HOME}", "oc.env:HOME"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, text, cause):
    if text is not None:
        (tmp_path / "actions.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        fit(tmp_path / "actions.yaml")


@pytest.mark.parametrize(
    ("values", "action", "is_caught"),
    [
        (["01234", "90210"], {"when": "c == '01234'", "set": {"c": "'90210'"}}, lambda c: c < 5000),
        (["5411", "5812"], {"set": {"c": "'4900'"}}, lambda c: c > 5000),
        (["Yes", "Yes"], {"set": {"c": 0}}, lambda c: c != "No"),
        (["Rome", "Oslo"], {"set": {"c": "'New York'"}}, lambda c: c != "New York"),
    ],
)
def test_a_users_model_gets_a_changed_value_as_its_column_has_them(
    tmp_path, values, action, is_caught
):
    rows = payments(100).assign(c=lambda t: np.where(t.is_fraud, *values))
    rows.to_csv(tmp_path / "rows.csv", index=False)
    data = advgame.DataOptions(tmp_path / "rows.csv", categorical=None if "Yes" in values else "c")
    adversary = {"actions": {"actions": {"act": action}}, "change": [1]}
    report = advgame.evaluate(
        lambda x: 1.0 * is_caught(x.c), data, adversary=adversary, threshold=0.5
    )
    assert report["models"]["advgame"]["attacks"]["actions"]["saved"]["recall"] == [1, 0]


@pytest.mark.parametrize("result", ["-1", "age - age - 1"])
def test_an_action_that_leads_to_a_number_of_data_gaps_leaves_a_missing_value(result):
    rows = payments()[["age", "is_fraud"]]
    rows.loc[~rows.is_fraud & (rows.index % 2 == 0), "age"] = -1
    rows.loc[rows.is_fraud, "age"] -= 10
    model = fit({"actions": {"hide": {"set": {"age": result}}}}, "data.gaps=[-1]", rows=rows)
    advgame.save(model, "m.safetensors")
    model = advgame.load("m.safetensors")
    flagged = rows[model.predict(rows) & (rows.age > 0)]
    is_safe = model.safe_edits(flagged) > 0
    assert len(flagged) > 50
    assert (is_safe == model.predict(flagged.assign(age=-1.0))).all()
    _, changes = advgame.attack(model, flagged, "actions", 1, explain=True)
    assert "hide" in {each[0] for each in changes if each}


@pytest.mark.parametrize(
    ("weight", "budget", "expected"), [(1, 1, [50, 30]), (0.001, 1, [100, 33]), (1, 2, [50, 33])]
)
def test_a_linear_model_meets_actions_and_rules_on_one_budget(weight, budget, expected):
    rows = payments()[["amount", "age", "is_fraud"]]
    actions = {"actions": {"halve": {"set": {"amount": "amount / 2"}}}}
    rules = {"age": {"direction": "up", "reach": 3, "blank": False}}
    encoder = replace(fit(actions, rows=rows, columns=rules).encoder, is_scaled=True)
    x = encoder.with_columns(
        np.zeros((1, 2)), {"amount": np.array([100.0]), "age": np.array([30.0])}
    )
    changes = TakeActions(encoder, encoder.moves).best_changes(x, np.array([weight, -1.0]), budget)
    after = encoder.columns_of(x + changes.toarray(), ["amount", "age"])
    assert np.concatenate(list(after.values())) == pytest.approx(expected)


def test_the_attack_changes_the_best_of_many_ruled_columns():
    rng = np.random.default_rng(0)
    y = np.arange(600) % 2 == 1
    chances = np.where(y[:, None], [0.6, 0.9, 0.5, 0.75, 0.8], 0.25)
    rows = pd.DataFrame(1 * (rng.random((600, 5)) < chances), columns=list("abcde"))
    rules = {name: {"blank": False} for name in "abcd"}
    actions = {"actions": {"clear": {"set": {"e": 0}}}}
    model = fit(actions, rows=rows.assign(is_fraud=y), columns=rules)
    every = pd.DataFrame(product((0, 1), repeat=5), columns=rows.columns)
    scores = model.decision_function(every)
    for budget in (1, 2, 3):
        [attacked] = model.scorer(advgame.attack(model, every[-1:], "actions", budget))
        assert attacked == pytest.approx(scores[every.sum(axis=1) >= 5 - budget].min())


def test_a_search_spends_an_odd_budget_on_both_rules_and_actions():
    rows = payments()[["amount", "age", "is_fraud"]]
    actions = {"actions": {"pay": {"price": 2, "set": {"amount": 0}}}}
    adversary = {"actions": actions, "columns": {"age": "down"}, "change": [0, 2, 3, "all"]}

    def score(frame):
        return 1 * (frame.amount > 0) + (frame.age > rows.age.min())

    report = advgame.evaluate(score, rows, labels="is_fraud", adversary=adversary, threshold=0.5)
    recalls = report["models"]["advgame"]["attacks"]["actions"]["saved"]["recall"]
    assert min(recalls[:2]) > 0.95 and recalls[2] == 0
    assert "0% with any actions" in report["verdict"][0]


def test_trees_that_are_no_sum_are_attacked_by_the_rules_too(run):
    trees = advgame.load(run / "baselines/trees.safetensors")
    rows = payments()[payments().is_fraud]
    _, changes = advgame.attack(trees, rows, "actions", 4, explain=True)
    assert any(change.startswith("age") for each in changes for change in each)


def test_trees_that_are_no_sum_meet_every_combination_of_actions():
    """Either column is enough to flag a row, so neither action gains much by itself."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(2, size=(600, 2)), columns=["a", "b"])
    rows.assign(is_fraud=rows.a | rows.b).to_csv("rows.csv", index=False)
    actions = {f"clear_{name}": {"set": {name: 0}} for name in rows}
    write("actions.yaml", yaml.safe_dump({"actions": actions}))
    settings = ("adversary.actions=actions.yaml", "adversary.change=[0,2]", "output_dir=run")
    advgame.train("data.path=rows.csv", "max_steps=4", *settings)
    trees = advgame.load("run/baselines/trees.safetensors")
    every = pd.DataFrame(product((0, 1), repeat=2), columns=rows.columns)
    scores = trees.decision_function(every)
    assert scores[0] < scores[1:].min()
    attacked = trees.scorer(advgame.attack(trees, every, "actions", 2))
    assert attacked == pytest.approx([scores[0]] * 4)
