"""A run that makes a filter: its stages in turn, and its files as soon as each is known."""

import json
import logging
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from advgame.data.options import RunLog
from advgame.data.stored_texts import write_texts
from advgame.errors import InputError
from advgame.filter.file import load, save
from advgame.filter.members.scorer import Scorer
from advgame.filter.model import Filter
from advgame.methods.baselines.lineup import CLEAN
from advgame.methods.game import GameFit, GameMethod
from advgame.methods.problem import Problem
from advgame.methods.trees.method import TreeMethod
from advgame.report.page import write_report
from advgame.report.report import build_report
from advgame.run.baselines import Baselines
from advgame.run.calibrate import Calibrated, make_filter
from advgame.run.config import ALL_BASELINES
from advgame.run.final_fit import fit_with_trainer
from advgame.run.findings import Findings, examine, metrics_of
from advgame.run.folder import Folder
from advgame.run.prepare import Prepared
from advgame.run.record import RunRecord
from advgame.run.search import Tuned
from advgame.run.shares import Shares
from advgame.run.store import FitStore
from advgame.run.tuning import Tuning, tune_game
from advgame.system.files import strict_json
from advgame.system.workers import Workers
from advgame.training.trainer import RunTrainer

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class FilterRun:
    """Every rank takes part in the fits. Only the first tunes, reports, and writes the results."""

    prepared: Prepared
    folder: Folder
    trainer: RunTrainer
    workers: Workers
    log: RunLog

    @property
    def is_first(self) -> bool:
        return self.trainer.processes.is_first

    def run(self) -> RunRecord:
        """Tune, fit, calibrate and save the filter, and then test it."""
        prepared = self.prepared
        method = prepared.method
        shares = prepared.shares
        if self.is_first:
            self.folder.write_lists(self.log)
        store = FitStore(
            self.workers,
            self.folder.fits / "game" if self.is_first else None,
            prepared.digest,
        )
        tuning = self._tune(store)
        if tuning is not None:
            method = method.with_settings(tuning.game.settings)
            shares = shares.with_settings(tuning.game.settings)
        self.log.say(f"The attacker {'; '.join(method.describe(prepared.final.encoder))}")
        if self.trainer.processes.count > 1:  # a worker cannot reach the other ranks
            store = replace(store, workers=Workers())

        with store.workers.keeping_a_core():
            fit = fit_with_trainer(method, shares, prepared, self.trainer, store)
        settings = method.settings() | shares.settings() | self.trainer.swept
        record = RunRecord(result=fit.result, settings=settings, log=self.log.lines)
        if fit.result.succeeded:
            method = method.limited_like(fit.result)
            record = self._save_and_test(record, method, fit, shares, tuning, store)
        if self.is_first:
            self.folder.write_result(record.export())
            self.trainer.close_log(record.settings, record.scalars(), record.result.status)
            if fit.result.succeeded:
                shutil.rmtree(self.folder.fits, ignore_errors=True)
        return record

    def _save_and_test(
        self,
        record: RunRecord,
        method: GameMethod,
        fit: GameFit,
        shares: Shares,
        tuning: Tuning | None,
        store: FitStore,
    ) -> RunRecord:
        """Save the model first, and then measure one that has not seen the test rows."""
        prepared = self.prepared
        is_refitted = prepared.final is not prepared.training
        tested_fits = self._begin_tested_fit(method, fit, store) if is_refitted else []
        tested = saved = self._save(method, fit, shares, store)
        if self.is_first:
            baselines = self._begin_baselines(tuning, saved.filter)
            record = replace(record, model=saved.filter)
            self._write_so_far(record)
            if prepared.baselines and tuning is not None:
                logger.info("Saved the model. Ctrl-C now skips its test and the baselines")
        for tested_fit in tested_fits:
            if not tested_fit.result.succeeded:
                reason = tested_fit.result.reason
                self.log.say(f"Warning: the tested model is not certified: {reason}")
            tested = make_filter(
                method, tested_fit, shares, prepared.training, prepared.objective, store
            )
        if not self.is_first:
            return record
        findings = examine(saved.filter, tested, prepared.test)
        if findings.alarm is not None:
            self.log.say(findings.alarm)
        self._write_so_far(replace(record, findings=findings))
        findings = self._compare(findings, saved.filter, tested.filter, baselines, tuning)
        return replace(record, findings=findings)

    def _begin_tested_fit(
        self, method: GameMethod, saved: GameFit, store: FitStore
    ) -> Iterable[GameFit]:
        """Go on from the fit to the training rows that validates the saved model, if any."""
        problem = self.prepared.training.problem
        start = None
        if self.prepared.final.inner is not None:
            [stand_in] = store.get(method.for_folds(), [problem])
            if isinstance(method, TreeMethod):  # they have all their stages, and no certificate
                return [replace(saved, members=stand_in.members)]
            if method.for_folds() is not method:  # it has stopped at a looser tolerance
                start = stand_in.scorer
        return store.workers.map_in_background(_fit_without_strategy, [(method, problem, start)])

    def _tune(self, store: FitStore) -> Tuning | None:
        """Ranks that share no rows are started after this, and find the stored result."""
        if not self.prepared.wants_tuning:
            return None
        ranks = self.prepared.ranks
        tuning = None
        with ranks.sync_errors():
            if ranks.rank == 0:
                tuning = tune_game(self.prepared, self.folder.tuning, store, self.log)
        return ranks.gathered(tuning)[0]

    def _save(
        self, method: GameMethod, fit: GameFit, shares: Shares, store: FitStore
    ) -> Calibrated:
        """Calibrate the fit, and write the model with the messages that `learn` needs."""
        final = self.prepared.final
        saved = make_filter(method, fit, shares, final, self.prepared.objective, store)
        for warning in saved.warnings:
            self.log.say(warning)
        ranks = self.prepared.ranks
        if self.is_first:
            saved = replace(saved, filter=self._with_earlier_choices(saved.filter, method))
            save(saved.filter, self.folder.model)
        if saved.filter.schema.is_text and (self.is_first or ranks.size > 1):
            write_texts(self.folder.messages_of(ranks.rank), final.data)
            if self.is_first:
                self.folder.remove_messages_from(rank=ranks.size)
        return saved

    def _with_earlier_choices(self, model: Filter, method: GameMethod) -> Filter:
        """On resuming, keep a model that has not changed, and a threshold that the user has set."""
        try:
            earlier = load(self.folder.model, method.users_learner(self.prepared.final.problem))
        except (OSError, InputError):
            return model
        if earlier.operating_points.rates and _has_same_parameters(earlier, model):
            return replace(earlier, certificate=model.certificate)
        if self._has_own_threshold(earlier):
            self.log.say(f"The model keeps the threshold that was set in it, {earlier.threshold:g}")
            return replace(model, threshold=earlier.threshold)
        return model

    def _has_own_threshold(self, model: Filter) -> bool:
        """A model of format 1 has no operating points to tell its calibrated threshold by."""
        if model.operating_points.rates:
            return model.has_own_threshold
        with suppress(OSError, ValueError, KeyError, TypeError):
            return json.loads(self.folder.result.read_bytes())["threshold"] != model.threshold
        return False

    def _begin_baselines(self, tuning: Tuning | None, saved: Filter) -> Baselines:
        """Without tuning the only baseline is logistic regression, at the game's own λ+."""
        prepared = self.prepared
        sets = [prepared.training]
        chosen: dict[str, Tuned] | None = {}
        if prepared.baselines and tuning is None:
            chosen = {CLEAN: Tuned(saved.record.settings, score=None, trials=[])}
        elif prepared.baselines and tuning is not None:
            chosen = tuning.baselines or None
            if prepared.final is not prepared.training:
                sets.append(prepared.final)
        if prepared.ranks.size > 1:  # no rank has more than the sample
            sets = [prepared.sample]
            if prepared.baselines and prepared.is_sampled:
                self.log.say(
                    "Warning: the baselines are trained on the tuning sample, and not on all rows"
                )
        return Baselines(
            prepared.sample,
            sets,
            prepared.objective,
            self.workers,
            chosen,
            self.folder.fits,
            prepared.digest,
            wants_all=prepared.baselines == ALL_BASELINES,
        )

    def _compare(
        self,
        findings: Findings,
        saved: Filter,
        tested: Filter,
        baselines: Baselines,
        tuning: Tuning | None,
    ) -> Findings:
        """Add plain logistic regression. After tuning, write the report and the baselines."""
        prepared = self.prepared

        def beside_tested() -> dict[str, Filter]:
            return baselines.beside(tested, baselines.sets[0])

        if tuning is not None:
            name = "The filter" if tested is saved else "The tested model"
            budgets = prepared.objective.budgets
            caveats = self.log.warnings
            report = build_report(tested, beside_tested, prepared.test, budgets, caveats, name)
            write_report(report, self.folder.path)
            findings = replace(findings, report=report)
            replace(tuning, baselines=baselines.tuned()).write(self.folder.tuning)
            if prepared.ranks.size == 1:  # a sample has other features
                for name, baseline in baselines.beside(saved, baselines.sets[-1]).items():
                    save(baseline, self.folder.baseline(name))
        plain = beside_tested().get(CLEAN)
        if plain is None:
            return findings
        return replace(findings, logistic_regression=metrics_of(plain, prepared.test))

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
        self.folder.write_result(content)


def _fit_without_strategy(method: GameMethod, problem: Problem, start: Scorer | None) -> GameFit:
    """For a worker to send back: the adversary's strategy is as large as the rows."""
    fit = method.fit(problem, start)
    return replace(fit, result=replace(fit.result, strategy=None))


def _has_same_parameters(earlier: Filter, model: Filter) -> bool:
    return earlier.feature_names == model.feature_names and all(
        np.array_equal(earlier.scorer.tensors.get(name, []), tensor, equal_nan=True)
        for name, tensor in model.scorer.tensors.items()
    )
