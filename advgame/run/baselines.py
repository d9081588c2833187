"""Tunes, fits and calibrates the baselines, in the workers while the first process goes on."""

from dataclasses import dataclass, replace
from pathlib import Path

from advgame.filter.calibration import Calibration
from advgame.filter.model import Filter
from advgame.methods.baselines.lineup import BASELINES, baseline_methods, best_two
from advgame.methods.method import Method
from advgame.methods.problem import EncodedSet, Fold, TrainingSet
from advgame.run.calibrate import calibrate_fit
from advgame.run.objective import Objective
from advgame.run.search import Tuned, tune
from advgame.run.store import FitStore
from advgame.system.progress import progress
from advgame.system.workers import Workers

MOST_SETBACKS = 2  # values that score worse, after which tuning turns back
RETRAINING_SETBACKS = 1  # its values lie twice as far apart


@dataclass(frozen=True)
class FittedBaseline:
    """A baseline's settings, and its calibrated members for each of the sets of rows."""

    tuned: Tuned
    calibrations: list[Calibration]


class Baselines:
    """Begins the baselines' fits to each of some `sets` of rows, with settings from `sample`.

    Args:
        chosen: The baselines with their settings, if they are not to be tuned.
        folder, digest: As for a `FitStore`.
        wants_all: Whether to tune the whole line-up, and not only its best two.
    """

    def __init__(
        self,
        sample: TrainingSet,
        sets: list[TrainingSet],
        objective: Objective,
        workers: Workers,
        chosen: dict[str, Tuned] | None = None,
        folder: Path | None = None,
        digest: str = "",
        wants_all: bool = True,
    ) -> None:
        self.sets = sets
        methods = baseline_methods(objective.budgets, sample.encoder)
        names = methods if wants_all else best_two(methods)
        self.methods = {name: methods[name] for name in (names if chosen is None else chosen)}
        self._fitted: dict[str, FittedBaseline] = {}
        tasks = []
        for group in self._groups():
            first = group[0]
            method = methods[first]
            is_tuned = chosen is None and method.search_space()
            folds = _folds(first, _scaled_for(method, sample), workers) if is_tuned else []
            rows = [_encoded(first, _scaled_for(method, each), workers) for each in sets]
            store = FitStore(folder=None if folder is None else folder / first, digest=digest)
            tasks.append((group, method, chosen or {}, folds, rows, objective, store))
        self._results = workers.map_in_background(_fit_group, tasks)

    def tuned(self) -> dict[str, Tuned]:
        """Wait for all baselines, and return the settings of each."""
        efforts = {name: BASELINES[name].effort for name in self.methods}
        with progress(None, "Fitting the baselines", "baselines", sum(efforts.values())) as bar:
            for group in self._results:
                self._fitted |= group
                bar.update(sum(map(efforts.__getitem__, group)))
        return {name: self._fitted[name].tuned for name in self.methods}

    def beside(self, reference: Filter, rows: TrainingSet) -> dict[str, Filter]:
        """Wait for the baselines that were fitted to `rows`, as `reference` was."""
        place = [each.name for each in self.sets].index(rows.name)
        filters = {}
        for name, tuned in self.tuned().items():
            method = self.methods[name].with_settings(tuned.settings)
            calibration = self._fitted[name].calibrations[place]
            members = calibration.members
            if not members[0].encoder.numbers:  # a worker's copy would encode the test rows again
                members = [replace(members[0], encoder=_scaled_for(method, rows).encoder)]
            filters[name] = Filter(
                schema=reference.schema,
                members=members,
                threshold=calibration.threshold,
                certificate={},
                record=replace(reference.record, settings=method.settings()),
            )
        return filters

    def _groups(self) -> list[list[str]]:
        """Return the names that have one method, and so share its fits. The slowest come first."""
        groups: dict[str, list[str]] = {}
        for name in sorted(self.methods, key=lambda name: -BASELINES[name].effort):
            groups.setdefault(repr(self.methods[name]), []).append(name)
        return list(groups.values())


def _fit_group(
    names: list[str],
    method: Method,
    chosen: dict[str, Tuned],
    folds: list[Fold],
    sets: list[EncodedSet],
    objective: Objective,
    store: FitStore,
) -> dict[str, FittedBaseline]:
    """Tune one method for each of its objectives, and fit it to each set."""
    fitted = {}
    for name in names:
        tuned = chosen.get(name) or _tuned(name, method, folds, objective, store)
        best = method.with_settings(tuned.settings)
        fits = store.get(best, [rows.problem for rows in sets])
        calibrations = [
            calibrate_fit(best, fit, rows, objective.target_fpr, store)[0]
            for fit, rows in zip(fits, sets, strict=True)
        ]
        fitted[name] = FittedBaseline(tuned, calibrations)
    return fitted


def _tuned(
    name: str, method: Method, folds: list[Fold], objective: Objective, store: FitStore
) -> Tuned:
    """Tune a baseline as the game is, or without attacks to show the true price of robustness."""
    baseline = BASELINES[name]
    if baseline.is_for_clean_data:
        objective = replace(objective, budgets=[0])
    most_setbacks = RETRAINING_SETBACKS if baseline.is_retrained else MOST_SETBACKS
    return tune(method, folds, objective, store, most_setbacks=most_setbacks)


def _scaled_for(method: Method, rows: TrainingSet) -> TrainingSet:
    return rows.scaled if method.needs_scaling else rows


def _folds(name: str, rows: TrainingSet, workers: Workers) -> list[Fold]:
    """Retraining takes many fits, so it has only the last fold that can validate it."""
    folds = [fold.unordered() for fold in rows.folds(workers)]
    if not BASELINES[name].is_retrained:
        return folds
    usable = [fold for fold in folds if fold.has_both_classes]
    return usable[-1:] or folds


def _encoded(name: str, rows: TrainingSet, workers: Workers) -> EncodedSet:
    return EncodedSet(
        replace(rows.problem, texts=None), _folds(name, rows, workers), rows.views.unordered()
    )
