"""One run, from its config to its folder. The stages are in `advgame.pipeline`."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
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
from advgame.jobs.datamodule import NetworkRun
from advgame.jobs.upgrade import upgrade_run
from advgame.pipeline.calibrate import make_filter, with_steps_taken
from advgame.pipeline.drive import drive
from advgame.pipeline.given import Given
from advgame.pipeline.minibatch_recipe import MinibatchRecipe
from advgame.pipeline.prepare import Prepared, prepare
from advgame.pipeline.record import RunRecord
from advgame.pipeline.report import examine
from advgame.pipeline.tune import Tuning, stored_tuning, tune
from advgame.solvers.result import Result
from advgame.training import config_file
from advgame.training import folder as folders
from advgame.training.config_file import StoredConfig
from advgame.training.folder import Folder
from advgame.training.overrides import configure
from advgame.training.processes import Processes
from advgame.training.schema import RESUME_KEYS, Config, validate
from advgame.training.trainer import RunTrainer


@dataclass(frozen=True)
class Outcome:
    """How a run has ended.

    Attributes:
        folder: Where its files are.
        result: That of the saved model's fit.
        record: The content of `result.json`.
        model: The filter. A run on a datamodule has none, nor has one that fell short. Of several
            processes, only the first has one.
    """

    folder: Path
    result: Result
    record: dict[str, Any]
    model: Filter | None
    is_first_process: bool


def train(*overrides: str) -> Outcome:
    """Do what `advgame train` does.

    Args:
        *overrides: Its arguments, such as "data.path=mail/".
    """
    return run_job(configure("train", overrides), overrides, Given())


def run_job(composed: DictConfig, overrides: Sequence[str], given: Given) -> Outcome:
    """Train as `composed` says. `overrides` are the arguments that it was composed from."""
    config = given.marked_in(validate(composed, Config))
    processes = Processes.of(config.trainer)
    if not processes.is_first:
        logging.getLogger("advgame").setLevel(logging.WARNING)
    stored = None
    if config.resume:
        folder, stored = _reopen(config, overrides)
        config = stored.resumed_as(config)
        processes = Processes.of(config.trainer)
    elif processes.is_first:
        folders.check_vacant(config)

    notes = Notes()
    with torch.random.fork_rng(devices=[]):  # every fit seeds the generator
        plan = _plan(config, notes, processes, given)  # a mistake leaves no folder
        if stored is None:
            on_minibatches = isinstance(plan, NetworkRun) or isinstance(
                plan.recipe, MinibatchRecipe
            )
            folder = (
                folders.begin(config, on_minibatches)
                if processes.is_first
                else folders.join(config)
            )
        elif stored.format < config_file.FORMAT and processes.is_first:
            assert isinstance(plan, Prepared)
            upgrade_run(folder, stored.config, plan, notes)
        trainer = RunTrainer(processes, folder, config.seed)
        try:
            if isinstance(plan, NetworkRun):
                result, content = plan.train(trainer, folder)
                return Outcome(folder.path, result, content, None, processes.is_first)
            record = _run(plan, trainer, notes)
        except KeyboardInterrupt:
            if processes.is_first and not folder.model.exists():
                content = {"status": "interrupted", "reason": "a signal stopped the run"}
                write_json(folder.result, content)
            raise
    return Outcome(folder.path, record.result, record.export(), record.model, processes.is_first)


def _reopen(asked: Config, overrides: Sequence[str]) -> tuple[Folder, StoredConfig]:
    has_typed_settings = any(not o.lstrip("+").startswith(RESUME_KEYS) for o in overrides)
    folder, stored = folders.reopen(asked, has_typed_settings)
    if folder.corrections.exists():
        raise InputError(
            f"{folder.path} has corrections, which resuming would leave out of its model: use "
            "advgame learn, or start a new run"
        )
    return folder, stored


def _plan(
    config: Config, notes: Notes, processes: Processes, given: Given
) -> Prepared | NetworkRun:
    if config.datamodule is None:
        return prepare(config, notes, processes, given)
    processes.check_suits(uses_minibatches=True)
    return NetworkRun.from_config(config)


def _run(prepared: Prepared, trainer: RunTrainer, notes: Notes) -> RunRecord:
    folder = trainer.folder
    is_first = trainer.processes.is_first
    if is_first:
        folder.write_notes(notes)
    tuning = _tuning(prepared, folder, store=is_first)
    recipe = prepared.recipe
    if tuning is not None:
        recipe = recipe.with_settings(tuning.game.settings)
    notes.say(f"The attacker {'; '.join(recipe.describe(prepared.final.encoder))}")

    fitted = drive(recipe, prepared, trainer)
    model = None
    findings = None
    if is_first and fitted.result.succeeded:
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
    if is_first:
        if model is not None and model.schema.is_text:
            write_texts(folder.messages, prepared.final.data)
        _write(record, folder)
        trainer.close_log(recipe.settings(), record.scalars(), record.result.status)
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
