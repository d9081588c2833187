"""A report on a saved filter."""

from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from advgame.data.attacker import Attacker
from advgame.data.costs import Costs
from advgame.data.dataset import Dataset
from advgame.data.options import DataOptions, Notes
from advgame.data.read import read
from advgame.data.split import later_rows
from advgame.errors import InputError
from advgame.evaluation import baselines
from advgame.evaluation.page import write_report
from advgame.evaluation.report import build_report
from advgame.evaluation.validation import Validation
from advgame.filter.file import load, locate
from advgame.filter.model import Filter
from advgame.training.folder import Folder, baseline_file
from advgame.training.recipe import Recipe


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
    loaded, notes = load(model, learner), Notes()
    options = data if isinstance(data, DataOptions) else DataOptions(data)
    rows = read(options, notes, loaded.schema)
    if options.split_date is not None:
        rows = rows.rows(later_rows(rows, options.split_date))
    budgets = loaded.training["tuning"]["budgets"] if budgets is None else budgets
    if train is None:
        files = {name: baseline_file(locate(model), name) for name in baselines.TITLES}
        stored = {name: load(file) for name, file in files.items() if file.exists()}
        rivals = {n: one for n, one in stored.items() if one.feature_names == loaded.feature_names}
    else:
        rivals = _fit_baselines(loaded, replace(options, path=train), budgets)
    report = report_on(loaded, rivals, rows, budgets, _overlap(loaded, rows, notes))
    if out is not None:
        write_report(report, Path(out))
    return report


def report_on(
    model: Filter,
    rivals: dict[str, Filter],
    data: Dataset,
    budgets: list[int] | None,
    caveats: list[str],
) -> dict[str, Any]:
    """Build a report, with the game's own adversary if the model file can name it safely."""
    own = model.training
    recipe = Recipe(own["learner"], own["adversary"], own["game"], Attacker(**own["attacker"]))
    rational = partial(recipe.rational_scores, own["settings"]) if recipe.is_shipped else None
    return build_report(model, rivals, data, budgets, rational, caveats)


def _fit_baselines(
    model: Filter, options: DataOptions, budgets: list[int] | None
) -> dict[str, Filter]:
    own, rows = model.training, read(options, Notes(), model.schema)
    if options.split_date is not None:
        rows = rows.rows(~later_rows(rows, options.split_date))
    terms = (Costs(**own["costs"]), Attacker(**own["attacker"]), own["target_fpr"])
    validation = Validation(rows, *terms, budgets, own["tuning"]["objective"])
    chosen = {name: one.settings for name, one in baselines.tune_baselines(validation).items()}
    return baselines.fit_baselines(validation, validation.problem(rows), chosen, model)


def _overlap(model: Filter, rows: Dataset, notes: Notes) -> list[str]:
    """Warn of rows that the model has probably been trained on."""
    last = model.training["last_date"]
    early = int((rows.dates <= np.datetime64(last)).sum()) if last else 0
    if rows.describe() == model.training["rows"]:
        cause = "these rows look like the training data"
    elif early:
        cause = f"{early:,} rows are no newer than the training data"
    else:
        return []
    notes.say(f"Warning: {cause}. If the model has seen them, every figure is too good")
    return notes.lines[-1:]
