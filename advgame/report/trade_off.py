"""What the plain member's share buys on clean data, and what it costs in proven recall."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from advgame.attacks.attack import Attack, budget_of
from advgame.filter.calibration import tail_of
from advgame.filter.model import Filter
from advgame.filter.threshold import matched_threshold
from advgame.report.assessment import RowsByClass
from advgame.report.sweep import ANY_AMOUNT, PASTE, Sweep

SHARES = (0.0, 0.1, 0.25, 0.5, 0.75, 1.0)


@dataclass(frozen=True)
class TradeOff:
    """The recalls at each of the plain member's `shares`, at the matched threshold.

    `proven` has them by the attack in words. At the share 1 that member stands alone.
    """

    shares: list[float]
    own_share: float
    clean: list[float]
    proven: dict[str, list[float]]


def trade_off(
    model: Filter, rows: RowsByClass, sweeps: dict[str, Sweep], assumed: Attack
) -> TradeOff | None:
    """Move the plain member's offset as calibration would for each share, if there is one."""
    is_plain = np.array([member.is_plain for member in model.members])
    if not (is_plain.any() and model.scorer.has_proofs):
        return None
    own_share = sum(member.share for member in model.members if member.is_plain)
    legitimate, positives = map(model.member_scores, (rows.legitimate, rows.positives))
    _, tail_width = tail_of(legitimate[0])

    sweep = sweeps[assumed.name]
    size = sweep.budgets[len(sweep.budgets) // 2]
    bounds = {assumed.describe(budget_of(size)): sweep.lowered(model, rows.positives, size).scores}
    if PASTE in sweeps:
        bounds["any amount pasted"] = (
            sweeps[PASTE].lowered(model, rows.positives, ANY_AMOUNT).scores
        )

    def scores_at(share: float, scores: np.ndarray) -> np.ndarray:
        plain, robust = scores[is_plain].max(axis=0), scores[~is_plain].max(axis=0)
        if share in (0, 1):
            return plain if share else robust
        return np.maximum(robust, plain + tail_width * (logit(share) - logit(own_share)))

    shares = sorted({*SHARES, own_share})
    thresholds = {
        share: matched_threshold(scores_at(share, legitimate), model.record.target_fpr)
        for share in shares
    }
    clean = [float((scores_at(share, positives) > thresholds[share]).mean()) for share in shares]
    proven = {
        title: [float((bound > thresholds[share]).mean()) if share < 1 else 0.0 for share in shares]
        for title, bound in bounds.items()
    }
    return TradeOff(shares, own_share, clean, proven)
