"""No member can weaken another's guarantee, whatever it is and however it is aligned."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from samples import HAM, SPAM, text

import advgame

WORDS = SPAM[:5] + HAM[:3]
ALIGNMENTS = st.tuples(st.floats(0.1, 5), st.floats(-4, 4))


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    y = np.arange(120) % 2
    return advgame.fit([text(spam, rng) for spam in y], y, "tune=false", "adversary.add=[0,2]")


def through_a_file(model, members):
    advgame.save(replace(model, members=members), "model.safetensors")
    return advgame.load("model.safetensors")


@settings(
    max_examples=25,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(seed=st.integers(0, 999), passage=ALIGNMENTS, plain=ALIGNMENTS)
def test_a_further_member_takes_no_guarantee_away_and_the_guarantees_hold(
    model, seed, passage, plain
):
    rng = np.random.default_rng(seed)
    whole, *others = model.members
    noise = {"weight": rng.normal(size=len(others[1].tensors["weight"]))}
    others = [
        replace(others[0], scale=passage[0], offset=passage[1]),
        replace(others[1], scale=plain[0], offset=plain[1], tensors=others[1].tensors | noise),
    ]
    texts = np.array([" ".join(rng.choice(WORDS, rng.integers(2, 12))) for _ in range(12)])
    together = through_a_file(model, [whole, *others])
    edits, pasting = together.safe_edits(texts), together.safe_pasting(texts)
    for kept in ([], others[:1], others[1:]):
        fewer = through_a_file(model, [whole, *kept])
        assert (edits >= fewer.safe_edits(texts)).all()
        assert (pasting >= fewer.safe_pasting(texts)).all()

    robust = through_a_file(model, [whole, others[0]])
    by_plain_alone = together.predict(texts) & ~robust.predict(texts)
    assert not (edits[by_plain_alone].any() or pasting[by_plain_alone].any())
    attacked = [f"{each} {word}" for each, word in product(texts[edits > 0], WORDS)]
    attacked += [each.replace(word, "") for each, word in product(texts[edits > 0], WORDS)]
    attacked += [f"{' '.join(HAM)} {each} {' '.join(HAM)}" for each in texts[pasting]]
    assert together.predict([" ".join(SPAM), *attacked])[1:].all()
