"""What holds for any weights, scores and texts."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import encoder_of

import advgame
from advgame.attacks.words import word_attacks
from advgame.data.dataset import Schema
from advgame.filter.calibration import Scores, calibrate, highest
from advgame.filter.members.linear import LinearScorer, TfidfScorer
from advgame.filter.members.passage import BestPassage
from advgame.filter.members.text import TextScorer
from advgame.filter.record import TrainingRecord

WORDS = ["cash", "free", "lunch", "notes", "win", "zone"]
ENCODER = encoder_of(WORDS)
quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)
numbers = st.floats(-5, 5).map(lambda value: round(value, 2))
texts = st.lists(st.lists(st.sampled_from(WORDS), max_size=8).map(" ".join), min_size=1, max_size=6)


@st.composite
def members(draw, kinds=(LinearScorer, TextScorer, BestPassage, TfidfScorer)):
    weights = np.array(draw(st.lists(numbers, min_size=7, max_size=7)))
    tensors = {"weight": weights[:-1], "bias": weights[-1:], "idf": np.arange(1.0, 7)}
    details = {"length": {"median": 3.0, "offset": 1.0, "power": 0.5}}
    alignment = {"scale": draw(st.sampled_from([0.3, 1.0, 4.0])), "offset": draw(numbers)}
    return draw(st.sampled_from(kinds))(ENCODER, tensors, details, **alignment)


def through_a_file(members, threshold):
    record = TrainingRecord(assumed=[], target_fpr=0.01)
    advgame.save(
        advgame.Filter(Schema("mail"), members, threshold, {}, record), "model.safetensors"
    )
    return advgame.load("model.safetensors")


@quick
@given(members([TextScorer]), st.lists(members(), min_size=1, max_size=3), numbers, texts)
def test_no_member_weakens_the_guarantees_of_another(first, others, threshold, rows):
    together = through_a_file([first, *others], threshold)
    for member in together.members:
        alone = through_a_file([member], threshold)
        assert (together.safe_edits(rows) >= alone.safe_edits(rows)).all()
        assert (together.safe_pasting(rows) >= alone.safe_pasting(rows)).all()


@quick
@given(members([LinearScorer, TextScorer]), st.sampled_from(["add", "remove", "both"]), texts)
def test_a_larger_budget_never_raises_a_score(member, name, rows):
    x = through_a_file([member], 0.0).features(rows)
    attack = word_attacks(ENCODER.is_word)[name]
    scores = [member.scores_under(x, attack, budget) for budget in range(5)]
    assert (np.diff(scores, axis=0) <= 1e-12).all()


@quick
@given(st.integers(0, 99), st.sampled_from([0.01, 7.0]), numbers)
def test_a_members_own_units_change_no_verdict(seed, unit, shift):
    rng = np.random.default_rng(seed)
    held_out, fresh = rng.normal(size=(2, 2, 300))
    pair = [LinearScorer(ENCODER, {}, share=share) for share in (0.7, 0.3)]
    margins = []
    for units, shifts in ((1, 0), ([[1], [unit]], [[0], [shift * unit]])):
        scores = Scores(units * held_out + shifts, np.ones((2, 1)))
        result = calibrate(pair, scores, scores, 0.05)
        margins.append(highest(result.members, units * fresh + shifts) - result.threshold)
    np.testing.assert_allclose(*margins, atol=0.02)
