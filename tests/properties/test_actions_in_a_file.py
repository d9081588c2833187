"""A saved filter's claims about actions, against scoring every raw row that they can lead to."""

import math
from itertools import product

import numpy as np
import pandas as pd
import pytest

import advgame

NUMBERS = list("abcde")
BUDGETS = [0, 1, 2, 3, 5, 8]
FORMS = ["{own} - k", "{own} - k * {other} / 4", "min({own}, {other}) if k > 1 else 0.3"]
PRICES = ["k", "0.7 * k", "1 + abs({other}) / 2", "2 if city == 'Bern' else 0.1"]
CONDITIONS = ["True", "{other} > k - 2", "not {other} > 2", "city != 'Rome'"]
RULES = {"browser": {"price": 2}, "is_new": {"blank": False, "price": 1.5}}
BROWSERS = ["edge", "opera", "safari"]


def table(rng, n_rows):
    y = rng.random(n_rows) < 0.4
    rows = pd.DataFrame({name: rng.normal(1.5 * y, 1).round(1) for name in NUMBERS})
    rows = rows.mask(rng.random(rows.shape) < 0.08)
    rows["total"] = rows.a + rows.b
    rows["city"] = np.where(rng.random(n_rows) < 0.3 + 0.4 * y, "Rome", "Oslo")
    rows.loc[:5, "city"] = ["Bern", "Graz", "Pisa", None, "Riga", "Kiev"]  # each is rare
    rows["browser"] = np.where(rng.random(n_rows) < 0.6 * y, "edge", rng.choice(BROWSERS, n_rows))
    rows["is_new"] = (rng.random(n_rows) < 0.2 + 0.5 * y).astype(int)
    return rows, y


def random_actions(rng):
    actions = {}
    for number in range(3):
        own = str(rng.choice(NUMBERS))
        names = {"own": own, "other": str(rng.choice([own, own, *NUMBERS]))}
        actions[f"action{number}"] = {
            "choose": {"k": [1, 3]},
            "when": rng.choice(CONDITIONS, p=[0.4, 0.25, 0.25, 0.1]).format(**names),
            "price": rng.choice(PRICES).format(**names),
            "set": {own: rng.choice(FORMS).format(**names)},
        }
    actions["travel"] = {"choose": {"k": ["Oslo", "Lima"]}, "price": "2", "set": {"city": "k"}}
    return {"actions": actions, "derived": {"total": "a + b"}}


def outcomes(actions, row, with_rules):
    """Yield all that a row can become, with its price, by Python's own arithmetic."""
    for ways in product(*([None, *each["choose"]["k"]] for each in actions.values())):
        now = row | {"price": 0}
        for action, k in zip(actions.values(), ways, strict=True):
            names = now | {"k": k, "min": np.minimum}
            if k is None:
                continue
            price = eval(action["price"], names)
            if math.isnan(price) or not eval(action.get("when", "True"), names):
                break
            now |= {column: eval(text, names) for column, text in action["set"].items()}
            now |= {"total": now["a"] + now["b"], "price": now["price"] + price}
        else:
            yield now
            for browser, is_new in product([*BROWSERS, "unseen"] * with_rules, [0, 1]):
                price = 2 * (browser != row["browser"]) + 1.5 * (is_new != row["is_new"])
                yield now | {"browser": browser, "is_new": is_new, "price": now["price"] + price}


def every_outcome(description, rows, with_rules):
    tried = pd.DataFrame(
        outcome | {"row": place}
        for place, row in enumerate(rows.to_dict("records"))
        for outcome in outcomes(description["actions"], row, with_rules)
    )
    return tried.assign(price=tried.price.round(9))


@pytest.mark.parametrize("seed", range(8))
def test_the_attack_and_safe_edits_are_those_of_enumeration(seed, tmp_path):
    rng = np.random.default_rng(seed)
    description, with_rules = random_actions(rng), seed % 2
    adversary = {"actions": description, "change": [0, 2], "columns": RULES if with_rules else {}}
    settings = ("tune=false", "max_steps=12", "threshold=-0.5", f"learner.additive={seed > 5}")
    trained = advgame.fit(*table(rng, 400), *settings, adversary=adversary)
    advgame.save(trained, tmp_path / "model.safetensors")
    model = advgame.load(tmp_path / "model.safetensors")

    rows, y = table(rng, 60)
    rows = rows[y | (rows.index <= 5)]
    tried = every_outcome(description, rows, with_rules)
    tried["score"] = model.decision_function(tried)
    for budget in BUDGETS:
        lowest = tried[tried.price <= budget].groupby("row").score.min()
        attacked = advgame.attack(model, rows, "actions", budget)
        assert model.scorer(attacked) == pytest.approx(lowest.to_numpy())
    cheapest = tried.price.where(tried.score <= model.threshold).groupby(tried.row).min()
    withstood = (np.ceil(cheapest) - 1).fillna(10**9)
    assert model.safe_edits(rows).tolist() == withstood.tolist()
    assert len(set(withstood)) > 2


@pytest.mark.parametrize("seed", range(3))
def test_the_attack_on_a_users_own_model_is_that_of_enumeration(seed):
    def score(rows):
        by_city = rows.city.map({"Rome": 1, "Lima": -1}).astype(float).fillna(0)
        return (rows.a * rows.c + rows.total - rows.d * rows.e).fillna(1) + by_city

    rng = np.random.default_rng(seed)
    description = random_actions(rng)
    rows, y = table(rng, 150)
    adversary = {"actions": description, "change": BUDGETS}
    report = advgame.evaluate(score, rows, labels=y, adversary=adversary, threshold=0.55)
    tried = every_outcome(description, rows[y], with_rules=False)
    is_caught = score(tried) > 0.55
    recalls = [is_caught[tried.price <= k].groupby(tried.row).all().mean() for k in BUDGETS]
    attack = report["models"]["advgame"]["attacks"]["actions"]
    assert attack["saved"]["recall"] == pytest.approx(recalls)
    assert attack["rigour"] == "exact"
    assert recalls[-1] < recalls[0]
