"""One run, from its config to its folder. The stages are in `advgame.pipeline`."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from omegaconf import DictConfig

from advgame.data.options import Notes
from advgame.data.stored_texts import write_texts
from advgame.errors import InputError
from advgame.evaluation.page import write_report
from advgame.files import write_json
from advgame.filter.file import save
from advgame.filter.model import Filter
from advgame.game.game import Game
from advgame.jobs.upgrade import upgrade_run
from advgame.pipeline.calibrate import make_filter, with_steps_taken
from advgame.pipeline.prepare import Prepared, prepare
from advgame.pipeline.recipe import SolverOptions
from advgame.pipeline.record import RunRecord
from advgame.pipeline.report import examine
from advgame.pipeline.tune import Tuning, stored_tuning, tune
from advgame.solvers.result import Result
from advgame.training import config_file
from advgame.training import folder as folders
from advgame.training.courses.course import Course
from advgame.training.folder import Folder
from advgame.training.module import GameModule
from advgame.training.overrides import configure
from advgame.training.schema import RESUME_KEYS, Config, validate
from advgame.training.trainer import Processes, RunTrainer
from advgame.tree_game.game import TreeGame


@dataclass(frozen=True)
class Outcome:
    """A run's folder, how its solve ended, the content of its `result.json`, and its filter.

    A run that fell short has no filter. Of several processes, only the first has one.
    """

    folder: Path
    result: Result
    record: dict[str, Any]
    model: Filter | None
    is_first_process: bool


def train(*overrides: str) -> Outcome:
    """Do what `advgame train` does with the same arguments."""
    return run_job(configure("train", overrides), overrides)


def run_job(composed: DictConfig, overrides: Sequence[str]) -> Outcome:
    """Train as `composed` says. `overrides` are the arguments that it was composed from."""
    config = validate(composed, Config)
    processes = Processes.of(config.trainer)
    if not processes.is_first:
        logging.getLogger("advgame").setLevel(logging.WARNING)
    notes = Notes()
    with torch.random.fork_rng(devices=[]):  # every fit seeds the generator
        if config.resume:
            folder, prepared = _resume(config, overrides, processes, notes)
        else:
            folder, prepared = _begin(config, processes, notes)
        try:
            record = _run(prepared, folder, processes, notes)
        except KeyboardInterrupt:
            if processes.is_first and not folder.model.exists():
                content = {"status": "interrupted", "reason": "a signal stopped the run"}
                write_json(folder.result, content)
            raise
    return Outcome(folder.path, record.result, record.export(), record.model, processes.is_first)


def _begin(config: Config, processes: Processes, notes: Notes) -> tuple[Folder, Prepared]:
    if not processes.is_first:
        return folders.join(config), prepare(config, notes, processes.count)
    folders.check_vacant(config)
    prepared = prepare(config, notes, processes.count)  # a mistake leaves no folder
    return folders.begin(config), prepared


def _resume(
    asked: Config, overrides: Sequence[str], processes: Processes, notes: Notes
) -> tuple[Folder, Prepared]:
    has_typed_settings = any(not o.lstrip("+").startswith(RESUME_KEYS) for o in overrides)
    folder, stored = folders.reopen(asked, has_typed_settings)
    if folder.corrections.exists():
        raise InputError(
            f"{folder.path} has corrections, which resuming would leave out of its model: use "
            "advgame learn, or start a new run"
        )
    prepared = prepare(stored.resumed_as(asked), notes, processes.count)
    if stored.format < config_file.FORMAT and processes.is_first:
        upgrade_run(folder, stored.config, prepared, notes)
    return folder, prepared


def _run(prepared: Prepared, folder: Folder, processes: Processes, notes: Notes) -> RunRecord:
    if processes.is_first:
        folder.write_notes(notes)
    tuning = _tuning(prepared, folder, store=processes.is_first)
    recipe = prepared.recipe
    if tuning is not None:
        recipe = recipe.with_settings(tuning.game.settings)
    notes.say(f"The attacker {'; '.join(recipe.describe(prepared.final.encoder))}")

    trainer = RunTrainer(processes, folder)

    def solve_under_lightning(game: Game | TreeGame, options: SolverOptions) -> Course:
        module = GameModule(game, **asdict(options))
        trainer.fit(module)
        return module.course

    fitted = recipe.fit(prepared.final.problem, driver=solve_under_lightning)
    model = None
    findings = None
    if processes.is_first and fitted.result.succeeded:
        recipe = with_steps_taken(recipe, fitted.result)
        saved = make_filter(fitted, recipe, prepared.final, prepared.objective)
        for warning in saved.calibration.warnings:
            notes.say(warning)
        model = saved.filter
        findings = examine(prepared, recipe, tuning, saved, notes)
    record = RunRecord(
        result=fitted.result,
        settings=recipe.settings(),
        notes=notes.lines,
        model=model,
        findings=findings,
    )
    if processes.is_first:
        if model is not None and model.schema.is_text:
            write_texts(folder.messages, prepared.final.data)
        _write(record, folder)
        trainer.close_log(record.scalars(), record.result.status)
    return record


def _tuning(prepared: Prepared, folder: Folder, store: bool) -> Tuning | None:
    """Tune, unless there is nothing to tune or the run has done it before."""
    if not prepared.wants_tuning:
        return None
    if folder.tuning.exists():
        return stored_tuning(prepared, folder.tuning)
    tuning = tune(prepared)
    if store:
        tuning.write(folder.tuning)
    return tuning


def _write(record: RunRecord, folder: Folder) -> None:
    if record.findings is not None:
        if record.findings.report is not None:
            write_report(record.findings.report, folder.path)
        for name, baseline in record.findings.baselines.items():
            save(baseline, folder.baseline(name))
    if record.model is not None:
        save(record.model, folder.model)
    write_json(folder.result, record.export())
