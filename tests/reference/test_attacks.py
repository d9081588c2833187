"""The attacks of the evaluation, against brute force."""

import itertools

import numpy as np
import pytest
from games import mail
from samples import load, table, write
from scipy import sparse

from advgame import InputError
from advgame.data.encoder import Encoder
from advgame.filter.members.linear import LinearScorer
from advgame.methods.threats.rules import RulesThreat


def attacked(threat, encoder, name, x, w, k):
    return LinearScorer.of(encoder, np.append(w, 0)).attacked(
        x, threat.attacks(encoder).named(name), k
    )


def rules(**config):
    return RulesThreat.from_config(config)


@pytest.mark.parametrize("name", ["add", "remove", "both"])
@pytest.mark.parametrize("k", [1, 2, 9])
@pytest.mark.parametrize("seed", range(3))
def test_word_attacks(name, k, seed):
    x, w = mail(12, 8, seed)[0], np.random.default_rng(seed).normal(size=8).round(1)
    encoder = Encoder(list("abcdefgh"), np.ones(8), [], {})
    threat = rules(words="insert", protected=["C"])
    moved = attacked(threat, encoder, name, sparse.csr_array(x), w, k).toarray()
    options = np.array(list(itertools.product([0, 1], repeat=8)))
    for before, after in zip(x, moved, strict=True):
        valid = (options > before).sum(1) <= k * (name != "remove")
        valid &= (options < before).sum(1) <= k * (name != "add")
        valid &= options[:, 2] == before[2]
        assert after.tolist() in options[valid].tolist()
        assert after @ w == pytest.approx((options[valid] @ w).min())


@pytest.fixture
def records():
    return load(write("t.csv", table().to_csv(index=False)))[0].records


def test_a_column_attack_beside_text_leaves_words_and_gaps_alone():
    frame = table().assign(text="one two three four", amount=lambda t: t.amount.mask(t.index < 2))
    records = load(write("t.csv", frame.to_csv(index=False)))[0].records
    encoder = Encoder.fit(records)
    x, w = encoder.transform(records), np.ones(len(encoder.feature_names))
    change = (
        attacked(
            rules(columns={"amount": {"reach": 9, "blank": False}}), encoder, "columns", x, w, 2
        )
        - x
    )
    expected = np.zeros(x.shape)
    expected[2:, encoder.feature_names.index("amount")] = -9
    np.testing.assert_allclose(change.toarray() * encoder.scales, expected)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"amont": "down"}, "no column is called 'amont'"),
        ({"amount": {"direktion": "up"}}, "direktion"),
        ({"amount": "sideways"}, "direction"),
        ({"amount": {"range": [5, 1]}}, "empty"),
        ({"amount": {"price": 0}}, "price"),
        ({"city": "up"}, "category"),
    ],
)
def test_a_bad_rule_names_its_cause(records, columns, cause):
    with pytest.raises(InputError, match=cause):
        rules(columns=columns).adversary(Encoder.fit(records))


def test_an_unseen_level_is_taken_where_every_known_one_is_suspicious():
    encoder = Encoder([], np.ones(0), [], {"city": ["Lyon", "Paris"]})
    x, w = sparse.csr_array(np.eye(2)), np.array([1.0, 2.0])
    moved = attacked(rules(columns={"city": "both"}), encoder, "columns", x, w, 1)
    assert (moved @ w).tolist() == [0, 0]
