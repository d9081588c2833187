"""The figures that a decision rests on: what is caught, and how many alerts that takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from advgame.data.costs import STANDS_FOR
from advgame.data.dataset import Dataset
from advgame.filter.model import Filter
from advgame.report.assessment import UnderAttack

ALERTS_PER = 1000


@dataclass(frozen=True)
class ClassNames:
    """What the data calls its classes, each as a word that can stand before "rows"."""

    legitimate: str
    positive: str

    @classmethod
    def of(cls, model: Filter) -> "ClassNames":
        """A label such as 1 or "yes" means little without the name of its column."""
        label = model.schema.label
        defaults = ("legitimate", "positive")
        names = []
        for name, default in zip(model.classes, defaults, strict=True):
            if name.lstrip("-").isdigit() or name in ("true", "false", "yes", "no", ""):
                is_telling = name and label and label.lower() not in ("label", "class", "target")
                name = f"{label}={name}" if is_telling else default
            names.append(name)
        return cls(*names)


@dataclass(frozen=True, kw_only=True)
class HeadlineRow:
    """One budget of the assumed attack, at the filter's own threshold.

    Attributes:
        weighted_recall: By the rows' `data.learner_cost`, if they have one.
        precision: The share of the alerts that are right, or None without any.
        alerts: For each `ALERTS_PER` rows, at the tested data's mix of the classes.
    """

    budget: Any
    attack: str
    recall: float
    weighted_recall: float | None
    precision: float | None
    alerts: float
    bound_kind: str


def headline(attacked: UnderAttack, titles: dict[Any, str], data: Dataset) -> list[HeadlineRow]:
    """Return a row for each budget. `titles` has those budgets, each with its attack in words."""
    sizes = np.bincount(data.labels, data.extras.get(STANDS_FOR), minlength=2)
    saved = attacked.saved
    rows = []
    for place, (budget, title) in enumerate(titles.items()):
        false_alerts, true_alerts = sizes * [saved.fpr[place], saved.recall[place]]
        alerts = float(false_alerts + true_alerts)
        rows.append(
            HeadlineRow(
                budget=budget,
                attack=title,
                recall=saved.recall[place],
                weighted_recall=saved.weighted[place] if saved.weighted else None,
                precision=float(true_alerts / alerts) if alerts else None,
                alerts=float(ALERTS_PER * alerts / sizes.sum()),
                bound_kind=attacked.bound_kinds[place],
            )
        )
    return rows
