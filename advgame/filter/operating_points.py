"""The thresholds for other false-positive rates than the one that a filter was trained for."""

from bisect import bisect_right
from dataclasses import dataclass, field

from advgame.errors import InputError

RATE_SLACK = 1 + 1e-9  # 0.01 is not quite 1 / 100


@dataclass(frozen=True)
class OperatingPoints:
    """`thresholds[k]` aims at `rates[k]`. The rates rise from the lowest that the data supports."""

    rates: list[float] = field(default_factory=list)
    thresholds: list[float] = field(default_factory=list)

    @property
    def n_validated(self) -> int:
        """The number of legitimate rows behind the thresholds."""
        return round(1 / self.rates[0]) - 1 if self.rates else 0

    def threshold(self, fpr: float) -> float:
        """Return the threshold of the highest rate that is not above `fpr`."""
        if not 0 < fpr < 1:
            raise InputError(f"a false-positive rate must lie between 0 and 1, not {fpr}")
        threshold = self.nearest(fpr)
        if threshold is None:
            raise InputError(
                "the model holds no thresholds for other rates: train it again, without a threshold"
            )
        if fpr * RATE_SLACK < self.rates[0]:
            raise InputError(
                f"the model's data cannot support a false-positive rate of {fpr:g}: it had "
                f"{self.n_validated:,} legitimate rows to validate on, so the lowest "
                f"is 1 in {self.n_validated + 1:,}"
            )
        return threshold

    def nearest(self, fpr: float) -> float | None:
        """Return the threshold for `fpr`, or for the lowest rate if that is higher."""
        if not self.rates:
            return None
        return self.thresholds[max(0, bisect_right(self.rates, fpr * RATE_SLACK) - 1)]
