"""Section 5 of the paper: what is fitted on what, and how the results are summed up."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed, parallel_config
from sklearn.model_selection import StratifiedKFold

from advgame.data.dataset import Dataset
from advgame.files import write_json
from advgame.progress import progress
from advgame.study.methods import METHODS, REFERENCE
from advgame.study.trials import RECALLS, Choice, draw, periods, trial

FOLDS = 5
Task = tuple[Callable[[], Dataset], Dataset | None, list[Choice]]
Trials = list[list[dict[str, Any]]]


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
    """Runs the experiments. Every finished task is a file in `cache`, and is not run again."""

    pool: Dataset
    test: Dataset
    whole: Dataset
    design: Design
    seed: int
    cache: Path
    jobs: int = -1

    def run(self) -> dict[str, Any]:
        """Return all numbers of the study."""
        self.fits = self.short = 0
        names = [n for n, m in METHODS.items() if "size" in self.pool.extras or not m.with_costs]
        tuned = self._tune(names)
        plain = [tuned[name] for name in names if not METHODS[name].with_costs]
        found = self._by_method(
            "draws", self._draws(self.design.draws), self.test, [*tuned.values()]
        )
        ends = [
            int(rows[-1]) + 1
            for rows in periods(self.test)
            if 0 < self.test.labels[rows].mean() < 1
        ]
        results = {
            "tuned": {name: {"reg": reg, "strength": own} for name, reg, own in tuned.values()},
            "auc": _compare(found, "auc"),
            "strength": self._strengths(plain),
            "future": {
                "rows": ends,
                "methods": _compare({n: found[n] for n, *_ in plain}, "future"),
            },
            "time": self._times(plain),
            "storage": None,
        }
        if "size" in self.pool.extras:
            results["storage"] = {"recalls": RECALLS, "methods": _compare(found, "storage")}
        return results | {"fits": self.fits, "fits_short_of_tolerance": self.short}

    def _tune(self, names: list[str]) -> dict[str, Choice]:
        """Cross-validate on the pool, with draws of the study's size from the training folds."""
        y, design = self.pool.labels, self.design
        cuts = StratifiedKFold(min(FOLDS, *np.bincount(y)), shuffle=True, random_state=self.seed)
        grids = {
            n: [*product([n], design.regs, METHODS[n].strengths[:: design.stride])] for n in names
        }
        folds = [(self.pool.rows(a), self.pool.rows(b)) for a, b in cuts.split(y, y)]
        tasks: dict[str, Task] = {
            f"{name} {k}.{turn}": (
                partial(draw, train, design.size, self.seed, 0, k, turn),
                held,
                grid,
            )
            for name, grid in grids.items()
            for (k, (train, held)), turn in product(enumerate(folds), range(design.tuning_draws))
        }
        done, best = self._execute("tuning", tasks), {}
        for name, grid in grids.items():
            own = [fits for key, fits in done.items() if key.rpartition(" ")[0] == name]
            best[name] = grid[int(np.mean([[f["auc"] for f in fits] for fits in own], 0).argmax())]
        return best

    def _strengths(self, tuned: list[Choice]) -> dict[str, Any]:
        ranges = {name: METHODS[name].strengths[:: self.design.stride] for name, *_ in tuned}
        choices = [(name, reg, own) for name, reg, _ in tuned for own in ranges[name]]
        found = self._by_method(
            "strengths", self._draws(self.design.first_draws), self.test, choices
        )
        return {
            name: own | {"values": ranges[name]}
            for name, own in _compare(found, "auc", True).items()
        }

    def _times(self, tuned: list[Choice]) -> dict[str, Any]:
        sizes = sorted({min(size, len(self.whole)) for size in self.design.timed_sizes})
        draws = [partial(draw, self.whole, size, self.seed, 2) for size in sizes]
        found = self._by_method("times", draws, None, tuned)
        return {
            "rows": sizes,
            "methods": {n: [fits[0]["seconds"] for fits in own] for n, own in found.items()},
        }

    def _draws(self, count: int) -> list[Any]:
        return [partial(draw, self.pool, self.design.size, self.seed, 1, k) for k in range(count)]

    def _by_method(
        self, stage: str, draws: list[Any], test: Dataset | None, choices: list[Choice]
    ) -> dict[str, Trials]:
        """Fit every choice on every draw, and return each method's fits, draw by draw."""
        done = self._execute(stage, {str(k): (rows, test, choices) for k, rows in enumerate(draws)})
        return {
            name: [
                [f for f, c in zip(fits, choices, strict=True) if c[0] == name]
                for fits in done.values()
            ]
            for name, *_ in choices
        }

    def _execute(self, stage: str, tasks: dict[str, Task]) -> dict[str, list[dict[str, Any]]]:
        files = {key: self.cache / f"{stage} {key}.json" for key in tasks}
        due = [key for key in tasks if not files[key].exists()]

        def calls() -> Iterator[Any]:
            for key in due:
                rows, test, choices = tasks[key]
                yield delayed(_keep)(files[key], rows(), test, choices)

        with parallel_config("loky", inner_max_num_threads=1):
            finished = Parallel(self.jobs, return_as="generator_unordered")(calls())
            list(
                progress(
                    finished,
                    stage.title(),
                    "tasks",
                    total=len(tasks),
                    initial=len(tasks) - len(due),
                )
            )
        done = {key: json.loads(file.read_bytes()) for key, file in files.items()}
        self.fits += sum(map(len, done.values()))
        self.short += sum(fit["short"] for fits in done.values() for fit in fits)
        return done


def _keep(file: Path, train: Dataset, test: Dataset | None, choices: list[Choice]) -> None:
    write_json(file, trial(train, test, choices))


def _compare(found: dict[str, Trials], key: str, several: bool = False) -> dict[str, Any]:
    """Return means with standard errors, and the same of the paired differences."""
    tables = {
        name: np.array([[fit[key] for fit in fits] if several else fits[0][key] for fits in own])
        for name, own in found.items()
    }
    summary = {}
    for name, table in tables.items():
        pairs = (
            ("mean", "error", table),
            ("difference", "difference_error", table - tables[REFERENCE]),
        )
        summary[name] = {
            label: figure.tolist()
            for mean, error, own in pairs
            for label, figure in (
                (mean, own.mean(0)),
                (error, own.std(0, ddof=1) / len(own) ** 0.5),
            )
        }
    return summary
