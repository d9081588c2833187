"""Actions and their expressions, against Python's own evaluation and against enumeration."""

from itertools import product

import numpy as np
import pytest

from advgame import InputError
from advgame.attacks.knapsack import Menu, best_within, least_prices
from advgame.data.actions.description import Actions
from advgame.data.actions.expression import Kind, Parser
from advgame.methods.trees.kernels import chosen_options

NUMBERS = list("abcdef")
KINDS = dict.fromkeys([*NUMBERS, "total"], Kind.NUMBER) | {"city": Kind.LEVEL}
FORMS = [
    "{} + {} * -{}",
    "{} - {} / (1 + abs({}))",
    "min({}, {}, 2) + max({}, 1)",
    "round({} / 2) if 0 <= {} < 3 else {}",
    "{} if not {} == 1 and (city == 'rome' or {} > 1) else 7",
]


def random_rows(rng):
    rows = {name: rng.integers(-2, 4, 6).astype(float) for name in NUMBERS}
    city = rng.choice(np.array(["rome", "oslo", ""], object), 6)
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
    actions["travel"] = {"choose": {"k": ["rome", "oslo"]}, "set": {"city": "k"}}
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
    groups = Actions.parse(description, KINDS).groups
    by_group = [next(group.options(rows)) for group in groups]
    for place in range(6):
        row = {name: values[place] for name, values in rows.items()}
        found = {}
        for picks in product(*(np.flatnonzero(options.rows == place) for options in by_group)):
            now, taken = row | {"price": 0}, {}
            for group, options, pick in zip(groups, by_group, picks, strict=True):
                now["price"] += options.prices[pick]
                now |= {name: values[pick] for name, values in options.columns.items()}
                for action, way in zip(group.actions, options.ways[pick], strict=True):
                    taken[action.name] = action.choices["k"][way] if way >= 0 else None
            found[tuple(map(taken.get, description["actions"]))] = pytest.approx(now)
        assert dict(enumerated(description["actions"], row)) == found


def test_only_actions_that_affect_each_other_share_a_group():
    sets = [{"a": "f"}, {"b": 1}, {"c": "f"}, {"d": "c"}, {"e": "e + f"}]
    actions = {f"action{k}": {"set": each} for k, each in enumerate(sets)}
    groups = Actions.parse({"actions": actions, "derived": {"total": "a + b"}}, KINDS).groups
    assert [group.changes for group in groups] == [["a", "b", "total"], ["c", "d"], ["e"]]


def test_columns_are_found_in_any_letter_case_and_in_backticks():
    parser = Parser({"Avg. value (€)": Kind.NUMBER, "City": Kind.LEVEL})
    expression = parser.parse("`avg. value (€)` if city == ' `ROME` ' else 0", Kind.NUMBER)
    row = {"Avg. value (€)": np.array([3.0, 4.0]), "City": np.array(["`rome`", "oslo"], object)}
    assert expression.evaluate(row).tolist() == [3, 0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("1 / a", [np.nan, np.nan]), ("max(a, 1)", [1, np.nan]), ("1 if a <= 0 else 2", [1, 2])],
)
def test_missing_numbers(text, expected):
    result = Parser(KINDS).parse(text, Kind.NUMBER).evaluate({"a": np.array([0, np.nan])})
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
        ("min(a", "quote a value that holds a comma"),
        ("False", "yes and no"),
        ("None", "0 / 0"),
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
        ({"choose": {"k": [1, float("nan")]}}, {}, "is none"),
        ({"choose": {"k": "abc"}}, {}, "needs a list"),
        ({"choose": {f"k{n}": [1] for n in range(21)}}, {}, "more than 20 lists"),
        ({"set": {}}, {}, "sets no column"),
        ({"set": {"z": 1}}, {}, "'z' is no column"),
        ({"set": {"a": 1, "A": 2}}, {}, "'a' is given twice"),
        ({"set": {"city": "'rome' if a > 0 else 5"}}, {}, "5 is a number, where a level"),
        ({"when": "city == 5411"}, {}, "A level needs quotes"),
        ({"set": {"city": "town if a > 0 else city"}}, {}, "both categories"),
        ({"choose": {"k": [1, -np.inf]}}, {}, "too large"),
        ({}, {"total": "total + a"}, "must be derived before"),
        ({"when": "a is b"}, {}, "compare with"),
        ({"when": "city == town"}, {}, "both categories"),
        ({"set": {"city": "town"}}, {}, "both categories"),
        ({}, {"a": "b"}, "'pay': it sets 'a', which is derived"),
        ({}, {"b": "c", "c": "a"}, "must be derived before"),
    ],
)
def test_a_bad_description_is_refused(action, derived, cause):
    description = {"actions": {"pay": {"set": {"a": 1}} | action}, "derived": derived}
    with pytest.raises(InputError, match=cause):
        Actions.parse(description, KINDS | {"town": Kind.LEVEL})


