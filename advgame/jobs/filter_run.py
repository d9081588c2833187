"""A run that makes a filter: its stages in turn, and its files as soon as each is known."""

import json
import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from advgame.data.options import Notes
from advgame.data.stored_texts import write_texts
from advgame.evaluation.page import write_report
from advgame.files import strict_json, write_json
from advgame.filter.file import save
from advgame.pipeline.calibrate import Calibrated, make_filter, with_steps_taken
from advgame.pipeline.drive import drive
from advgame.pipeline.prepare import Prepared
from advgame.pipeline.recipe import Fitted, Recipe
from advgame.pipeline.record import RunRecord
from advgame.pipeline.report import compared, examine
from advgame.pipeline.rivals import Rivals
from advgame.pipeline.side_fits import SideModels
from advgame.pipeline.tune import Tuning, tune_game
from advgame.training.folder import Folder
from advgame.training.trainer import RunTrainer
from advgame.workers import Workers

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FilterRun:
    """Every rank takes part in the fits. Only the first tunes, reports, and writes the results."""

    prepared: Prepared
    trainer: RunTrainer
    workers: Workers
    notes: Notes

    @property
    def folder(self) -> Folder:
        return self.trainer.folder

    @property
    def is_first(self) -> bool:
        return self.trainer.processes.is_first

    def run(self) -> RunRecord:
        prepared = self.prepared
        if self.is_first:
            self.folder.write_notes(self.notes)
        recipe = prepared.recipe
        own_workers = self.workers if recipe.is_portable else Workers()
        tuning = self._tuning(own_workers)
        if tuning is not None:
            recipe = recipe.with_settings(tuning.game.settings)
        self.notes.say(f"The attacker {'; '.join(recipe.describe(prepared.final.encoder))}")

        fit_workers = own_workers if self.trainer.processes.count == 1 else Workers()
        fitted, side_models = drive(recipe, prepared, self.trainer, fit_workers)
        record = RunRecord(result=fitted.result, settings=recipe.settings(), notes=self.notes.lines)
        if fitted.result.succeeded:
            recipe = with_steps_taken(recipe, fitted.result)
            saved = self._saved_filter(fitted, side_models, recipe)
            if self.is_first:
                record = replace(record, model=saved.filter)
                self._write_so_far(record)
                rivals = self._rivals(tuning, saved)
                tested = self._tested_filter(side_models, recipe) or saved
                record = self._reported(record, saved, tested, rivals)
            else:
                self._tested_filter(side_models, recipe)  # which needs this rank's rows
        if self.is_first:
            write_json(self.folder.result, record.export())
            self.trainer.close_log(record.settings, record.scalars(), record.result.status)
        return record

    def _tuning(self, workers: Workers) -> Tuning | None:
        """Ranks that share no rows are started after this, and find the stored result."""
        if not self.prepared.wants_tuning:
            return None
        team = self.prepared.team
        tuning = None
        with team.agreeing():
            if team.rank == 0:
                tuning = tune_game(self.prepared, self.folder, workers, self.notes)
        return team.gathered(tuning)[0]

    def _saved_filter(self, fitted: Fitted, side_models: SideModels, recipe: Recipe) -> Calibrated:
        final = self.prepared.final
        saved = make_filter(fitted, side_models.saved_folds, recipe, final, self.prepared.objective)
        for warning in saved.calibration.warnings:
            self.notes.say(warning)
        team = self.prepared.team
        if self.is_first:
            save(saved.filter, self.folder.model)
            self.folder.previous_corrections.unlink(missing_ok=True)  # there is no `learn` to undo
        if saved.filter.schema.is_text and (self.is_first or team.size > 1):
            write_texts(self.folder.messages_of(team.rank), final.data)
            if self.is_first:
                self.folder.remove_messages_from(rank=team.size)
        return saved

    def _write_so_far(self, record: RunRecord) -> None:
        """In case the rest is cut short. A finished run that is resumed keeps what it has."""
        content = strict_json(record.export())
        with suppress(OSError, ValueError, KeyError, TypeError):
            earlier = json.loads(self.folder.result.read_bytes())
            is_same_fit = all(
                earlier[key] == content[key] for key in ("status", "steps", "threshold")
            )
            if is_same_fit and earlier["test"] is not None:
                return
            if "robustness" in earlier:
                self.folder.remove_report()
        write_json(self.folder.result, content)

    def _rivals(self, tuning: Tuning | None, saved: Calibrated) -> Rivals:
        if self.prepared.wants_baselines and tuning is not None:
            log.info("Saved the model. Its test and the baselines are next, and Ctrl-C skips them")
        return Rivals.begin(self.prepared, tuning, saved.filter, self.folder, self.workers)

    def _tested_filter(self, side_models: SideModels, recipe: Recipe) -> Calibrated | None:
        tested = side_models.wait_for_tested()
        if tested is None:
            return None
        result = tested.fitted.result
        if not result.succeeded:
            self.notes.say(f"Warning: the model that was tested is not certified: {result.reason}")
        prepared = self.prepared
        return make_filter(
            tested.fitted, tested.folds, recipe, prepared.training, prepared.objective
        )

    def _reported(
        self, record: RunRecord, saved: Calibrated, tested: Calibrated, rivals: Rivals
    ) -> RunRecord:
        findings = examine(self.prepared, saved, tested, self.notes)
        self._write_so_far(replace(record, findings=findings))
        rivals.warn(self.notes)
        fitted_rivals = cache(lambda: rivals.fitted(tested.filter))
        findings = compared(
            findings,
            self.prepared,
            tested.filter,
            lambda: fitted_rivals().beside_tested,
            self.notes,
        )
        if findings.report is not None:
            write_report(findings.report, self.folder.path)
        for name, baseline in fitted_rivals().wait_for_saved().items():
            save(baseline, self.folder.baseline(name))
        return replace(record, findings=findings)
