"""The content of a report: a filter beside its baselines."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from advgame.attacks.attack import AttackSuite, budget_of
from advgame.attacks.bound_kind import EXACT, HEURISTIC
from advgame.data.dataset import Dataset, described
from advgame.filter.members.text import TextScorer
from advgame.filter.model import Filter
from advgame.methods.baselines.lineup import BASELINES
from advgame.methods.threats.registry import threat_of
from advgame.methods.threats.threat import ThreatModel
from advgame.report.assessment import Assessment, RowsByClass, assess, exported
from advgame.report.between import recalls_between
from advgame.report.disguised import Disguised, under_disguises
from advgame.report.examples import Example, Strongest, rows_that_got_through, strongest_features
from advgame.report.headline import ClassNames, HeadlineRow, headline
from advgame.report.per_message import PerMessage, per_message
from advgame.report.sweep import attack_sweeps
from advgame.report.trade_off import TradeOff, trade_off
from advgame.report.verdict import (
    OURS,
    AttackSummary,
    Comparison,
    Contest,
    at_own_threshold,
    contests,
    doubts,
    price_of_robustness,
)
from advgame.system.files import strict_json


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
        between: The first member's recalls if actions also take values between the listed ones.
    """

    verdict: list[str]
    classes: ClassNames
    cost_column: str | None
    headline: list[HeadlineRow]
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
    examples: list[Example]
    strongest: Strongest | None = None
    disguises: Disguised | None = None
    per_message: PerMessage | None = None
    trade_off: TradeOff | None = None
    between: list[float] | None = None

    @property
    def lowest_recall(self) -> float:
        """The least that the filter catches at its own threshold, against its own attacker."""
        return min(self.models[OURS].attacks[self.attack].saved.recall)

    def export(self) -> dict[str, Any]:
        """Return the content of `report.json`."""
        models = {name: assessment.export() for name, assessment in self.models.items()}
        return exported(self) | {"models": models, "lowest_recall": self.lowest_recall}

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
    name: str = "The filter",
) -> Report:
    """Attack a filter of ours and each of its baselines, on rows that they have not seen.

    `wait_for_baselines` is called late, so that workers can train them meanwhile. The verdict
    calls the model by its `name`.
    """
    rows = RowsByClass.of(data)
    threat = threat_of(model)
    messages = per_message(model, rows)
    strongest = strongest_features(model, rows)
    disguises = under_disguises(model, data)
    suite = threat.attacks(model.encoder)
    report = attack_report(model, name, threat, suite, rows, budgets, caveats, wait_for_baselines)
    if messages is not None and isinstance(model.scorer, TextScorer) and not messages.has_passages:
        report.verdict.append(
            "These words have no order, so there are no passages to score, and enough pasted text "
            "beats the filter."
        )
    return replace(report, strongest=strongest, disguises=disguises, per_message=messages)


def attack_report(
    model: Filter,
    name: str,
    threat: ThreatModel,
    suite: AttackSuite,
    rows: RowsByClass,
    budgets: list[int] | None,
    caveats: list[str],
    wait_for_baselines: Callable[[], dict[str, Filter]] | None = None,
    title: str = OURS,
) -> Report:
    """Return the part of a report that needs no more than a model's scores."""
    sweeps = attack_sweeps(model, threat, suite, budgets)
    models = {OURS: assess(model, title, rows, sweeps)}
    attacks = {}
    for key, sweep in sweeps.items():
        bound_kind = models[OURS].attacks[key].bound_kind
        attacks[key] = AttackSummary(sweep.title, sweep.budgets, bound_kind == EXACT, bound_kind)
    sizes = sweeps[suite.assumed.name].budgets
    examples = rows_that_got_through(model, rows, suite.assumed, list(map(budget_of, sizes)))
    between = recalls_between(model, threat, rows.positives, sizes)
    classes = ClassNames.of(model)
    by_share = trade_off(model, rows, sweeps, suite.assumed)
    baselines = {} if wait_for_baselines is None else wait_for_baselines()
    for key, baseline in baselines.items():
        models[key] = assess(baseline, BASELINES[key].title, rows, sweeps)

    comparison = Comparison(suite, attacks, models, model.record.target_fpr, classes)
    titles = {
        size: suite.assumed.describe(budget_of(size)) if size else "no attack" for size in sizes
    }
    paragraphs = [at_own_threshold(comparison, name)]
    if between is not None:
        paragraphs[0] += (
            f" With values between the listed ones too, it catches {between[-1]:.0%} ({HEURISTIC})."
        )
    if wait_for_baselines is not None:
        paragraphs.append(price_of_robustness(comparison))
    return Report(
        verdict=paragraphs + doubts(int(rows.data.labels.sum())),
        classes=classes,
        cost_column=rows.data.schema.learner_cost,
        headline=headline(models[OURS].attacks[suite.assumed.name], titles, rows.data),
        contests=contests(comparison),
        data=described(rows.data.labels, rows.data.dates, (classes.positive, classes.legitimate)),
        caveats=caveats,
        target_fpr=model.record.target_fpr,
        attack=suite.assumed.name,
        attacks=attacks,
        models=models,
        certificate=strict_json(model.certificate),
        learner=model.scorer.kind,
        attacker=model.record.assumed,
        examples=examples,
        trade_off=by_share,
        between=between,
    )