@pytest.mark.parametrize("seed", range(10))
def test_the_knapsacks_find_the_best_combination_at_every_budget(seed):
    rng = np.random.default_rng(seed)
    n_groups, n_rows, n_offers = 3, 5, 4
    prices = rng.integers(1, 6, (n_groups, n_rows, n_offers))
    gains = rng.normal(size=prices.shape).round(1)
    prices[..., 0] = gains[..., 0] = 0
    rows, picks = np.divmod(np.arange(n_rows * n_offers), n_offers)
    menus = [
        Menu(rows, own_prices.ravel(), own_gains.ravel(), picks[:, None])
        for own_prices, own_gains in zip(prices, gains, strict=True)
    ]
    starts = n_offers * (np.arange(n_groups)[:, None] * n_rows + np.arange(n_rows + 1))
    every = np.array(list(product(range(n_offers), repeat=n_groups)))
    total_prices, total_gains = (each[range(n_groups), :, every].sum(1) for each in (prices, gains))
    for needed in (0.55, 1.55, 2.55):
        cheapest = np.where(total_gains >= needed, total_prices, np.inf).min(axis=0)
        assert least_prices(menus, np.full(n_rows, needed)).tolist() == cheapest.tolist()
    for budget in range(16):
        best = np.where(total_prices <= budget, total_gains, 0).max(axis=0)
        assert best_within(menus, budget).gains == pytest.approx(best)
        chosen = chosen_options(gains.ravel(), prices.ravel(), starts, budget)
        assert np.append(gains, 0)[chosen].sum(axis=1) == pytest.approx(best)
        assert (np.append(prices, 0)[chosen].sum(axis=1) <= budget).all()


def test_a_small_budget_is_solved_among_very_many_combinations():
    menus = [Menu.of_counts(np.array([[2.0**k]]), price=2.0**k) for k in range(30)]
    assert best_within(menus, 100).gains == [100]
    assert best_within(menus, 10**9).gains == [2**30 - 1]
    assert least_prices(menus, np.array([99.5])) == [100]
    with pytest.raises(InputError, match="useful combinations"):
        best_within(menus, 10**6)


def test_fractions_of_a_price_add_up_to_a_whole_budget():
    tenth = Menu.of_counts(np.ones((1, 1)), price=0.1)
    assert best_within([tenth] * 40, 3).gains == [30]


def test_a_negative_price_pays_for_no_other_action():
    """Training refuses one, but a new row may still have it."""
    actions = {"gift": {"price": "a", "set": {"b": 1}}, "pay": {"price": 3, "set": {"b": "b + 1"}}}
    [group] = Actions.parse({"actions": actions}, KINDS).groups
    [options] = group.options({"a": np.array([-2.0]), "b": np.array([5.0])})
    assert dict(zip(options.columns["b"], options.prices, strict=True)) == {5: 0, 1: 0, 6: 3, 2: 3}


def test_the_cheapest_option_that_leads_to_a_row_is_named():
    choices = {"choose": {"k": [0, 1, -1, 2]}, "price": "3 - k", "set": {"a": "b / (k * k)"}}
    [group] = Actions.parse({"actions": {"pay": choices}}, KINDS).groups
    before = {"a": np.full(5, 9.0), "b": np.full(5, 4.0)}
    after = {"a": np.array([4, 1, np.nan, 9, 7])}
    taken = group.taken_between(before, after, as_read=np.asarray)
    assert {row: way for row, [way] in taken.items()} == {0: 1, 1: 3, 2: 0, 3: -1}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((f"a {sign} 1", eval(f"np.arange(3) {sign} 1")) for sign in ("<", "<=", ">", ">=", "!=")),
        ("a > 1 or false", [0, 0, 1]),
        ("a > 1 and true", [0, 0, 1]),
        ("`a` - `b` > 0  # a comment", [0, 0, 1]),
    ],
)
def test_a_condition_at_its_edge(text, expected):
    values = {"a": np.arange(3.0), "b": np.ones(3)}
    assert Parser(KINDS).parse(text, Kind.TRUTH).evaluate(values).tolist() == list(expected)


def test_every_level_that_is_named_is_noted():
    action = {
        "when": "'Bern' == city or city != 'Graz'",
        "set": {"city": "'Lima' if a > 0 else 'Riga'"},
    }
    named = Actions.parse({"actions": {"go": action}}, KINDS).named_levels
    assert named == {"city": {"Bern", "Graz", "Lima", "Riga"}}


def test_a_column_follows_through_another_derived_one():
    derived = {"b": "2 * a", "c": "b + 1", "d": "e + 1"}
    actions = Actions.parse({"actions": {"pay": {"set": {"a": 5}}}, "derived": derived}, KINDS)
    assert actions.changes == {"a", "b", "c"}
    [options] = actions.groups[0].options({name: np.zeros(1) for name in NUMBERS})
    assert options.columns["c"].tolist() == [0, 11]


def test_a_way_is_named_by_the_choices_that_it_takes():
    action = {"choose": {"k": [1, 2], "m": [10, 20, 30]}, "set": {"a": "k + m"}}
    [pay] = Actions.parse({"actions": {"pay": action}}, KINDS).listed
    pairs = zip(pay.ways["k"], pay.ways["m"], strict=True)
    assert list(map(pay.describe, range(6))) == [f"pay(k={k:g}, m={m:g})" for k, m in pairs]


def test_the_limits_on_actions_and_options_are_as_stated():
    def parse(*n_ways, columns=KINDS):
        targets = list(columns) if columns is not KINDS else "a" * len(n_ways)
        actions = {
            f"action{place}": {"choose": {"k": list(range(count))}, "set": {target: "k"}}
            for place, (count, target) in enumerate(zip(n_ways, targets, strict=False))
        }
        return Actions.parse({"actions": actions}, columns)

    assert parse(49, 99).groups[0].n_options == 5000
    with pytest.raises(InputError, match="more than 5,000 options"):
        parse(49, 100)
    wide = {f"column{k}": Kind.NUMBER for k in range(101)}
    assert len(parse(*[1] * 100, columns=wide).groups) == 100
    with pytest.raises(InputError, match="has 101"):
        parse(*[1] * 101, columns=wide)


def test_neither_rounding_nor_a_tie_works_against_the_attacker():
    menu = Menu.of_counts(np.ones((1, 1)), price=2 / 3)
    assert best_within([menu] * 3, 2).gains.tolist() == [3]
    assert least_prices([menu], np.ones(1)) == pytest.approx([2 / 3])
