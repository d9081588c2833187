"""A filter's guarantees are the highest of its members' proofs, worked by hand."""

from dataclasses import replace

import numpy as np
import pytest
from samples import encoder_of
from scipy import sparse

from advgame import Filter, InputError
from advgame.attacks.words import EditWords, word_attacks
from advgame.data.dataset import Records, Schema
from advgame.data.encoder import EncodedRows
from advgame.data.length import LengthFactor
from advgame.data.tokenisers import TOKENISERS
from advgame.data.views import FeatureViews
from advgame.filter import guarantee
from advgame.filter.members.linear import LinearScorer, TfidfScorer
from advgame.filter.members.misspelling import Misspelling
from advgame.filter.members.networks import MLPScorer
from advgame.filter.members.passage import LENGTHS, BestPassage
from advgame.filter.members.text import TextScorer
from advgame.filter.operating_points import OperatingPoints
from advgame.filter.record import TrainingRecord

ENCODER = encoder_of(["cash", "free", "lunch", "notes", "win"])
NO_LENGTH = {"length": {"median": 1.0, "offset": 1.0, "power": 0.0}}
BY_LENGTH = {"length": {"median": 1.0, "offset": 1.0, "power": 1.0}}


def member(kind, weights, bias=0.0, **alignment):
    tensors = {"weight": np.array(weights, float), "bias": np.array([bias]), "idf": np.ones(5)}
    return kind(ENCODER, tensors, NO_LENGTH, **alignment)


def filter_of(*members, threshold):
    record = TrainingRecord(assumed=[], target_fpr=0.01)
    return Filter(Schema("mail"), list(members), threshold, {}, record)


def encoded(*texts):
    return EncodedRows(Records(TOKENISERS[2].read(texts)))


@pytest.mark.parametrize("kind", [LinearScorer, TextScorer])
@pytest.mark.parametrize(
    ("threshold", "expected"),
    [(10, -1), (9.9, 0), (5, 0), (4.9, 1), (2, 1), (1.9, 2), (-0.1, 3), (-1.5, 4), (-1.6, 100)],
)
def test_each_edit_takes_the_largest_part_that_is_left(kind, threshold, expected):
    """The score is 10, and the edits take off 5, 3, 2, 1 and 0.5."""
    model = filter_of(member(kind, [5, 3, -1, -0.5, 2]), threshold=threshold)
    assert model.safe_edits(["cash free win"]).tolist() == [expected]


def test_each_row_gets_the_count_of_the_member_that_withstands_the_most():
    first = member(LinearScorer, [5, 5, 0, 0, 0])
    second = member(LinearScorer, [0, 0, 1, 1, 1], scale=4.0, offset=-1.0)
    model = filter_of(first, second, threshold=2.5)
    texts = ["cash free", "lunch notes win", "lunch notes", "other"]
    assert model.decision_function(texts).tolist() == [10, 11, 7, 0]
    assert model.safe_edits(texts).tolist() == [1, 2, 1, -1]
    model.threshold = 3.0
    assert model.safe_edits(texts).tolist() == [1, 1, 0, -1]
    assert model.explain(texts, count=1) == [[("cash", 5)], [("lunch", 4)], [("lunch", 4)], []]


def test_a_member_without_proofs_adds_flags_and_no_guarantee():
    proving = member(LinearScorer, [5, 5, 0, 0, 0])
    plain = member(TfidfScorer, [0, 0, 0, 0, 0], bias=99)
    model = filter_of(proving, plain, threshold=2.5)
    assert model.predict(["cash free", "other"]).all()
    assert model.safe_edits(["cash free", "other"]).tolist() == [1, 0]
    assert model.safe_pasting(["cash free", "other"]).tolist() == [True, False]
    alone = filter_of(plain, threshold=2.5)
    assert (alone.safe_edits("cash").tolist(), alone.safe_pasting("cash").tolist()) == (
        [0],
        [False],
    )


