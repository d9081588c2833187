"""What a run decides from its data: the split, the game, the settings and the threshold."""

import json
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from advgame.data.costs import Costs
from advgame.data.encoder import Encoder
from advgame.data.leaks import telling_columns
from advgame.data.options import Notes
from advgame.data.read import read
from advgame.data.sample import SPLIT_DATE
from advgame.data.split import hold_out
from advgame.errors import InputError
from advgame.evaluation.baselines import fit_baselines, tune_baselines
from advgame.evaluation.threshold import rows_needed
from advgame.evaluation.tuning import Tuned, tune
from advgame.evaluation.validation import Problem, Validation
from advgame.files import write_json
from advgame.filter.model import Filter
from advgame.players.learner import Learner
from advgame.solvers.result import Result
from advgame.training.choices import choose_recipe, open_settings
from advgame.training.recipe import LINEAR
from advgame.training.schema import Config


class Plan:
    """Reads and splits the data.

    `held` is the problem without the test rows. `final` is the one whose model is saved: all rows
    of a user's data, and the training rows of the sample.
    """

    def __init__(self, config: Config) -> None:
        if not 0 < config.target_fpr < 1:
            raise InputError(f"target_fpr must lie between 0 and 1, not {config.target_fpr}")
        self.config, self.notes, options = config, Notes(), config.data
        self.refits = options.path is not None
        if not self.refits and options.split_date is None:
            options = replace(options, split_date=SPLIT_DATE)
        data = read(options, self.notes)
        split = hold_out(data, options, config.seed, self.notes)
        train, self.test = data.rows(split.train), data.rows(split.test)
        self.data = data if self.refits else train
        if telling := telling_columns(train):
            self.notes.say(
                f"Warning: {', '.join(map(repr, telling[:10]))} gives the label away by itself. "
                "If a column will not be known in production, list it in data.drop"
            )
        encoder = Encoder.fit(train.records)
        self.recipe = choose_recipe(config.learner, config.adversary, config.game, encoder)
        self.validation = Validation(
            train,
            Costs(**asdict(config.costs)),
            self.recipe.attacker,
            config.target_fpr,
            config.tuning.budgets,
            config.tuning.objective,
            config.seed,
        )
        self.held = self.validation.problem(train, encoder)
        self.held.attacks.budgets(self.held.attacks.names[0], config.tuning.budgets)
        self.final = self.validation.problem(data) if self.refits else self.held
        self.settings, self.ladders = open_settings(self.recipe, config.solver)
        self.tuned: dict[str, Tuned] = {}

    def tune(self, record: Path, store: bool) -> None:
        """Choose the open settings, or take them from the `record` of an interrupted run."""
        linear = self.recipe.learner["_target_"] == LINEAR
        wanted = linear if self.config.tune == "auto" else self.config.tune
        if record.exists():
            self.tuned = {
                name: Tuned(**one) for name, one in json.loads(record.read_bytes()).items()
            }
        elif wanted and (self.ladders or self.config.tune is True):
            own = tune(self.validation, self.recipe.trial, self.settings, self.ladders, "the game")
            self.tuned = {"game": own} | tune_baselines(self.validation)
            if store:
                write_json(record, {name: asdict(one) for name, one in self.tuned.items()})
        if self.tuned:
            self.settings = self.tuned["game"].settings
        lines = self.recipe.describe(self.final.encoder, self.settings)
        self.notes.say(f"The attacker {'; '.join(lines)}")

    @cached_property
    def threshold(self) -> float:
        """The threshold from the out-of-sample scores of the legitimate training rows."""
        target = self.config.target_fpr
        count = sum(fold.negatives.shape[0] for fold in self.validation.folds)
        if count < rows_needed(target):
            self.notes.say(
                f"Warning: too few legitimate rows to support target_fpr={target:g}. It needs "
                f"{rows_needed(target):,} out-of-sample scores, and there are {count:,}: "
                f"expect about {1 / (count + 1):.1%} false positives"
            )
        return self.validation.threshold("game", self.recipe.trial, self.settings)

    def filter(self, problem: Problem, learner: Learner, result: Result) -> Filter:
        """Return the filter of a learner that has been trained on `held` or `final`."""
        rows = self.data if problem is self.final else self.validation.data
        days = rows.dates[~np.isnat(rows.dates)]
        training = asdict(self.recipe) | {
            "settings": self.settings,
            "assumed": self.recipe.describe(problem.encoder, self.settings),
            "costs": asdict(self.config.costs),
            "tuning": asdict(self.config.tuning),
            "target_fpr": self.config.target_fpr,
            "rows": rows.describe(),
            "last_date": str(days.max()) if len(days) else None,
        }
        scorer = self.recipe.scorer(learner, problem.x.shape[1])
        certificate = asdict(result.certificate)
        return Filter(rows.schema, problem.encoder, scorer, self.threshold, certificate, training)

    def baselines(self, problem: Problem, model: Filter) -> dict[str, Filter]:
        """Return the tuned baselines, or just logistic regression with the game's λ+."""
        chosen = {name: one.settings for name, one in self.tuned.items() if name != "game"}
        chosen = chosen or {"clean": {"learner_reg": self.settings["learner_reg"]}}
        return fit_baselines(self.validation, problem, chosen, model)
