"""What a filter remembers of its training."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class TrainingRecord:
    """Plain values, so that scoring needs none of the classes that they came from.

    Attributes:
        learner, threat: The exports of the `LearnerSpec` and of the `ThreatModel`.
        settings: The values that tuning chose or that the user gave, by name.
        assumed: The attacker in plain words.
        costs: Each player's rule for the rows' cost factors.
        tuning: The `objective`, and the attack's `budgets` if the user gave any.
        rows: The training rows in a sentence.
        held_out_recall: That of the folds' models, at the threshold.
        last_date: The day of the latest training row.
    """

    learner: dict[str, Any] = field(default_factory=dict)
    threat: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    assumed: list[str]
    costs: dict[str, str] = field(default_factory=dict)
    tuning: dict[str, Any] = field(default_factory=dict)
    target_fpr: float
    rows: str = ""
    held_out_recall: float | None = None
    last_date: str | None = None