@pytest.mark.parametrize("kind", [LinearScorer, TextScorer])
def test_pasting_adds_the_innocent_words_that_a_text_lacks(kind):
    whole = member(kind, [5, 3, -1, -2, 2], bias=1)
    texts = ["cash", "cash lunch", "cash free"]
    assert filter_of(whole, threshold=3).safe_pasting(texts).tolist() == [False, False, True]
    assert filter_of(whole, threshold=2.9).safe_pasting(texts).all()
    protected = np.array([True, True, True, False, True])
    for editable, count, expected in ((ENCODER.is_word, 1, [4, 3]), (protected, None, [5, 5])):
        bound = guarantee.pasting_bound(
            [whole], encoded(*texts[:2]), lambda _, e=editable: e, count
        )
        assert bound.scores.tolist() == expected
        assert bound.bound_kind == ("exact" if kind is LinearScorer else "a proven bound")


@pytest.mark.parametrize(("weight", "expected"), [(6, 6 / 6), (-6, -6 / 2)])
def test_pasting_dilutes_a_positive_sum_and_not_a_negative_one(weight, expected):
    """The factor is 1 / (n + 1), for 1 word in the text and 5 in all."""
    length = {"length": {"median": 0.0, "offset": 1.0, "power": 1.0}}
    whole = replace(member(TextScorer, [weight, 0, 0, 0, 0]), details=length)
    bound = guarantee.pasting_bound([whole], encoded("cash"), lambda each: each.is_word, None)
    assert bound.scores.tolist() == [expected]


def test_a_passage_withstands_pasting_and_explains_its_own_words():
    weights = [5, 3, -9, -9, 2]
    model = filter_of(
        member(TextScorer, weights), member(BestPassage, weights, 1, offset=-2), threshold=6
    )
    texts = ["win lunch cash free free notes", "cash lunch free", "other"]
    assert model.decision_function(texts).tolist() == [7, 4, 0]
    assert model.safe_pasting(texts).tolist() == [True, False, False]
    assert model.safe_edits(texts).tolist() == [0, -1, -1]
    assert model.explain(texts)[:2] == [[("cash", 5), ("free", 3)], [("cash", 5)]]


def test_a_bound_under_attack_is_the_highest_that_is_proven():
    first = member(LinearScorer, [5, 3, 0, 0, 0])
    second = member(LinearScorer, [1, 1, 0, 0, 1], scale=2.0, offset=-0.5)
    plain = member(TfidfScorer, [0, 0, 0, 0, 0], bias=99)
    rows = encoded("cash free", "cash free win")

    def bound(*members):
        removing = word_attacks(ENCODER.is_word)["remove"]
        return guarantee.attack_bound(members, rows, lambda _: removing, budget=1)

    assert (bound(first).scores.tolist(), bound(first).bound_kind) == ([3, 3], "exact")
    together = bound(first, second, plain, member(BestPassage, [9] * 5))
    assert (together.scores.tolist(), together.bound_kind) == ([3, 3.5], "a proven bound")
    assert bound(first, plain).bound_kind == "a proven bound"
    assert bound(plain) is None


def test_a_malformed_message_has_no_bound():
    whole = member(LinearScorer, [5, 3, 0, 0, 0])
    rows = encoded(b"Subject: hi\rFrom: a@example.org\r\rcash free", b"Subject: hi\n\ncash free")
    removing = word_attacks(ENCODER.is_word)["remove"]
    assert guarantee.attack_bound([whole], rows, lambda _: removing, 1).scores.tolist() == [
        -np.inf,
        3,
    ]


def test_a_model_without_words_or_rules_says_that_it_has_no_guarantee():
    counts = replace(
        member(LinearScorer, [1] * 5), encoder=replace(ENCODER, word_scales=np.full(5, 2))
    )
    with pytest.raises(InputError, match=r"^a guarantee is about words, or columns .* has none$"):
        guarantee.safe_edits([counts], encoded("cash"), np.ones(1), 0)
    with pytest.raises(InputError, match=r"^pasting is about words, and this model has none$"):
        guarantee.safe_pasting([counts], encoded("cash"), np.ones(1), 0)


def test_a_threshold_is_the_users_own_unless_it_is_that_of_the_models_rate():
    model = filter_of(member(LinearScorer, [1] * 5), threshold=5.0)
    assert not model.has_own_threshold
    model.operating_points = OperatingPoints([0.01, 0.1], [5.0, 2.0])
    assert not model.has_own_threshold
    assert not model.at_fpr(0.1).has_own_threshold
    assert replace(model, threshold=2.0).has_own_threshold


