"""Actions and their expressions, against Python's own evaluation and against enumeration."""

import math
from itertools import product

import numpy as np
import pytest

from advgame import InputError
from advgame.attacks.actions.action import Actions
from advgame.attacks.actions.expression import Expression, Kind
from advgame.attacks.actions.groups import groups_of

NUMBERS = list("abcdef")
KINDS = dict.fromkeys([*NUMBERS, "total"], Kind.NUMBER) | {"city": Kind.LEVEL}
FORMS = [
    "{} + {} * -{}",
    "{} - {} / (1 + abs({}))",
    "min({}, {}, 2) + max({}, 1)",
    "round({} / 2) if 0 <= {} < 3 else {}",
    "{} if not {} == 1 and (city == 'Rome' or {} > 1) else 7",
]


def random_rows(rng):
    rows = {name: rng.integers(-2, 4, 6).astype(float) for name in NUMBERS}
    city = rng.choice(np.array(["Rome", "Oslo", None], object), 6)
    return rows | {"total": rows["a"] + rows["b"], "city": city}


def random_description(rng):
    actions = {}
    for number in range(3):
        names = [*rng.choice(NUMBERS, 2), rng.choice(["total", "k", "k"]), "k", "k"]
        actions[f"action{number}"] = {
            "choose": {"k": [1, 2]},
            "when": f"{rng.choice(names)} + k > 0",
            "price": f"k + abs({rng.choice(names)})",
            "set": {
                column: rng.choice(FORMS).format(*rng.choice(names, 3))
                for column in rng.choice(NUMBERS, rng.integers(1, 3))
            },
        }
    actions["travel"] = {"choose": {"k": ["Rome", "Oslo"]}, "set": {"city": "k"}}
    return {"actions": actions, "derived": {"total": "a + b"}}


def enumerated(actions, row):
    """Take every combination of all actions on one row, without groups."""
    for ways in product(*([None, *each["choose"]["k"]] for each in actions.values())):
        now, price = dict(row), 0
        for action, k in zip(actions.values(), ways, strict=True):
            if k is None:
                continue
            names = now | {"k": k}
            if not eval(action.get("when", "True"), names):
                break
            price += eval(action.get("price", "1"), names)
            now |= {column: eval(text, names) for column, text in action["set"].items()}
            now["total"] = now["a"] + now["b"]
        else:
            yield ways, now | {"price": price}


@pytest.mark.parametrize("seed", range(30))
def test_the_groups_options_combine_to_all_that_a_row_can_become(seed):
    rng = np.random.default_rng(seed)
    rows, description = random_rows(rng), random_description(rng)
    groups = groups_of(Actions.parse(description, KINDS))
    combinations = list(product(*(group.options(rows) for group in groups)))
    for place in range(6):
        row = {name: values[place] for name, values in rows.items()}
        found = {}
        for options in combinations:
            now, taken = row | {"price": sum(each.prices[place] for each in options)}, {}
            for group, option in zip(groups, options, strict=True):
                now |= {name: option.columns[name][place] for name in group.columns}
                taken |= {name: choice["k"] for name, choice in option.taken.items()}
            if math.isfinite(now["price"]):
                found[tuple(map(taken.get, description["actions"]))] = pytest.approx(now)
        assert dict(enumerated(description["actions"], row)) == found


def test_only_actions_that_affect_each_other_share_a_group():
    sets = [{"a": "f"}, {"b": 1}, {"c": "f"}, {"d": "c"}, {"e": "e + f"}]
    actions = {f"action{k}": {"set": each} for k, each in enumerate(sets)}
    groups = groups_of(Actions.parse({"actions": actions, "derived": {"total": "a + b"}}, KINDS))
    assert [group.columns for group in groups] == [{"a", "b", "total"}, {"c", "d"}, {"e"}]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("1 / a", [np.nan, np.nan]), ("max(a, 1)", [1, np.nan]), ("1 if a <= 0 else 2", [1, 2])],
)
def test_missing_numbers(text, expected):
    result = Expression.parse(text, KINDS, Kind.NUMBER).evaluate({"a": np.array([0, np.nan])})
    np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("open('file')", "not allowed"),
        ("a.real", "not allowed"),
        ("9 ** 9 ** 9", "not allowed"),
        ("[b for b in a]", "not allowed"),
        ("'x' * 1000000", "'x' is a level, where a number is needed"),
        ("1 if a else 2", "a is a number, where a condition is needed"),
        ("1 if city < 'x' else 2", "city is a level"),
        ("amount", "'amount' is no column"),
        ("a +", "is no expression"),
        ("-" * 900 + "1", "nested more than"),
        ("(" * 400 + "1" + ")" * 400, "is no expression"),
        ("9" * 900, "too large"),
        ("1 + " * 300 + "1", "more than 1,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_expression_is_refused_with_its_action_and_column(text, cause):
    with pytest.raises(InputError, match=f"the action 'pay': the column 'b': .*{cause}"):
        Actions.parse({"actions": {"pay": {"set": {"b": text}}}}, KINDS)


@pytest.mark.parametrize(
    ("action", "derived", "cause"),
    [
        ({"cost": 1}, {}, "'cost' is none of choose"),
        ({"choose": {"b": [1]}}, {}, "'b' is a column too"),
        ({"choose": {"k": [1, "x"]}}, {}, "needs a list"),
        ({"choose": {name: list(range(1000)) for name in "klm"}}, {}, "list fewer values"),
        ({"price": -1}, {}, "negative price"),
        ({}, {"a": "b"}, "also set by the action 'pay'"),
        ({}, {"b": "c", "c": "a"}, "must be derived before"),
    ],
)
def test_a_bad_description_is_refused(action, derived, cause):
    description = {"actions": {"pay": {"set": {"a": 1}} | action}, "derived": derived}
    with pytest.raises(InputError, match=cause):
        [group] = groups_of(Actions.parse(description, KINDS))
        list(group.options({"a": np.zeros(1)}))
