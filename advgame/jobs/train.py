"""One run, from its config to its folder."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from omegaconf import DictConfig, OmegaConf

from advgame.evaluation.metrics import measure
from advgame.evaluation.page import write_report
from advgame.files import write_json
from advgame.filter.file import save
from advgame.filter.model import Filter
from advgame.jobs.evaluate import report_on
from advgame.jobs.plan import Plan
from advgame.solvers.result import Result
from advgame.solvers.run import solve
from advgame.training import folder as folders
from advgame.training.fit import check_trainer, fit, is_first_process, log_figures
from advgame.training.module import GameModule
from advgame.training.overrides import configure
from advgame.training.schema import Config, validate


@dataclass(frozen=True)
class Outcome:
    """A run's folder, how its solve ended, the content of its `result.json`, and its filter.

    A run that fell short has no filter.
    """

    folder: Path
    result: Result
    record: dict[str, Any]
    model: Filter | None = None


def train(*overrides: str) -> Outcome:
    """Do what `advgame train` does with the same arguments."""
    return run_job(configure("train", overrides), overrides)


def run_job(composed: DictConfig, overrides: Sequence[str]) -> Outcome:
    """Train as `composed` says. `overrides` are the arguments that it was composed from."""
    config, folder = validate(composed, Config), None
    if not is_first_process():
        logging.getLogger("advgame").setLevel(logging.WARNING)
    if config.resume:
        typed = any(not o.lstrip("+").startswith(folders.FREE_KEYS) for o in overrides)
        folder, settings = folders.reopen(config, typed)
        config = validate(OmegaConf.create(settings), Config)
    elif is_first_process():
        folders.check_vacant(config)
    check_trainer(config.trainer)
    torch.manual_seed(config.seed)
    plan = Plan(config)
    _module(plan)  # a mistake shows now, and not after tuning
    folder = folder or folders.begin(config, is_first_process())
    try:
        return _run(plan, folder)
    except KeyboardInterrupt:
        if is_first_process() and not folder.model.exists():
            write_json(
                folder.result, {"status": "interrupted", "reason": "a signal stopped the run"}
            )
        raise


def _module(plan: Plan) -> GameModule:
    config = plan.config
    torch.manual_seed(config.seed)
    game, watched = plan.recipe.build(plan.final, plan.settings), None
    if not plan.refits:
        watched = (plan.held.encoder.transform(plan.test.records), plan.test.labels)
    return GameModule(game, config.solver, config.tol, config.max_steps, config.handover, watched)


def _run(plan: Plan, folder: folders.Folder) -> Outcome:
    config, first = plan.config, is_first_process()
    if first:
        folder.write_left_out(plan.notes.left_out)
    plan.tune(folder.tuning, store=first)
    module = _module(plan)
    logger = fit(module, config.trainer, folder)
    result = module.result
    assert result is not None
    record: dict[str, Any] = {
        "status": result.status,
        "reason": result.reason,
        "steps": result.steps,
        "handover": result.handover,
        "certificate": asdict(result.certificate),
        "settings": plan.settings,
        "test": None,
    }
    if not first:
        return Outcome(folder.path, result, record)
    model = None
    if result.succeeded:
        model = plan.filter(plan.final, module.game.learner, result)
        tested = _held_out_model(plan) if plan.refits else model
        record |= _test(plan, tested, model, folder)
        save(model, folder.model)
    log_figures(logger, dict(module.hparams), _headlines(record), result.status)
    write_json(folder.result, record | {"data": plan.notes.lines})
    return Outcome(folder.path, result, record, model)


def _held_out_model(plan: Plan) -> Filter:
    """Solve the game without the test rows."""
    torch.manual_seed(plan.config.seed)
    game = plan.recipe.build(plan.held, plan.settings)
    result = solve(game, tol=plan.config.tol)
    if not result.succeeded:
        plan.notes.say(f"Warning: the model that was tested is not certified: {result.reason}")
    return plan.filter(plan.held, game.learner, result)


def _test(plan: Plan, model: Filter, final: Filter, folder: folders.Folder) -> dict[str, Any]:
    """Measure on the test rows, and after tuning write the report and the baselines."""
    x, y = model.encoder.transform(plan.test.records), plan.test.labels
    rivals = plan.baselines(plan.held, model)
    record: dict[str, Any] = {"threshold": model.threshold, "target_fpr": plan.config.target_fpr}
    for key, one in (("test", model), ("logistic_regression", rivals["clean"])):
        record[key] = measure(one.scorer(x), y, one.threshold)
    if plan.tuned:
        caveats = [line for line in plan.notes.lines if line.startswith("Warning")]
        report = report_on(model, rivals, plan.test, plan.config.tuning.budgets, caveats)
        write_report(report, folder.path)
        for name, rival in (plan.baselines(plan.final, final) if plan.refits else rivals).items():
            save(rival, folders.baseline_file(folder.model, name))
        keep = ("verdict", "attack", "attacks", "target_fpr")
        main = report["attack"]
        models = {
            name: {"title": one["title"], "attacks": {main: one["attacks"][main]}}
            for name, one in report["models"].items()
        }
        record["robustness"] = {key: report[key] for key in keep} | {"models": models}
    return record


def _headlines(record: dict[str, Any]) -> dict[str, float]:
    figures = {f"test/{name}": value for name, value in (record["test"] or {}).items()}
    if report := record.get("robustness"):
        main = report["attack"]
        for name, model in report["models"].items():
            recalls = model["attacks"][main]["matched"]["recall"]
            pairs = zip(report["attacks"][main]["budgets"], recalls, strict=True)
            figures |= {f"recall_{main}_{k}/{name}": recall for k, recall in pairs}
    return figures
