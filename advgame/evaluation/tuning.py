"""Chooses settings by climbing one ladder of values after another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from advgame.evaluation.validation import Fit, Settings, Validation
from advgame.progress import progress

LEARNER_REGS = (1000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03)
ROUNDS = 2
PATIENCE = 2  # rungs without a gain, after which a direction is given up
MARGIN = 1e-3  # a smaller gain is noise, and no reason to leave the default


@dataclass
class Tuned:
    """The best settings, their validation score, and every trial."""

    settings: Settings
    score: float | None = None
    trials: list[dict[str, Any]] = field(default_factory=list)


def tune(
    validation: Validation, fit: Fit, start: Settings, ladders: Mapping[str, Sequence], title: str
) -> Tuned:
    """From `start`, move each setting that has a ladder while the validation score rises.

    Every fit starts from the best models so far.
    """
    best, models = start, validation.fit(fit, start)
    top = validation.score(models)
    trials = [start | {"score": top}]
    margin = MARGIN if validation.objective == "robust" else MARGIN / 100
    with progress(None, f"Tuning {title}", "settings", leave=False) as bar:
        for key, way in [(key, way) for key in ladders for way in (1, -1)] * ROUNDS:
            ladder, misses = list(ladders[key])[::way], 0
            for value in ladder[ladder.index(best[key]) + 1 :]:
                settings = best | {key: value}
                misses += 1
                if not any(settings.items() <= trial.items() for trial in trials):
                    fitted = validation.fit(fit, settings, models)
                    trials.append(settings | {"score": (score := validation.score(fitted))})
                    bar.update()
                    if score > top + margin:
                        best, models, top, misses = settings, fitted, score, 0
                if misses >= PATIENCE:
                    break
    return Tuned(best, top, trials)
