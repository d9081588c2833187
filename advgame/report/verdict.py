"""A report in short: what robustness costs on clean data, and who wins under each attack."""

from dataclasses import dataclass, replace
from typing import Any

from advgame.attacks.attack import AttackSuite, Combined, budget_of
from advgame.methods.baselines.lineup import BASELINES, CLEAN, PLAIN_TREES
from advgame.report.assessment import Assessment
from advgame.report.headline import ClassNames
from advgame.report.sweep import ANY_AMOUNT, PASTE, PASTE_AND_MISSPELL, RATIONAL

OURS = "advgame"
# The price of robustness is measured against the best of these.
USUAL_FILTERS = {
    PLAIN_TREES: "plain boosted trees",
    CLEAN: "logistic regression tuned for clean data",
    "tfidf": "TF-IDF with a linear SVM",
}
FEW_POSITIVES = 100  # below this, a 95% interval of a recall can be wider than ±10 points
LEAST_LEAD = 0.005  # in recall. A smaller one would not show in two decimals


@dataclass(frozen=True)
class AttackSummary:
    """An attack in a report. The budgets rise from 0. `bound_kind` is the filter's."""

    title: str
    budgets: list[Any]
    exact: bool
    bound_kind: str

    @property
    def mildest_budget(self) -> Any:
        """The smallest budget above 0, or 0 if there is no other."""
        return self.budgets[1] if len(self.budgets) > 1 else 0


@dataclass(frozen=True, kw_only=True)
class Contest:
    """The filter's recall under one attack, beside that of the best baseline there, if any."""

    attack: str
    recall: float
    bound_kind: str
    baseline: str | None = None
    baseline_recall: float | None = None
    baseline_bound_kind: str | None = None
    baseline_wins: bool = False


@dataclass(frozen=True)
class Comparison:
    """The figures that a verdict is drawn from, by the names of the attacks and of the models."""

    suite: AttackSuite
    attacks: dict[str, AttackSummary]
    models: dict[str, Assessment]
    target_fpr: float
    classes: ClassNames

    def matched_recalls(self, model: str, attack: str) -> list[float]:
        return self.models[model].attacks[attack].matched.recall

    @property
    def strongest_attack(self) -> str:
        """The assumed attack at its largest budget, as in "50 words added"."""
        assumed = self.suite.assumed
        return assumed.describe(budget_of(self.attacks[assumed.name].budgets[-1]))


def doubts(n_positives: int) -> list[str]:
    """Return a paragraph if chance may decide who wins."""
    if n_positives >= FEW_POSITIVES:
        return []
    points = round(100 / n_positives**0.5)  # two standard errors at a recall of a half
    return [
        f"Only {n_positives} positive rows were tested, so chance may move a recall by {points} "
        "points."
    ]


def contests(comparison: Comparison) -> list[Contest]:
    """Compare on clean data, at each size of the assumed attack and of pasting, and on others."""
    assumed = comparison.suite.assumed.name
    places = [(assumed, 0)]
    for name, attack in comparison.attacks.items():
        if name in (assumed, PASTE, PASTE_AND_MISSPELL):
            places += [(name, k) for k in range(1, len(attack.budgets))]
        elif name != RATIONAL and len(attack.budgets) > 1:
            places.append((name, 1))
    return [_contest(comparison, name, k) for name, k in places]


def at_own_threshold(comparison: Comparison, name: str) -> str:
    """Say what the model of that `name` flags and catches at its own threshold."""
    suite = comparison.suite
    ours = comparison.models[OURS]
    attacked = ours.attacks[suite.assumed.name]
    saved = attacked.saved
    recalls = saved.recall
    classes = comparison.classes
    under_attack = (
        f", and {recalls[-1]:.0%} with {comparison.strongest_attack} ({attacked.bound_kinds[-1]})"
        if comparison.attacks[suite.assumed.name].budgets != [0]
        else ""
    )
    sentences = [
        f"{name} flags {ours.clean.fpr:.1%} of the {classes.legitimate} rows at its own threshold.",
        f"It catches {recalls[0]:.0%} of the {classes.positive} ones{under_attack}.",
    ]
    if saved.fpr[-1] != saved.fpr[0]:
        sentences.append(
            f"Legitimate rows adapt too: it then flags {saved.fpr[-1]:.1%} of them, and errs on "
            f"{saved.error[-1]:.1%} of all rows."
        )
    for attack in suite.others:
        if isinstance(attack, Combined) or suite.assumed.includes(attack):
            continue
        tested = comparison.attacks[attack.name]
        if tested.mildest_budget == 0:
            continue
        recall = ours.attacks[attack.name].saved.recall[tested.budgets.index(tested.mildest_budget)]
        sentences.append(
            f"With {attack.describe(budget_of(tested.mildest_budget))}, which it was not trained "
            f"for, it catches {recall:.0%}."
        )
    return " ".join(sentences)


def price_of_robustness(comparison: Comparison) -> str:
    """Compare with the best usual filter, on clean data and under the strongest attack."""
    if USUAL_FILTERS.keys().isdisjoint(comparison.models):
        return "There are no baselines: they were turned off, or their data was not at hand."
    ours = comparison.matched_recalls(OURS, comparison.suite.assumed.name)
    baseline = max(
        (name for name in USUAL_FILTERS if name in comparison.models),
        key=lambda name: comparison.matched_recalls(name, comparison.suite.assumed.name)[0],
    )
    plain = comparison.matched_recalls(baseline, comparison.suite.assumed.name)
    points = round(100 * plain[0]) - round(100 * ours[0])
    if points <= 0:
        price = "no recall"
    else:
        price = "1 point of recall" if points == 1 else f"{points} points of recall"
    return (
        f"At {comparison.target_fpr:.1%} false positives, robustness costs {price} on clean data: "
        f"{ours[0]:.0%} against {plain[0]:.0%} for {USUAL_FILTERS[baseline]}. "
        f"With {comparison.strongest_attack} it is {ours[-1]:.0%} against {plain[-1]:.0%}."
    )


def _contest(comparison: Comparison, attack: str, k: int) -> Contest:
    def recall(model: str) -> float:
        return comparison.matched_recalls(model, attack)[k]

    def bound_kind(model: str) -> str:
        return comparison.models[model].attacks[attack].bound_kinds[k]

    budget = comparison.attacks[attack].budgets[k]
    if k == 0:
        title = "clean data"
    elif attack == PASTE:
        title = "any amount pasted" if budget == ANY_AMOUNT else f"{budget:,} words pasted"
    elif attack == PASTE_AND_MISSPELL:
        title = f"{budget} {comparison.attacks[attack].title}"
    else:
        title = comparison.suite.named(attack).describe(budget_of(budget))
    ours = Contest(attack=title, recall=recall(OURS), bound_kind=bound_kind(OURS))
    baselines = [name for name in comparison.models if name != OURS]
    if not baselines:
        return ours
    best = max(baselines, key=recall)
    return replace(
        ours,
        baseline=BASELINES[best].short_title,
        baseline_recall=recall(best),
        baseline_bound_kind=bound_kind(best),
        baseline_wins=recall(best) > ours.recall + LEAST_LEAD,
    )
