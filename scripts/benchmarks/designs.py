"""Designs against added words, by forward validation within the sample's training mail."""

from argparse import Namespace
from dataclasses import replace

from advgame.data.options import Notes
from advgame.pipeline.prepare import prepare
from advgame.pipeline.tune import TRIAL_OPTIONS
from advgame.training.overrides import configure
from advgame.training.schema import Config, validate

NO_FLOOR = "learner.lower=null"
DESIGNS = {
    "logistic regression": (NO_FLOOR, "adversary.reg=1e9"),
    "w ≥ 0": ("learner.lower=0", "adversary.reg=1e9"),
    "Nash, insert": (NO_FLOOR, "adversary.reg=0.2"),
    "Nash, insert, 30% adapt": (NO_FLOOR, "adversary.reg=0.04", "adversary.share=0.3"),
    "minimax, insert": (NO_FLOOR, "game=minimax", "adversary.reg=0.1"),
    "the floor alone": ("learner.lower=-0.03", "adversary.reg=1e9"),
    "the floor, Nash, insert": ("learner.lower=-0.03", "adversary.reg=3"),
    "the floor, minimax, insert": ("learner.lower=-0.03", "game=minimax", "adversary.reg=0.3"),
}


def run(options: Namespace) -> None:
    for name, overrides in [*DESIGNS.items()][:: 4 if options.quick else 1]:
        config = validate(configure("train", ["learner.reg=10", *overrides]), Config)
        prepared = prepare(config, Notes())
        recipe = replace(prepared.recipe, options=TRIAL_OPTIONS)
        folds = prepared.training.folds
        models = [recipe.train(fold.problem) for fold in folds]
        print(f"{name:<28}{prepared.objective.score(folds, models):.3f}", flush=True)
