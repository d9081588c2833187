"""A report on a saved filter, or on another library's model."""

import re
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from advgame.attacks.attack import budget_of
from advgame.data.costs import Costs
from advgame.data.dataset import Dataset, Schema
from advgame.data.encoder import Encoder
from advgame.data.given import GivenRows
from advgame.data.options import DataOptions, RunLog, as_builtin
from advgame.data.read import read
from advgame.data.split import later_rows, sampled
from advgame.errors import InputError
from advgame.filter.drift import drift_warnings
from advgame.filter.file import load, locate
from advgame.filter.model import Filter
from advgame.methods.baselines.lineup import BASELINES
from advgame.methods.problem import TrainingSet
from advgame.methods.threats.registry import BUDGET_TARGET, parse_threat, threat_of
from advgame.report.black_box.classifier import as_the_model_knows, digit_strings, given_frame
from advgame.report.black_box.report import black_box_report
from advgame.report.page import write_report
from advgame.report.report import Report, build_report
from advgame.run.baselines import Baselines
from advgame.run.config import DEFAULT_TARGET_FPR, TUNING_ROWS_PER_CLASS
from advgame.run.folder import Folder
from advgame.run.objective import Objective
from advgame.system.threads import Threads
from advgame.system.workers import Workers


def evaluate(
    model: Any,
    data: Any,
    out: str | PathLike | None = None,
    budgets: list[int] | None = None,
    train: Any = None,
    learner: Any = None,
    *,
    labels: Any = None,
    adversary: dict[str, Any] | None = None,
    threshold: float | None = None,
    target_fpr: float | None = None,
    jobs: int = -1,
) -> dict[str, Any]:
    """Attack a model as `advgame evaluate` does, and return the content of `report.json`.

    Args:
        model: A model file, the folder of a run, or a `Filter`. Or your own model: a fitted
            classifier, or a function from rows to scores. See docs/reference/evaluation.md.
        data: One or more paths of labelled data, or `DataOptions`. With `labels`, the rows
            themselves, as for `fit`.
        out: The folder for `report.html` and `report.json`.
        budgets: The sizes of the attacks. By default those that the model was tuned for.
        train: The paths of the training data. Without them, the baselines are those that a tuned
            run has left beside the model.
        learner: As for `load`.
        labels: As for `fit`.
        adversary: For your own model: keys of `adversary=budget`, such as "columns" and "change".
        threshold: For your own model: the score above which it flags a row.
        target_fpr: For your own model: the rate at which to compare recalls. By default 0.01.
        jobs: The threads that fit the baselines on `train`. −1 is one for each core.
    """
    if not isinstance(out, str | PathLike | None):
        raise InputError("the third argument is the report's folder: give labels as labels=")
    if out is not None and Folder(Path(out)).config.exists() and Path(out, "report.json").exists():
        raise InputError(f"{out} holds the report of a run: give another folder")
    if labels is not None:
        options: DataOptions | GivenRows = GivenRows(data, labels)
    elif isinstance(data, DataOptions | str | PathLike | list | tuple):
        options = data if isinstance(data, DataOptions) else DataOptions(data)
    else:
        raise InputError(
            f"data must be paths or DataOptions, and not a {type(data).__name__}: give labels too"
        )
    if any(re.match(r"data\.\w+=", str(each)) for each in (out, budgets)):
        raise InputError(
            'give data settings with the path, as in DataOptions(path, positive="yes")'
        )
    if budgets is not None:
        budgets = list(map(budget_of, budgets))
    if isinstance(model, str | PathLike | Filter):
        if (adversary, threshold, target_fpr) != (None, None, None):
            raise InputError(
                "a filter of advgame has its own adversary, threshold and target_fpr: to try "
                "others, pass its decision_function and threshold as your own model"
            )
        with Threads.for_jobs(jobs) as threads:
            report = _on_filter(model, options, budgets, train, learner, threads)
    else:
        if train is not None or learner is not None:
            raise InputError("train and learner are for a filter of advgame")
        keys = as_builtin(adversary or {})
        report = _on_black_box(model, options, budgets, keys, threshold, target_fpr)
    if out is not None:
        write_report(report, Path(out))
    return report.export()