@pytest.mark.parametrize("kind", [LinearScorer, TextScorer, TfidfScorer])
@pytest.mark.parametrize(
    ("count", "n_misspelt", "left"),
    [
        (1, 0, "cash free lunch"),
        (None, 0, "cash free lunch notes"),
        (None, 1, "free lunch notes"),
        (1, 1, "free lunch"),
    ],
)
def test_pasting_and_misspelling_take_the_best_words_first(kind, count, n_misspelt, left):
    scorer = member(kind, [5, 3, -2, -1, 0.5])
    x, attacked = (encoded(text).views(ENCODER).x for text in ("cash free", left))
    scores = scorer.pasted_scores(x, ENCODER.is_word, count, n_misspelt)
    assert scores == pytest.approx(scorer(attacked))


def test_an_attack_bound_rests_on_the_highest_literal_view():
    scorer = member(LinearScorer, [5, 3, -2, -1, 0.5])
    x = encoded("cash free", "free win", "win").views(ENCODER).x
    attack = EditWords(np.ones(5), sizes={1: (1, 0)})
    for is_literal, expected in (([1, 1, 1], 6), ([0, 1, 1], 1.5), ([0, 0, 0], -np.inf)):
        views = FeatureViews(x, np.array([0, 3]), np.array(is_literal, bool))
        assert scorer.attack_bound(views, attack, 1).scores.tolist() == [expected]


def test_a_networks_gradients_are_its_finite_differences():
    rng = np.random.default_rng(0)
    shapes = {"net.0.weight": (3, 5), "net.0.bias": 3, "net.2.weight": (1, 3), "net.2.bias": 1}
    scorer = MLPScorer(ENCODER, {name: rng.normal(size=shape) for name, shape in shapes.items()})
    x, steps = rng.normal(size=(1, 5)), 1e-6 * np.eye(5)
    assert scorer.gradients(x)[0] == pytest.approx((scorer(x + steps) - scorer(x - steps)) / 2e-6)


@pytest.mark.parametrize("kind", [LinearScorer, TextScorer, TfidfScorer])
@pytest.mark.parametrize("count", [1, None])
def test_a_protected_word_is_not_pasted(kind, count):
    scorer = member(kind, [5, 3, -1, -2, 2])
    x, attacked = (encoded(text).views(ENCODER).x for text in ("cash", "cash lunch"))
    editable = np.array(ENCODER.vocabulary) != "notes"
    assert scorer.pasted_scores(x, editable, count) == pytest.approx(scorer(attacked))


def test_a_negated_scorer_gives_the_opposite_score():
    scorer, x = member(LinearScorer, [5, 3, -1, -2, 2], bias=1), np.eye(5)
    assert scorer.negated()(x).tolist() == (-scorer(x)).tolist()


@pytest.mark.parametrize("kind", [LinearScorer, TextScorer])
def test_safe_edits_stop_at_a_hundred(kind):
    tensors = {"weight": np.repeat([1.0, -1], 100), "bias": np.zeros(1)}
    scorer = kind(encoder_of(200), tensors, NO_LENGTH)
    views = FeatureViews.one_each(sparse.csr_array(np.repeat([[1.0, 0]], 100, axis=1)))
    assert scorer.safe_edits(views, threshold=-50).tolist() == [100]


def test_a_bound_under_prices_allows_for_a_shorter_text():
    scorer = replace(member(TextScorer, [1, -3, -3, -3, 1]), details=BY_LENGTH)
    x, shorter = (encoded(text).views(ENCODER).x for text in ("cash free win", "free"))
    attack = EditWords(np.array([1, 1, 1, 2, 1.0]), sizes={1: (0, 2)})
    assert scorer.scores_under(x, attack, 1) <= scorer(shorter) + 1e-12


def test_a_passages_reasons_add_up_to_its_score():
    passage = replace(member(BestPassage, [6, 5, -1, -2, 2]), details=BY_LENGTH)
    views = encoded("notes cash free lunch").views(ENCODER)
    assert passage.contributions(views).sum() == pytest.approx(passage.scores(views)[0])


@pytest.mark.parametrize(
    ("weights", "n_protected", "expected"),
    [([1, 2, 3, 4], 4, 10), ([3], 1, 3)],
)
def test_the_bound_against_one_misspelling(weights, n_protected, expected):
    words = np.arange(len(weights))
    bound = Misspelling(
        1, np.array(weights, float), words >= n_protected, LengthFactor(1, power=0), LENGTHS
    )
    assert bound.lowest_scores(words[None]).tolist() == [expected]
