"""A report in a few sentences: what robustness costs on clean data, and where a baseline wins."""

from dataclasses import dataclass
from typing import Any

from advgame.attacks.attack import AttackSuite, Combined
from advgame.evaluation.assessment import Assessment
from advgame.evaluation.baselines import CLEAN

OURS = "advgame"
LEAST_LEAD = 0.005  # in recall. A smaller one would not show in two decimals


@dataclass(frozen=True)
class AttackSummary:
    """An attack in a report. The budgets rise from 0. If not `exact`, it is a heuristic."""

    title: str
    budgets: list[Any]
    exact: bool

    @property
    def mildest_budget(self) -> Any:
        """The smallest budget above 0, or 0 if there is no other."""
        return self.budgets[1] if len(self.budgets) > 1 else 0


@dataclass(frozen=True)
class Comparison:
    """The figures that a verdict is drawn from, by the names of the attacks and of the models."""

    suite: AttackSuite
    attacks: dict[str, AttackSummary]
    models: dict[str, Assessment]
    target_fpr: float

    def matched_recalls(self, model: str, attack: str) -> list[float]:
        return self.models[model].attacks[attack].matched.recall

    @property
    def strongest_attack(self) -> str:
        """The assumed attack at its largest budget, as in "50 words added"."""
        assumed = self.attacks[self.suite.assumed.name]
        return f"{assumed.budgets[-1]} {assumed.title}"


def verdict(comparison: Comparison) -> list[str]:
    """Return the paragraphs."""
    lines = [_at_saved_threshold(comparison)]
    if CLEAN not in comparison.models:
        return [*lines, "There are no baselines, because the training data was not at hand."]
    lines.append(_price_of_robustness(comparison))
    wins = [_wins(comparison, name) for name in comparison.models if name != OURS]
    wins = [line for line in wins if line]
    return lines + (wins or ["No baseline wins against any of the attacks."])


def _at_saved_threshold(comparison: Comparison) -> str:
    suite = comparison.suite
    ours = comparison.models[OURS]
    recalls = ours.attacks[suite.assumed.name].saved.recall
    sentences = [
        f"At its saved threshold the filter flags {ours.clean.fpr:.1%} of the legitimate rows.",
        f"It catches {recalls[0]:.0%} of the others, "
        f"and {recalls[-1]:.0%} with {comparison.strongest_attack}.",
    ]
    for attack in suite.others:
        if isinstance(attack, Combined) or suite.assumed.includes(attack):
            continue
        tested = comparison.attacks[attack.name]
        recall = ours.attacks[attack.name].saved.recall[tested.budgets.index(tested.mildest_budget)]
        sentences.append(
            f"With {tested.mildest_budget} {tested.title}, which it was not trained for, "
            f"it catches {recall:.0%}."
        )
    return " ".join(sentences)


def _price_of_robustness(comparison: Comparison) -> str:
    ours = comparison.matched_recalls(OURS, comparison.suite.assumed.name)
    plain = comparison.matched_recalls(CLEAN, comparison.suite.assumed.name)
    points = round(100 * plain[0]) - round(100 * ours[0])
    if points <= 0:
        price = "no recall"
    else:
        price = "1 point of recall" if points == 1 else f"{points} points of recall"
    return (
        f"At {comparison.target_fpr:.1%} false positives, robustness costs {price} on clean data: "
        f"{ours[0]:.0%} against {plain[0]:.0%} for logistic regression tuned for clean data. "
        f"With {comparison.strongest_attack} it is {ours[-1]:.0%} against {plain[-1]:.0%}."
    )


def _wins(comparison: Comparison, baseline: str) -> str:
    """Say where a baseline beats the filter, or return "" if it does nowhere."""
    places = []
    for attack in comparison.suite.all:
        tested = comparison.attacks[attack.name]
        theirs = comparison.matched_recalls(baseline, attack.name)
        ours = comparison.matched_recalls(OURS, attack.name)
        won = [
            budget for k, budget in enumerate(tested.budgets) if theirs[k] > ours[k] + LEAST_LEAD
        ]
        if attack is comparison.suite.assumed and 0 in won:
            places.append("on clean data")
        sizes = [str(budget) for budget in won if budget > 0]
        if sizes:
            places.append(f"with {' or '.join(sizes)} {tested.title}")
    if not places:
        return ""
    subject = comparison.models[baseline].title.replace("the same,", "logistic regression")
    return f"{subject.capitalize()} wins {'; '.join(places)}."
