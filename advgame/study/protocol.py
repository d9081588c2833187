"""Section 5 of the paper: what is fitted on what."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

from advgame.data.dataset import Dataset
from advgame.study.methods import METHODS
from advgame.study.summary import Outcomes, compare_methods, compare_settings
from advgame.study.tasks import Task, TaskRunner
from advgame.study.trials import RECALLS, Setting, TrialOutcome, periods

MAX_FOLDS = 5

# These follow the study's seed in a draw's seed, so that the three kinds are independent.
TUNING_STREAM = 0
TESTING_STREAM = 1
TIMING_STREAM = 2


@dataclass
class Design:
    """The size of the study. `conf/reproduce.yaml` explains the fields."""

    size: int
    tuning_draws: int
    first_draws: int
    draws: int
    regs: list[float]
    stride: int
    timed_sizes: list[int]


@dataclass
class Study:
    """Tunes every method, and then runs the paper's four experiments."""

    pool: Dataset  # the oldest rows, from which training sets are drawn
    test: Dataset  # the later rows, in order of arrival
    all_rows: Dataset  # for timing, which needs more rows than the pool has
    design: Design
    seed: int
    task_folder: Path
    jobs: int = -1

    def __post_init__(self) -> None:
        self._runner = TaskRunner(self.task_folder, self.jobs)

    def run(self) -> dict[str, Any]:
        """Return all numbers of the study, as `study.json` holds them."""
        has_sizes = "size" in self.pool.extras
        methods = [name for name, method in METHODS.items() if has_sizes or not method.with_costs]
        tuned = self._tune(methods)
        outcomes = self._test_on_draws("draws", self.design.draws, tuned)

        # The methods with costs are meant for the storage experiment.
        without_costs = [setting for setting in tuned if not METHODS[setting.method].with_costs]
        strength = self._strength_experiment(without_costs)
        future = self._future_experiment(without_costs, outcomes)
        time = self._time_experiment(without_costs)
        storage = None
        if has_sizes:
            storage = {"recalls": RECALLS, "methods": compare_methods(outcomes, "storage")}
        return {
            "tuned": {
                setting.method: {"reg": setting.reg, "strength": setting.strength}
                for setting in tuned
            },
            "auc": compare_methods(outcomes, "auc"),
            "strength": strength,
            "future": future,
            "time": time,
            "storage": storage,
            "fits": self._runner.n_fits,
            "fits_short_of_tolerance": self._runner.n_unconverged,
        }

    def _tune(self, methods: list[str]) -> list[Setting]:
        """Return each method's setting with the best cross-validated AUC on the pool."""
        folds = self._folds()
        tasks = [task for method in methods for task in self._tuning_tasks(method, folds)]
        outcomes = self._run("tuning", tasks)
        tuned = []
        for method in methods:
            aucs = [[outcome["auc"] for outcome in draw] for draw in outcomes[method]]
            best = int(np.mean(aucs, axis=0).argmax())
            tuned.append(self._grid(method)[best])
        return tuned

    def _folds(self) -> list[tuple[Dataset, Dataset]]:
        """Cut the pool into pairs of training and held-out rows."""
        labels = self.pool.labels
        n_folds = min(MAX_FOLDS, np.bincount(labels).min())  # each holds out both classes
        splitter = StratifiedKFold(n_folds, shuffle=True, random_state=self.seed)
        return [
            (self.pool.rows(train), self.pool.rows(held_out))
            for train, held_out in splitter.split(labels, labels)
        ]

    def _tuning_tasks(self, method: str, folds: list[tuple[Dataset, Dataset]]) -> list[Task]:
        """Try the whole grid on draws of the study's size from each fold's training rows."""
        return [
            Task(
                name=f"{method} {fold}.{draw}",
                pool=train,
                size=self.design.size,
                seed=(self.seed, TUNING_STREAM, fold, draw),
                test=held_out,
                settings=self._grid(method),
            )
            for fold, (train, held_out) in enumerate(folds)
            for draw in range(self.design.tuning_draws)
        ]

    def _grid(self, method: str) -> list[Setting]:
        return [
            Setting(method=method, reg=reg, strength=strength)
            for reg in self.design.regs
            for strength in self._strengths(method)
        ]

    def _strengths(self, method: str) -> tuple[Any, ...]:
        return METHODS[method].strengths[:: self.design.stride]

    def _strength_experiment(self, tuned: list[Setting]) -> dict[str, Any]:
        """Measure the AUC at each λ− or K, with λ+ as tuned."""
        settings = [
            replace(setting, strength=strength)
            for setting in tuned
            for strength in self._strengths(setting.method)
        ]
        outcomes = self._test_on_draws("strengths", self.design.first_draws, settings)
        summaries = compare_settings(outcomes)
        for method, summary in summaries.items():
            summary["values"] = self._strengths(method)
        return summaries

    def _future_experiment(self, tuned: list[Setting], outcomes: Outcomes) -> dict[str, Any]:
        """Sum up the AUC in each period of the test set."""
        period_ends = [int(rows[-1]) + 1 for rows in periods(self.test)]
        compared = {setting.method: outcomes[setting.method] for setting in tuned}
        return {"rows": period_ends, "methods": compare_methods(compared, "future")}

    def _time_experiment(self, tuned: list[Setting]) -> dict[str, Any]:
        """Time one fit of each method at each size."""
        sizes = sorted({min(size, len(self.all_rows)) for size in self.design.timed_sizes})
        tasks = [
            Task(
                name=str(index),
                pool=self.all_rows,
                size=size,
                seed=(self.seed, TIMING_STREAM),
                test=None,
                settings=tuned,
            )
            for index, size in enumerate(sizes)
        ]
        seconds = {}
        for method, draws in self._run("times", tasks).items():
            seconds[method] = [outcome["seconds"] for [outcome] in draws]
        return {"rows": sizes, "methods": seconds}

    def _test_on_draws(self, stage: str, n_draws: int, settings: list[Setting]) -> Outcomes:
        """Fit every setting on each draw from the pool, and measure it on the test set."""
        tasks = [
            Task(
                name=str(draw),
                pool=self.pool,
                size=self.design.size,
                seed=(self.seed, TESTING_STREAM, draw),
                test=self.test,
                settings=settings,
            )
            for draw in range(n_draws)
        ]
        return self._run(stage, tasks)

    def _run(self, stage: str, tasks: list[Task]) -> Outcomes:
        """Run tasks, each of which is one draw, and sort their outcomes by method."""
        by_method: Outcomes = {}
        tasks = [part for task in tasks for part in _by_origin(task)]
        for task, outcomes in zip(tasks, self._runner.run(stage, tasks), strict=True):
            this_draw: dict[str, list[TrialOutcome]] = {}
            for setting, outcome in zip(task.settings, outcomes, strict=True):
                this_draw.setdefault(setting.method, []).append(outcome)
            for method, method_outcomes in this_draw.items():
                by_method.setdefault(method, []).append(method_outcomes)
        return by_method


def _by_origin(task: Task) -> list[Task]:
    """Set the paper's methods apart from ours. A stored study may have results for those alone."""
    in_paper = [setting for setting in task.settings if METHODS[setting.method].is_in_paper]
    others = [setting for setting in task.settings if setting not in in_paper]
    parts = [replace(task, settings=in_paper), replace(task, name=f"{task.name}+", settings=others)]
    return [part for part in parts if part.settings]
