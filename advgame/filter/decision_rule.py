"""Spam, ham or unsure: a filter at the rates that the user has chosen, and their lists."""

from dataclasses import dataclass, field, replace
from enum import Enum

from advgame.data.corrections.campaigns import KnownCampaigns
from advgame.data.preprocessing import LATEST_TOKENISER
from advgame.errors import InputError
from advgame.filter.model import CAMPAIGN, Filter
from advgame.filter.operating_points import RATE_SLACK
from advgame.filter.senders import ALLOWED, BLOCKED, SenderLists


class Decision(Enum):
    """The values are bogofilter's exit codes."""

    SPAM = 0
    HAM = 1
    UNSURE = 2


@dataclass(frozen=True)
class DecisionRule:
    """A score above `unsure_threshold` that is not flagged is unsure.

    Attributes:
        model: None until a run that began empty has enough messages. `campaigns` then serve alone.
        may_flag: False while the model has seen too little ham for the rate that is asked for.
    """

    model: Filter | None
    unsure_threshold: float = 0.0
    senders: SenderLists = field(default_factory=SenderLists)
    campaigns: KnownCampaigns | None = None
    may_flag: bool = True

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

    @classmethod
    def while_learning(
        cls, model: Filter, fpr: float | None, unsure_fpr: float | None
    ) -> "DecisionRule":
        """As `of`, but a model that cannot support `fpr` yet is unsure of what it would flag."""
        rates = model.operating_points.rates
        if fpr is None or not rates or not 0 < fpr * RATE_SLACK < rates[0]:
            return cls.of(model, fpr, unsure_fpr)
        return replace(cls.of(model, max(rates[0], unsure_fpr or 0), None), may_flag=False)

    @property
    def threshold(self) -> float:
        return 0.0 if self.model is None else self.model.threshold

    @property
    def tokeniser(self) -> int:
        return LATEST_TOKENISER if self.model is None else self.model.schema.tokeniser

    def outcome(self, score: float, decider: str | None = None) -> Decision:
        """`decider` is a member, a campaign, or the list that has the sender."""
        if decider in (BLOCKED, CAMPAIGN):
            return Decision.SPAM
        if decider == ALLOWED:
            return Decision.HAM
        if score > self.threshold and self.may_flag:
            return Decision.SPAM
        return Decision.UNSURE if score > self.unsure_threshold else Decision.HAM
