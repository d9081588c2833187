"""The content of a report: a filter beside its baselines."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from advgame.attacks.attack import budget_of
from advgame.data.dataset import Dataset
from advgame.evaluation.assessment import Assessment, assess
from advgame.evaluation.baselines.lineup import BASELINES
from advgame.evaluation.disguised import Disguised, under_disguises
from advgame.evaluation.examples import Example, Strongest, attacked_examples, strongest_features
from advgame.evaluation.per_message import PerMessage, per_message
from advgame.evaluation.sweep import attack_sweeps
from advgame.evaluation.verdict import (
    OURS,
    AttackSummary,
    Comparison,
    Contest,
    contests,
    doubts,
    verdict,
)
from advgame.files import strict_json
from advgame.filter.model import Filter
from advgame.filter.text_scorer import TextScorer
from advgame.rigour import EXACT
from advgame.threats.registry import threat_of


@dataclass(frozen=True, kw_only=True)
class Report:
    """What `report.html` shows.

    Attributes:
        data: The tested rows in a sentence.
        attack: The name of the attack that the filter was trained for.
        attacker: That attacker in plain words.
        models: The filter, under the name `OURS`, and then its baselines.
        learner: The kind of the filter's scorer.
        disguises: Only where the rows' raw text is at hand.
    """

    verdict: list[str]
    contests: list[Contest]
    data: str
    caveats: list[str]
    target_fpr: float
    attack: str
    attacks: dict[str, AttackSummary]
    models: dict[str, Assessment]
    certificate: dict[str, Any]
    learner: str
    attacker: list[str]
    strongest: Strongest | None
    examples: list[Example]
    disguises: Disguised | None
    per_message: PerMessage | None

    @property
    def lowest_recall(self) -> float:
        """The least that the filter catches at its own threshold, against its own attacker."""
        return min(self.models[OURS].attacks[self.attack].saved.recall)

    def export(self) -> dict[str, Any]:
        """Return the content of `report.json`."""
        models = {name: assessment.export() for name, assessment in self.models.items()}
        return asdict(self) | {"models": models, "lowest_recall": self.lowest_recall}

    def excerpt(self) -> dict[str, Any]:
        """Return the part of `export` that a run's `result.json` repeats."""
        whole = self.export()
        models = {
            name: {"title": model["title"], "attacks": {self.attack: model["attacks"][self.attack]}}
            for name, model in whole["models"].items()
        }
        repeated = ("verdict", "contests", "attack", "attacks", "target_fpr")
        return {key: whole[key] for key in repeated} | {"models": models}


def build_report(
    model: Filter,
    wait_for_baselines: Callable[[], dict[str, Filter]],
    data: Dataset,
    budgets: list[int] | None,
    caveats: list[str],
) -> Report:
    """Attack `model` and each of its baselines, on rows that they have not seen.

    `wait_for_baselines` is called late, so that workers can train them meanwhile.
    """
    suite = threat_of(model).attacks(model.encoder)
    sweeps = attack_sweeps(model, budgets)
    views = model.encoder.transform_views(data.records)
    models = {OURS: assess(model, OURS, data, views, sweeps)}
    attacks = {}
    for name, sweep in sweeps.items():
        rigour = models[OURS].attacks[name].rigour
        attacks[name] = AttackSummary(sweep.title, sweep.budgets, rigour == EXACT, rigour)
    assumed = suite.assumed
    messages = per_message(model, data)
    mildest_budget = budget_of(attacks[assumed.name].mildest_budget)
    examples = attacked_examples(model, data, assumed, mildest_budget)
    disguises = under_disguises(model, data)

    for name, baseline in wait_for_baselines().items():
        has_same_features = baseline.encoder is model.encoder
        its_views = views if has_same_features else baseline.encoder.transform_views(data.records)
        models[name] = assess(baseline, BASELINES[name].title, data, its_views, sweeps)
    comparison = Comparison(suite, attacks, models, model.record.target_fpr)
    paragraphs = verdict(comparison) + doubts(int(data.labels.sum()))
    if messages is not None and isinstance(model.scorer, TextScorer) and not messages.has_passages:
        paragraphs.append(
            "These words have no order, so there are no passages to score, and enough pasted text "
            "beats the filter."
        )
    return Report(
        verdict=paragraphs,
        contests=contests(comparison),
        per_message=messages,
        data=data.describe(),
        caveats=caveats,
        target_fpr=model.record.target_fpr,
        attack=assumed.name,
        attacks=attacks,
        models=models,
        certificate=strict_json(model.certificate),
        learner=model.scorer.kind,
        attacker=model.record.assumed,
        strongest=strongest_features(model, data),
        examples=examples,
        disguises=disguises,
    )
