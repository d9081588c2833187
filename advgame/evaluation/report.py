"""The content of a report: a filter beside its baselines."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from advgame.data.attacker import Attacker
from advgame.data.dataset import Dataset
from advgame.evaluation import attacks, baselines
from advgame.evaluation.assessment import Series, assess
from advgame.evaluation.attacks import Attacks
from advgame.filter.model import Filter

OURS = "advgame"
STRONGEST, EXAMPLES = 15, 5
STRENGTHS = [0, 0.1, 1, 10]


def attack(model: Filter, rows: Any, name: str, k: int) -> Any:
    """Return the features of `rows` after an attack on `model`, for `model.scorer` to score.

    `name` is "add", "remove" or "both" for k words, or "columns" for k columns.
    """
    return _attacks(model).apply(name, model.features(rows), model.scorer.slopes, k)


def build_report(
    model: Filter,
    rivals: dict[str, Filter],
    data: Dataset,
    budgets: list[int] | None,
    rational: Callable[[Filter, Any, float], np.ndarray] | None,
    caveats: list[str],
) -> dict[str, Any]:
    """Attack each model afresh. `rational` is the game's adversary at some strength."""
    own, target = _attacks(model), model.training["target_fpr"]
    series = {
        name: Series(attacks.TITLES[name], own.budgets(name, budgets), partial(_attacked, name))
        for name in own.names
    }
    if rational is not None:
        series["rational"] = Series("strength of the game's adversary", STRENGTHS, rational)
    titles, exact = {OURS: OURS} | baselines.TITLES, model.scorer.kind == "linear"
    models = {
        name: {"title": titles[name], "settings": one.training["settings"]}
        | assess(one, data, series, target)
        for name, one in ({OURS: model} | rivals).items()
    }
    main = own.names[0]
    report = {
        "data": data.describe(),
        "caveats": caveats,
        "target_fpr": target,
        "attack": main,
        "attacks": {
            n: {"title": s.title, "budgets": s.budgets, "exact": exact} for n, s in series.items()
        },
        "lowest_recall": min(models[OURS]["attacks"][main]["saved"]["recall"]),
        "models": models,
        "certificate": model.certificate,
        "attacker": model.training["assumed"],
        "strongest": _strongest(model),
        "examples": _examples(model, data, main, series[main].budgets[:2][-1]),
    }
    return {"verdict": _verdict(report)} | report


def _attacks(model: Filter) -> Attacks:
    return Attacks(model.encoder, Attacker(**model.training["attacker"]))


def _attacked(name: str, model: Filter, x: Any, k: int) -> np.ndarray:
    return model.scorer(_attacks(model).apply(name, x, model.scorer.slopes, k))


def _strongest(model: Filter) -> dict[str, list]:
    w, found = model.scorer.slopes, {}
    for side, sign in (("positive", 1), ("negative", -1)):
        order = np.argsort(-sign * w, kind="stable")[:STRONGEST]
        found[side] = [[model.feature_names[j], float(w[j])] for j in order if sign * w[j] > 0]
    return found | {"at_floor": [int((w == w.min()).sum()), float(w.min())]}


def _examples(model: Filter, data: Dataset, name: str, k: int) -> list[dict[str, Any]]:
    """Show the attack on some positive rows, in the user's units."""
    positives = np.flatnonzero(data.labels)
    rows = positives[np.unique(np.linspace(0, len(positives) - 1, EXAMPLES).astype(int))]
    x, (centres, scales) = model.encoder.transform(data.records.rows(rows)), model.encoder.units
    moved, found = _attacks(model).apply(name, x, model.scorer.slopes, k), []
    scores = zip(model.scorer(x).tolist(), model.scorer(moved).tolist(), strict=True)
    old, new = (centres + scales * sparse.csr_array(part).toarray() for part in (x, moved))
    for row, before, after, (score, attacked) in zip(rows, old, new, scores, strict=True):
        changes = []
        for j in np.flatnonzero(before != after):
            feature = model.feature_names[j]
            number = len(model.encoder.places.get(feature, ())) == 1 and j >= len(
                model.encoder.vocabulary
            )
            sign = "+" if after[j] > before[j] else "−"
            changes.append(
                f"{feature}: {round(before[j], 9):g} → {round(after[j], 9):g}"
                if number
                else sign + feature
            )
        found.append(
            {"id": str(data.ids[row]), "score": score, "attacked": attacked, "changes": changes}
        )
    return found


def _verdict(report: dict[str, Any]) -> list[str]:
    """Say what robustness costs on clean data, and where a baseline wins."""
    models, main = report["models"], report["attack"]
    k, title = report["attacks"][main]["budgets"][-1], report["attacks"][main]["title"]
    ours, saved = models[OURS], models[OURS]["attacks"][main]["saved"]["recall"]
    lines = [
        f"At its saved threshold the filter flags {ours['fpr']:.1%} of the legitimate rows. It "
        f"catches {saved[0]:.0%} of the others, and {saved[-1]:.0%} with {k} {title}."
    ]
    others = [name for name in ("add", "remove") if name != main and name in report["attacks"]]
    for name in others * (main != "both"):
        about, recalls = report["attacks"][name], ours["attacks"][name]["saved"]["recall"]
        size = f"{about['budgets'][:2][-1]} {about['title']}"
        lines[0] += f" With {size}, which it was not trained for, it catches {recalls[:2][-1]:.0%}."
    if "clean" not in models:
        return [*lines, "There are no baselines, because the training data was not at hand."]
    own, plain = (models[name]["attacks"][main]["matched"]["recall"] for name in (OURS, "clean"))
    cost = round(100 * plain[0]) - round(100 * own[0])
    price = f"{cost} point{'s' * (cost > 1)} of recall" if cost > 0 else "no recall"
    lines.append(
        f"At {report['target_fpr']:.1%} false positives, robustness costs {price} on clean data: "
        f"{own[0]:.0%} against {plain[0]:.0%} for logistic regression tuned for clean data. "
        f"With {k} {title} it is {own[-1]:.0%} against {plain[-1]:.0%}."
    )
    for name in list(models)[1:]:
        wins = []
        for key, about in report["attacks"].items():
            pairs = zip(
                *(models[n]["attacks"][key]["matched"]["recall"] for n in (name, OURS)), strict=True
            )
            won = [k for k, (a, b) in zip(about["budgets"], pairs, strict=True) if a > b + 0.005]
            wins += ["on clean data"] * (key == main and 0 in won)
            if key != "rational" and (sizes := [str(k) for k in won if k]):
                wins.append(f"with {' or '.join(sizes)} {about['title']}")
        if wins:
            subject = models[name]["title"].replace("the same,", "logistic regression")
            lines.append(f"{subject.capitalize()} wins {'; '.join(wins)}.")
    return lines if len(lines) > 2 else [*lines, "No baseline wins against any of the attacks."]
