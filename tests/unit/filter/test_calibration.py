"""Alignment and thresholds, on scores that are small enough to work by hand."""

import numpy as np
import pytest
from samples import encoder_of

from advgame import InputError
from advgame.filter.calibration import (
    Scores,
    aligned,
    calibrate,
    doubting_documents,
    highest,
    outlying_folds,
    tail_of,
)
from advgame.filter.members.linear import LinearScorer
from advgame.filter.operating_points import OperatingPoints
from advgame.filter.threshold import matched_threshold, rows_needed, threshold_for

STEP = 0.01  # of the rounding, where the scores spread by some tens


def members(*shares):
    return [LinearScorer(encoder_of(0), {}, share=share, scale=7.0, offset=7.0) for share in shares]


def scores(legitimate, positives=(200.0,)):
    legitimate = np.atleast_2d(legitimate).astype(float)
    return Scores(legitimate, np.tile(positives, (len(legitimate), 1)).astype(float))


@pytest.mark.parametrize(("fpr", "kth"), [(0.001, 98), (0.01, 98), (0.0299, 97), (0.05, 94)])
def test_the_threshold_lies_just_above_the_kth_highest_of_n_plus_one(fpr, kth):
    assert 0 < threshold_for(np.arange(99.0), fpr) - kth < 1e-6


@pytest.mark.parametrize(("fpr", "flagged"), [(0.0, 0), (0.019, 1), (0.02, 2), (0.5, 50)])
def test_a_matched_threshold_flags_at_most_its_share(fpr, flagged):
    assert (np.arange(100.0) > matched_threshold(np.arange(100.0), fpr)).sum() == flagged


@pytest.mark.parametrize(("score", "margin"), [(0.0, 1e-9), (0.5, 1e-9), (-1e6, 1e-3)])
def test_the_margin_above_a_tie_grows_with_large_scores(score, margin):
    assert threshold_for(np.full(9, score), 0.1) - score == pytest.approx(margin, rel=1e-3)


def test_the_rows_that_a_rate_needs():
    assert [rows_needed(rate) for rate in (0.01, 0.003, 0.5)] == [99, 333, 1]


def test_members_are_aligned_by_their_tails():
    """Of 0..99, the 20 highest lie a mean of 10.5 above 79. The other tail is twice as wide."""
    legitimate = np.array([np.arange(100.0), 2 * np.arange(100.0) + 30])
    first, second = aligned(members(0.75, 0.25), legitimate)
    assert (first.scale, first.offset, second.scale) == (1, 0, 0.5)
    exact = 79 + 10.5 * np.log(1 / 3) - 0.5 * 188
    assert exact <= second.offset <= exact + STEP
    assert second.offset == round(second.offset, 2)


def test_the_tail_of_many_rows_is_their_highest_twentieth():
    """Only the 50 highest of 1,000 are spread, by 1 for one member and by 3 for the other."""
    spread = np.append(np.zeros(950), np.arange(1.0, 51))
    shifted = 3 * spread
    shifted[:949] = -100
    _, second = aligned(members(1, 1), np.array([spread, shifted]))
    assert (second.scale, second.offset) == (0.3334, 0)


def test_the_tail_of_few_rows_is_all_but_the_lowest():
    _, second = aligned(members(1, 1), np.array([[0.0, 1, 5], [-np.inf, 10, 16]]))
    assert (second.scale, second.offset) == (0.5, -5)


@pytest.mark.parametrize(
    ("first", "second", "offset"),
    [
        ([0, 2], [4, 4], -4),
        ([3, 3], [4, 8], -1),
        ([1, 3], [-np.inf] * 2, 1),
        ([1, 3], [-np.inf, 5], 1),
    ],
)
def test_a_member_without_a_tail_keeps_its_scale(first, second, offset):
    _, member = aligned(members(1, 1), np.array([first, second], float))
    assert (member.scale, member.offset) == (1, offset)


