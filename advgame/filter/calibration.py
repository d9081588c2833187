"""Aligns a filter's members, and chooses the threshold. See docs/reference/training.md."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from advgame.data.rounding import digit_exponent, round_up
from advgame.filter.members.member import Member
from advgame.filter.operating_points import RATE_SLACK, OperatingPoints
from advgame.filter.threshold import TIE_MARGIN, rows_needed, threshold_for

DIGITS = 4  # of what is stored. In full, a threshold would be a training row's own score
TAIL_SHARE = 0.05  # of the legitimate rows
MIN_TAIL_ROWS = 20
DOCUMENT_DOUBT = 3.5  # in units of β, the tail's scale
ENOUGH_DOCUMENTS = 100
RATE_FACTOR = 1.05  # from one stored false-positive rate to the next
TIE_SHORTFALL = 0.5  # ties are worth a warning if they keep the rate below this share of the target
# The recall that a fold's legitimate rows may cost, beside the other folds and beside the easiest.
# The cut of a single fold is far less steady, and serves where two folds are outlying.
MAX_LOSS_BESIDE_OTHERS = 0.08
MAX_LOSS_BESIDE_EASIEST = 0.25


@dataclass(frozen=True)
class Scores:
    """Each member's own scores of some legitimate and some positive rows, as members × rows."""

    legitimate: np.ndarray
    positives: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> "Scores":
        legitimate = np.hstack([part.legitimate for part in parts])
        return cls(legitimate, np.hstack([part.positives for part in parts]))


@dataclass(frozen=True)
class Calibration:
    """The aligned `members`, their thresholds, and what a user should know about those."""

    members: list[Member]
    threshold: float
    operating_points: OperatingPoints
    warnings: list[str]


def calibrate(
    members: Sequence[Member], held_out: Scores, seen: Scores, target_fpr: float
) -> Calibration:
    """Align the members, and cut the highest of their scores at `target_fpr`.

    The threshold is the higher of two cuts. The first is through the `held_out` scores, which come
    from models that have not seen those rows: it allows for overfitting. The second is through the
    members' own scores of their training rows, which matter where many rows share one.
    """
    members = aligned(members, held_out.legitimate)
    unseen_scores = highest(members, held_out.legitimate)
    seen_scores = highest(members, seen.legitimate)
    spread = float(np.append(seen.legitimate[0], seen.positives[0]).std())

    def cut_at(rate: float) -> float:
        cut = max(
            threshold_for(scores, rate * RATE_SLACK) for scores in (unseen_scores, seen_scores)
        )
        return _rounded(cut, spread)

    threshold = cut_at(target_fpr)
    thresholds = {rate: cut_at(rate) for rate in _supported_rates(len(unseen_scores))}
    thresholds[max(target_fpr, min(thresholds))] = threshold
    rates = sorted(thresholds)
    points = OperatingPoints(rates, [thresholds[rate] for rate in rates])
    possible_warnings = [
        _too_few_rows(len(unseen_scores), target_fpr),
        _ties(seen_scores, threshold, target_fpr),
    ]
    return Calibration(members, threshold, points, list(filter(None, possible_warnings)))


def aligned(members: Sequence[Member], legitimate: np.ndarray) -> list[Member]:
    """Give each member the scale and offset at which it flags its share of legitimate rows.

    Above a score u, a member's legitimate scores thin out like exp(−(score − u)/β). So

        (score − u)/β + log(share)

    is the same for all members where their rates are as their shares. It is then put in the first
    member's units. A tail rests on many rows, where a high quantile would rest on a single one.
    """
    first = replace(members[0], scale=1.0, offset=0.0)
    first_start, first_excess = tail_of(legitimate[0])
    others = []
    for member, scores in zip(members[1:], legitimate[1:], strict=True):
        start, excess = tail_of(scores)
        ratio = first_excess / excess if min(first_excess, excess) > TIE_MARGIN else 1.0
        scale = _rounded(ratio, ratio)
        offset = first_start + first_excess * np.log(member.share / first.share) - scale * start
        others.append(replace(member, scale=scale, offset=_rounded(offset, first_excess)))
    return [first, *others]


