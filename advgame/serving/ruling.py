"""One message's verdict, in the words that mail software expects."""

from dataclasses import dataclass, field

from advgame.data.dataset import Records
from advgame.data.encoder import EncodedRows
from advgame.data.tokenisers import TOKENISERS
from advgame.errors import LimitError
from advgame.filter.decision_rule import Decision, DecisionRule
from advgame.filter.model import CAMPAIGN, CORRECTION

DECIMALS = 3
STATUSES = {Decision.SPAM: "Yes", Decision.HAM: "No", Decision.UNSURE: "Unsure"}
UNTRAINED = "untrained"


@dataclass(frozen=True)
class Ruling:
    """`reasons` are words of the message, so they go into no header.

    Attributes:
        decider: The member with the highest score, or what has overruled the members.
        is_overruled: Whether it is the latter: a list of senders, a campaign or a limit.
    """

    outcome: Decision
    score: float
    threshold: float
    decider: str
    is_overruled: bool = False
    reasons: list[tuple[str, float]] = field(default_factory=list)

    @classmethod
    def on(cls, raw: bytes, rule: DecisionRule, explain: bool) -> "Ruling":
        """Judge a message. One past a limit is flagged, or any sender could go unchecked."""
        listing = rule.senders.listing(raw)
        if listing is not None:
            return cls.overruling(rule, listing, rule.outcome(0.0, listing))
        tokeniser = TOKENISERS[rule.tokeniser]
        try:
            words = tokeniser.index([tokeniser.views(raw)])
        except LimitError as error:
            return cls.past_limit(rule, error.limit)
        if rule.model is None:
            if rule.campaigns is not None and rule.campaigns.labels(words)[0] > 0:
                return cls.overruling(rule, CAMPAIGN, Decision.SPAM)
            return cls.overruling(rule, UNTRAINED, Decision.UNSURE)
        rows = EncodedRows(Records(words))
        [score], [decider] = rule.model.scores_and_deciders(rows)
        reasons = rule.model.explanations(rows)[0].reasons if explain else []
        outcome = rule.outcome(score, decider)
        return cls(
            outcome,
            float(score),
            rule.threshold,
            decider,
            decider in (CAMPAIGN, CORRECTION),
            reasons,
        )

    @classmethod
    def past_limit(cls, rule: DecisionRule, limit: str) -> "Ruling":
        return cls.overruling(rule, f"limit on {limit}", Decision.SPAM)

    @classmethod
    def overruling(cls, rule: DecisionRule, decider: str, outcome: Decision) -> "Ruling":
        score = rule.threshold + (1 if outcome is Decision.SPAM else -1)
        return cls(outcome, score, rule.threshold, decider, is_overruled=True)

    @property
    def is_spam(self) -> bool:
        return self.outcome is Decision.SPAM

    @property
    def symbols(self) -> str:
        names = [self.outcome.name]
        if self.is_overruled:
            names.append(self.decider.upper().replace(" ", "_"))
        return ",".join(f"ADVGAME_{name}" for name in names)

    def figures(self, decimals: int = DECIMALS) -> tuple[str, str]:
        """Return the score and the threshold. Exim compares them, so each stays on its side."""
        threshold = round(self.threshold, decimals)
        score = round(self.score, decimals)
        step = 10**-decimals
        score = max(score, threshold + step) if self.is_spam else min(score, threshold - step)
        return f"{score:.{decimals}f}", f"{threshold:.{decimals}f}"

    def headers(self) -> list[str]:
        """Only spam has a flag, since some milters take any for a yes."""
        score, threshold = self.figures()
        status = (
            f"{STATUSES[self.outcome]}, score={score} required={threshold} tests={self.symbols}"
        )
        flag = ["X-Spam-Flag: YES"] if self.is_spam else []
        return [*flag, f"X-Spam-Status: {status}"]

    def summary(self) -> str:
        score, threshold = self.figures()
        return f"{self.outcome.name.lower()}, {score} against {threshold}, by {self.decider}"

    def report(self) -> bytes:
        """Return a few lines of plain ASCII, which Exim may fold into a header."""
        lines = [f"advgame: {self.summary()}".encode()]
        lines += [
            b"%+8.3f %b" % (part, word.encode("unicode_escape")) for word, part in self.reasons
        ]
        return b"\n".join(lines) + b"\n"