def test_one_odd_row_hardly_moves_a_member():
    legitimate = np.random.default_rng(0).exponential(size=(2, 1000))
    before = aligned(members(0.75, 0.25), legitimate)[1]
    legitimate[1, 0] = 15  # twice the highest so far
    after = aligned(members(0.75, 0.25), legitimate)[1]
    assert after.aligned(6.0) == pytest.approx(before.aligned(6.0), abs=0.7)


def test_members_flag_their_shares_and_together_the_target():
    """The members are independent and exponential, in units of 1, 5 and 0.1."""
    rng = np.random.default_rng(0)
    units = np.array([[1], [5], [0.1]])
    rates = []
    for _ in range(200):
        held_out = scores(units * rng.exponential(size=(3, 2000)) + [[0], [-7], [3]])
        result = calibrate(members(0.5, 0.3, 0.2), held_out, held_out, 0.01)
        cuts = [(result.threshold - each.offset) / each.scale for each in result.members]
        rates.append(np.exp(-(np.array(cuts) - [0, -7, 3]) / units[:, 0]))
    np.testing.assert_allclose(np.mean(rates, axis=0), [0.005, 0.003, 0.002], rtol=0.1)


def test_a_row_gets_the_highest_of_its_members_aligned_scores():
    first, second = members(1, 1)
    second.scale, second.offset = 2.0, 10.0
    assert highest([first, second], np.array([[1.0, 0], [0, 0]])).tolist() == [14, 10]


@pytest.mark.parametrize(("seen_shift", "expected"), [(-50, 94), (3, 97)])
def test_the_threshold_is_the_higher_of_the_held_out_and_the_seen_cut(seen_shift, expected):
    rows = np.arange(99)
    result = calibrate(members(1), scores(rows), scores(rows + seen_shift), 0.05)
    assert result.threshold == pytest.approx(expected + STEP)
    assert result.warnings == []


def test_the_seen_rows_do_not_align_the_members_and_yet_count_for_each():
    rows = np.arange(99.0)
    result = calibrate(members(1, 1), scores([rows, rows]), scores([rows, rows + 9]), 0.05)
    assert (result.members[1].scale, result.members[1].offset) == (1, 0)
    assert result.threshold == pytest.approx(103 + STEP)


def test_the_threshold_has_four_digits_of_the_first_members_spread():
    rows = np.array([np.linspace(0, 1, 99), np.linspace(0, 1000, 99)])
    assert calibrate(members(1, 1e-9), scores(rows), scores(rows, [1]), 0.01).threshold == 1.0001
    assert calibrate(members(1, 1e-9), scores(rows), scores(rows, [20]), 0.01).threshold == 1.001
    flat = scores(np.full(99, 2.5), [2.5])
    assert 0 < calibrate(members(1), flat, flat, 0.01).threshold - 2.5 < 1e-8


def test_other_rates_are_cut_as_the_target_is():
    rows = scores(np.arange(99))
    points = calibrate(members(1), rows, rows, 0.035).operating_points
    assert points.rates[:5] == [0.01, 0.02, 0.03, 0.035, 0.04]
    assert points.thresholds[:5] == pytest.approx(np.array([98, 97, 96, 96, 95]) + STEP)
    assert (points.rates[-1], len(points.rates)) == (0.98, 53)
    assert points.threshold(0.285) == pytest.approx(71 + STEP)
    exactly = calibrate(members(1), rows, rows, 0.29)  # in floats, 0.29 × 100 is less than 29
    assert exactly.threshold == pytest.approx(70 + STEP)


def test_too_few_rows_are_named_and_support_no_lower_rate():
    result = calibrate(members(1), scores(np.arange(49)), scores(np.arange(199) / 2), 0.01)
    [warning] = result.warnings
    assert "needs 99 out-of-sample scores, and there are 49: expect about 2.0%" in warning
    assert result.threshold == pytest.approx(98.5 + STEP)
    assert result.operating_points.rates[0] == 0.02
    assert result.operating_points.nearest(0.01) == result.threshold
    with pytest.raises(InputError, match=r"it had 49 legitimate rows .* lowest is 1 in 50"):
        result.operating_points.threshold(0.01)


