"""One message's verdict, in the words that mail software expects."""

from dataclasses import dataclass

from advgame.errors import InputError
from advgame.filter.decision_rule import Decision, DecisionRule
from advgame.filter.stream import score_rows

DECIMALS = 3
STATUSES = {Decision.SPAM: "Yes", Decision.HAM: "No", Decision.UNSURE: "Unsure"}


@dataclass(frozen=True)
class Ruling:
    """`reasons` are words of the message, so they go into no header."""

    outcome: Decision
    score: float
    threshold: float
    reasons: list[tuple[str, float]]

    @classmethod
    def on(cls, raw: bytes, rule: DecisionRule, explain: bool) -> "Ruling":
        [verdict] = score_rows(rule.model, [raw], explain)
        if verdict.score is None:
            raise InputError(verdict.problem)
        outcome = rule.outcome(verdict.score)
        threshold = round(rule.model.threshold, DECIMALS)
        # Exim compares the two figures itself, so rounding must leave the score on its side.
        score = round(verdict.score, DECIMALS)
        step = 10**-DECIMALS
        is_spam = outcome is Decision.SPAM
        score = max(score, threshold + step) if is_spam else min(score, threshold - step)
        return cls(outcome, score, threshold, verdict.reasons)

    @property
    def is_spam(self) -> bool:
        return self.outcome is Decision.SPAM

    @property
    def symbol(self) -> str:
        return f"ADVGAME_{self.outcome.name}"

    @property
    def figures(self) -> tuple[str, str]:
        """The score and the threshold."""
        return f"{self.score:.{DECIMALS}f}", f"{self.threshold:.{DECIMALS}f}"

    def headers(self) -> list[str]:
        score, threshold = self.figures
        status = f"{STATUSES[self.outcome]}, score={score} required={threshold} tests={self.symbol}"
        return [f"X-Spam-Flag: {'YES' if self.is_spam else 'NO'}", f"X-Spam-Status: {status}"]

    def report(self) -> bytes:
        """Return a few lines of plain ASCII, which Exim may fold into a header."""
        score, threshold = self.figures
        lines = [f"advgame: {self.outcome.name.lower()}, {score} against {threshold}".encode()]
        lines += [
            b"%+8.3f %b" % (part, word.encode("unicode_escape")) for word, part in self.reasons
        ]
        return b"\n".join(lines) + b"\n"