def _tested_rows(data: DataOptions | GivenRows, log: RunLog, model: Schema | None) -> Dataset:
    if isinstance(data, GivenRows):
        return data.read(DataOptions(), log, model)
    rows = read(data, log, model, keeps_input=model is None)
    return rows if data.split_date is None else rows.rows(later_rows(rows, data.split_date))


def _on_black_box(
    model: Any,
    options: DataOptions | GivenRows,
    budgets: list[int] | None,
    adversary: dict[str, Any],
    threshold: float | None,
    target_fpr: float | None,
) -> Report:
    objective = Objective(
        "robust", DEFAULT_TARGET_FPR if target_fpr is None else target_fpr, budgets
    )
    frame = given_frame(options) if isinstance(options, GivenRows) else None
    if isinstance(options, GivenRows) and frame is not None:
        rows = options.read(DataOptions(categorical=digit_strings(frame)), RunLog())
    else:
        rows = _tested_rows(options, RunLog(), model=None)
    encoder = Encoder.fit(rows.records)
    threat = parse_threat(adversary | {"_target_": BUDGET_TARGET}, encoder, can_add_words=True)
    if encoder.vocabulary and (adversary.get("protected") or adversary.get("prices")):
        raise InputError("your own model's words cannot be protected or priced")
    rows = as_the_model_knows(rows, frame)
    return black_box_report(model, rows, threat, encoder, budgets, threshold, objective.target_fpr)


def _on_filter(
    model: str | PathLike | Filter,
    options: DataOptions | GivenRows,
    budgets: list[int] | None,
    train: Any,
    learner: Any,
    workers: Workers,
) -> Report:
    loaded = model if isinstance(model, Filter) else load(model, learner)
    log = RunLog()
    rows = _tested_rows(options, log, loaded.schema)
    if budgets is None:
        budgets = loaded.record.tuning["budgets"]
    baselines = {}
    if train is not None:
        shared = options if isinstance(options, DataOptions) else DataOptions()
        baselines = _fitted_baselines(loaded, replace(shared, path=train), budgets, workers)
    elif not isinstance(model, Filter):
        baselines = _stored_baselines(loaded, Folder(locate(model).parent))
    caveats = _overlap_warnings(loaded, rows) + drift_warnings(loaded.encoder, rows.records)
    for caveat in caveats:
        log.say(caveat)
    return build_report(loaded, lambda: baselines, rows, budgets, caveats)


def _stored_baselines(model: Filter, folder: Folder) -> dict[str, Filter]:
    """Return the baselines in `folder`, unless they belong to another model."""
    files = {name: folder.baseline(name) for name in BASELINES}
    stored = {name: load(file) for name, file in files.items() if file.exists()}
    return {name: baseline for name, baseline in stored.items() if _same_run(baseline, model)}


def _same_run(baseline: Filter, model: Filter) -> bool:
    """A baseline has its model's features, rows and attacker, and only settings of its own."""

    def words_and_columns(each: Filter) -> tuple[Any, ...]:
        return each.encoder.vocabulary, list(each.encoder.column_features), each.encoder.categories

    record = replace(baseline.record, settings=model.record.settings)
    return record == model.record and words_and_columns(baseline) == words_and_columns(model)


def _fitted_baselines(
    model: Filter, options: DataOptions, budgets: list[int] | None, workers: Workers
) -> dict[str, Filter]:
    record = model.record
    rows = read(options, RunLog(), model.schema)
    if options.split_date is not None:
        rows = rows.rows(~later_rows(rows, options.split_date))
    costs = Costs(**record.costs)
    training = TrainingSet(rows, costs, threat_of(model), is_scaled=model.encoder.is_scaled)
    objective = Objective(record.tuning["objective"], record.target_fpr, budgets)
    sample = training.with_sample(sampled(rows, TUNING_ROWS_PER_CLASS, training.seed))
    return Baselines(sample, [training], objective, workers).beside(model, training)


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
