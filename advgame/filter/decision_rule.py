"""Spam, ham or unsure: a filter at the rates that the user has chosen."""

from dataclasses import dataclass
from enum import Enum

from advgame.errors import InputError
from advgame.filter.model import Filter


class Decision(Enum):
    """The values are bogofilter's exit codes."""

    SPAM = 0
    HAM = 1
    UNSURE = 2


@dataclass(frozen=True)
class DecisionRule:
    """A score above `unsure_threshold` that is not flagged is unsure."""

    model: Filter
    unsure_threshold: float

    @classmethod
    def of(cls, model: Filter, fpr: float | None, unsure_fpr: float | None) -> "DecisionRule":
        """Without an `fpr` the saved threshold holds. Without an `unsure_fpr` none is unsure."""
        if fpr is not None:
            model = model.at_fpr(fpr)
        if unsure_fpr is None:
            return cls(model, model.threshold)
        unsure_threshold = model.at_fpr(unsure_fpr).threshold
        if not unsure_fpr > model.record.target_fpr or unsure_threshold > model.threshold:
            raise InputError(
                "--unsure-fpr must be above the rate for flagging, which is "
                f"{model.record.target_fpr:g} unless the threshold is one of your own"
            )
        return cls(model, unsure_threshold)

    def outcome(self, score: float) -> Decision:
        if score > self.model.threshold:
            return Decision.SPAM
        return Decision.UNSURE if score > self.unsure_threshold else Decision.HAM
