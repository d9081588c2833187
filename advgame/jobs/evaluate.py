"""A report on a saved filter."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from advgame.data.costs import Costs
from advgame.data.dataset import Dataset
from advgame.data.encoder import Encoder
from advgame.data.options import DataOptions, Notes
from advgame.data.read import read
from advgame.data.split import later_rows
from advgame.errors import InputError
from advgame.evaluation import baselines
from advgame.evaluation.objective import Objective
from advgame.evaluation.page import write_report
from advgame.evaluation.problem import TrainingSet
from advgame.evaluation.report import build_report
from advgame.filter.file import load, locate
from advgame.filter.model import Filter
from advgame.threats.registry import threat_of
from advgame.training.folder import Folder


def evaluate(
    model: str | PathLike,
    data: Any,
    out: str | PathLike | None = None,
    budgets: list[int] | None = None,
    train: Any = None,
    learner: Any = None,
) -> dict[str, Any]:
    """Do what `advgame evaluate` does, and return the content of `report.json`.

    Args:
        model: A model file, or the folder of a run.
        data: One or more paths of labelled data, or `DataOptions`.
        out: The folder for `report.html` and `report.json`.
        budgets: The sizes of the attacks. By default those that the model was tuned for.
        train: The paths of the training data. Without them, the baselines are those that a tuned
            run has left beside the model.
        learner: As for `load`.
    """
    if out is not None and Folder(Path(out)).config.exists() and Path(out, "report.json").exists():
        raise InputError(f"{out} holds the report of a run: give another folder")
    loaded = load(model, learner)
    notes = Notes()
    options = data if isinstance(data, DataOptions) else DataOptions(data)
    rows = read(options, notes, loaded.schema)
    if options.split_date is not None:
        rows = rows.rows(later_rows(rows, options.split_date))
    if budgets is None:
        budgets = loaded.record.tuning["budgets"]
    if train is None:
        rivals = _stored_baselines(loaded, Folder(locate(model).parent))
    else:
        rivals = _fitted_baselines(loaded, replace(options, path=train), budgets)
    caveats = _overlap_warnings(loaded, rows)
    for caveat in caveats:
        notes.say(caveat)
    report = build_report(loaded, rivals, rows, budgets, caveats)
    if out is not None:
        write_report(report, Path(out))
    return report.export()


def _stored_baselines(model: Filter, folder: Folder) -> dict[str, Filter]:
    """Return the baselines in `folder`, unless they belong to another model."""
    files = {name: folder.baseline(name) for name in baselines.TITLES}
    stored = {name: load(file) for name, file in files.items() if file.exists()}
    return {name: baseline for name, baseline in stored.items() if _same_run(baseline, model)}


def _same_run(baseline: Filter, model: Filter) -> bool:
    """A baseline has its model's features, rows and attacker, and only settings of its own."""
    record = replace(baseline.record, settings=model.record.settings)
    return record == model.record and baseline.feature_names == model.feature_names


def _fitted_baselines(
    model: Filter, options: DataOptions, budgets: list[int] | None
) -> dict[str, Filter]:
    record = model.record
    rows = read(options, Notes(), model.schema)
    if options.split_date is not None:
        rows = rows.rows(~later_rows(rows, options.split_date))
    training = TrainingSet(rows, Encoder.fit(rows.records), Costs(**record.costs), threat_of(model))
    objective = Objective(record.tuning["objective"], record.target_fpr, budgets)
    tuned = baselines.tune_baselines(training, objective)
    settings = {name: one.settings for name, one in tuned.items()}
    return baselines.fit_baselines(training, objective, settings, model)


def _overlap_warnings(model: Filter, rows: Dataset) -> list[str]:
    """Warn of rows that the model has probably been trained on."""
    last_day = model.record.last_date
    n_older = int((rows.days < np.datetime64(last_day)).sum()) if last_day else 0
    if rows.describe() == model.record.rows:
        cause = "these rows look like the training data"
    elif n_older:
        cause = f"{n_older:,} rows are no newer than the training data"
    else:
        return []
    return [f"Warning: {cause}. If the model has seen them, every figure is too good"]
