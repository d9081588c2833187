"""What the rows of a filter provably withstand. See docs/reference/guarantee.md.

A filter's score is the highest of its members', so it is at least any bound that one of them
proves. A member that proves nothing can therefore weaken no guarantee.
"""

from collections.abc import Callable, Sequence

import numpy as np

from advgame.attacks.attack import Attack
from advgame.attacks.bound_kind import BOUND
from advgame.data.encoder import EncodedRows, Encoder
from advgame.errors import InputError
from advgame.filter.members.member import Member, WorstCase

NOT_FLAGGED = -1
ROUNDING = 1e-9  # a bound must clear the threshold by this much


def check_has_guarantee(encoder: Encoder) -> None:
    if not (encoder.has_word_presence or encoder.moves or encoder.has_actions):
        raise InputError(
            "a guarantee is about words, or columns that the attacker has rules for, and this "
            "model has none"
        )


def safe_edits(
    members: Sequence[Member], rows: EncodedRows, scores: np.ndarray, threshold: float
) -> np.ndarray:
    """Return for each row how many words and columns may be changed, in any mix, to no avail."""
    check_has_guarantee(members[0].encoder)
    counts = np.zeros(len(scores), int)
    for member in (member for member in members if member.has_proofs):
        in_its_units = (threshold + ROUNDING - member.offset) / member.scale
        counts = np.maximum(counts, member.safe_edits(rows.views(member.encoder), in_its_units))
    return np.where(scores > threshold, counts, NOT_FLAGGED)


def safe_pasting(
    members: Sequence[Member], rows: EncodedRows, scores: np.ndarray, threshold: float
) -> np.ndarray:
    """Return for each row whether it stays flagged, whatever text is put before or after it."""
    if not members[0].encoder.has_word_presence:
        raise InputError("pasting is about words, and this model has none")
    bound = pasting_bound(members, rows, lambda encoder: encoder.is_word, count=None)
    if bound is None:
        return np.zeros(len(rows.records), bool)
    is_flagged = scores > threshold  # which a correction may have overruled
    return is_flagged & (bound.scores > threshold + ROUNDING)


def attack_bound(
    members: Sequence[Member],
    rows: EncodedRows,
    attack_on: Callable[[Encoder], Attack],
    budget: int,
) -> WorstCase | None:
    """Return the scores below which an attack takes no row, if any member proves some."""

    def bound_of(member: Member) -> WorstCase | None:
        return member.attack_bound(rows.views(member.encoder), attack_on(member.encoder), budget)

    return _highest(members, bound_of)


def pasting_bound(
    members: Sequence[Member],
    rows: EncodedRows,
    editable_in: Callable[[Encoder], np.ndarray],
    count: int | None,
    n_misspelt: int = 0,
) -> WorstCase | None:
    """Return the scores below which pasted words take no row, if any member proves some."""

    def bound_of(member: Member) -> WorstCase | None:
        editable = editable_in(member.encoder)
        return member.pasting_bound(rows.views(member.encoder), editable, count, n_misspelt)

    return _highest(members, bound_of)


def _highest(
    members: Sequence[Member], bound_of: Callable[[Member], WorstCase | None]
) -> WorstCase | None:
    bounds = [
        WorstCase(member.aligned(bound.scores), bound.bound_kind)
        for member in members
        if member.has_proofs and (bound := bound_of(member)) is not None
    ]
    if not bounds:
        return None
    # One attack may not be the worst for all members at once.
    bound_kind = bounds[0].bound_kind if len(members) == 1 else BOUND
    return WorstCase(np.max([bound.scores for bound in bounds], axis=0), bound_kind)