@pytest.mark.parametrize(
    ("n_above", "n_tied", "is_named"),
    [(0, 30, True), (4, 30, True), (5, 30, False), (0, 10, False), (4, 7, True), (4, 6, False)],
)
def test_ties_are_named_if_they_keep_the_rate_below_half_the_target(n_above, n_tied, is_named):
    legitimate = np.arange(100.0)
    legitimate[-n_above - n_tied : 100 - n_above] = 100 - n_above - n_tied
    warnings = calibrate(members(1), scores(legitimate), scores(legitimate), 0.1).warnings
    assert len(warnings) == is_named
    if is_named:
        assert f"{n_tied} legitimate rows share one score" in warnings[0]
        assert f"would make {n_above + n_tied}.0% false" in warnings[0]
        assert warnings[0].endswith(f"at {n_above}.0%")


def test_a_rate_takes_the_next_lower_one():
    points = OperatingPoints([0.01, 0.1 + 0.2], [5.0, 1.0])
    assert [points.threshold(rate) for rate in (0.01, 0.29, 0.3, 0.99)] == [5, 5, 1, 1]
    for rate in (0, 1):
        with pytest.raises(InputError, match="between 0 and 1"):
            points.threshold(rate)
    with pytest.raises(InputError, match="no thresholds for other rates"):
        OperatingPoints().threshold(0.1)
    assert OperatingPoints().nearest(0.1) is None


@pytest.mark.parametrize(
    ("n_lost", "tops", "expected"),
    [
        (9, [0, 0.5, 5], [2]),
        (8, [0, 0.5, 5], []),
        (25, [5, 0, 6], []),
        (26, [5, 0, 6], [2]),
        (50, [0, 0, 0], []),
    ],
)
def test_a_fold_is_outlying_if_its_legitimate_rows_cost_much_recall(n_lost, tops, expected):
    """Each fold has ten rows at its top. Of 100 positive rows, some score 1 and the others 10."""
    positives = np.where(np.arange(100) < n_lost, 1, 10)
    folds = [scores(np.append(np.full(89, -1), np.full(10, top)), positives) for top in tops]
    assert outlying_folds(members(1), [*folds, scores([], [])], 0.01) == expected


def test_outlying_folds_come_with_the_worst_first():
    folds = [scores(np.append(np.zeros(97), [top, top]), [1]) for top in (5, 0, 6)]
    assert outlying_folds(members(1), folds, 0.012) == [2, 0]


def test_one_of_two_folds_may_be_outlying_whatever_the_units_of_another_member():
    folds = []
    for top in (0, 5):
        legitimate = np.append(np.full(89, -1), np.full(10, top))
        folds.append(Scores(np.array([legitimate, np.full(99, 100)]), np.array([[1], [100]])))
    assert outlying_folds(members(1, 1), folds, 0.01) == [1]


def test_rows_that_a_member_does_not_score_count_for_the_size_of_its_tail():
    assert tail_of(np.append(np.arange(1000.0), np.full(1000, -np.inf))) == (899, 50.5)


def test_just_enough_rows_need_no_warning():
    rows = scores(np.arange(99))
    result = calibrate(members(1), rows, rows, 0.01)
    assert result.warnings == []
    assert result.operating_points.threshold(0.03 - 0.02) == result.threshold


@pytest.mark.parametrize(("n_documents", "share"), [(0, 1), (50, 0.5), (100, 0), (200, 0)])
def test_each_member_doubts_documents_by_its_own_tail_until_they_are_familiar(n_documents, share):
    legitimate = np.outer([1, 2], np.arange(100.0))
    doubts = [
        each.document_doubt for each in doubting_documents(members(1, 1), legitimate, n_documents)
    ]
    assert doubts == pytest.approx([share * 3.5 * excess for excess in (10.5, 21)], abs=0.02)