def doubting_documents(
    members: Sequence[Member], legitimate: np.ndarray, n_legitimate_documents: int
) -> list[Member]:
    """Ask more of attached files, until training has seen enough legitimate ones.

    To a model that knows only messages an invoice reads like spam, and no threshold allows for it.
    """
    unfamiliarity = max(0.0, 1 - n_legitimate_documents / ENOUGH_DOCUMENTS)
    doubts = (DOCUMENT_DOUBT * unfamiliarity * tail_of(scores)[1] for scores in legitimate)
    return [
        replace(member, document_doubt=_rounded(doubt, doubt))
        for member, doubt in zip(members, doubts, strict=True)
    ]


def highest(members: Sequence[Member], scores: np.ndarray) -> np.ndarray:
    """Return the filter's score of each row, from its members' own `scores`."""
    return np.max([each.aligned(row) for each, row in zip(members, scores, strict=True)], axis=0)


def outlying_folds(members: Sequence[Member], folds: Sequence[Scores], fpr: float) -> list[int]:
    """Return the folds whose legitimate rows alone would cost much recall, the worst first.

    Where folds are periods, a new kind of legitimate row has arrived in such a one.
    """
    pooled = Scores.joined(folds)
    members = aligned(members, pooled.legitimate)
    positives = highest(members, pooled.positives)
    legitimate = {
        place: highest(members, fold.legitimate)
        for place, fold in enumerate(folds)
        if fold.legitimate.size
    }
    if len(legitimate) < 2:
        return []

    def cut_of(places: Iterable[int]) -> float:
        return threshold_for(np.concatenate([legitimate[place] for place in places]), fpr)

    def n_lost_beside(cut: float) -> int:
        return int(((positives > cut) & (positives <= cut_of(legitimate))).sum())

    cuts = {place: cut_of([place]) for place in legitimate}
    cuts_of_others = [cut_of(legitimate.keys() - {place}) for place in legitimate]
    is_costly = n_lost_beside(min(cuts_of_others)) > MAX_LOSS_BESIDE_OTHERS * len(
        positives
    ) or n_lost_beside(min(cuts.values())) > MAX_LOSS_BESIDE_EASIEST * len(positives)
    worst_first = sorted(cuts, key=cuts.__getitem__, reverse=True)
    return [place for place in worst_first if is_costly and cuts[place] >= cut_of(legitimate)]


def tail_of(scores: np.ndarray) -> tuple[float, float]:
    """Return u, the score below the highest few, and β, their mean excess over it."""
    ordered = np.sort(scores[np.isfinite(scores)])
    n_tail = min(max(MIN_TAIL_ROWS, int(TAIL_SHARE * len(scores))), len(ordered) - 1)
    if n_tail < 1:
        return 0.0, 0.0
    start = ordered[-n_tail - 1]
    return float(start), float(ordered[-n_tail:].mean() - start)


def _rounded(value: float, size: float) -> float:
    """Round up to `DIGITS` digits of `size`."""
    return round_up(value, digit_exponent(size, DIGITS)) if size > 0 else float(value)


def _supported_rates(n_rows: int) -> list[float]:
    n_rates = int(np.log(n_rows) / np.log(RATE_FACTOR)) + 1
    counts = np.unique((RATE_FACTOR ** np.arange(n_rates)).astype(int))
    return (counts / (n_rows + 1)).tolist()


def _too_few_rows(count: int, target_fpr: float) -> str | None:
    if count >= rows_needed(target_fpr):
        return None
    return (
        f"Warning: too few legitimate rows to support target_fpr={target_fpr:g}. It needs "
        f"{rows_needed(target_fpr):,} out-of-sample scores, and there are {count:,}: "
        f"expect about {1 / (count + 1):.1%} false positives"
    )


def _ties(legitimate: np.ndarray, threshold: float, target_fpr: float) -> str | None:
    """Say if the score at which the target would be met is shared by too many rows."""
    cut = threshold_for(legitimate, target_fpr)
    is_tied = np.isclose(legitimate, cut, rtol=2 * TIE_MARGIN, atol=2 * TIE_MARGIN)
    rate_without_ties = (legitimate > cut).mean()
    rate_with_ties = rate_without_ties + is_tied.mean()
    falls_short = rate_without_ties < TIE_SHORTFALL * target_fpr
    if not (is_tied.sum() > 1 and falls_short and rate_with_ties > target_fpr):
        return None
    return (
        f"Warning: ties put target_fpr={target_fpr:g} out of reach. {is_tied.sum():,} legitimate "
        f"rows share one score, and flagging them would make {rate_with_ties:.1%} false "
        f"positives. The threshold stays above them, at {(legitimate > threshold).mean():.1%}"
    )
