"""A run's baselines, which the workers train while the first process goes on."""

from collections.abc import Callable
from functools import cached_property

from advgame.data.options import Notes
from advgame.evaluation.baselines.lineup import CLEAN, begin_fits
from advgame.filter.model import Filter
from advgame.pipeline.prepare import Prepared
from advgame.pipeline.tune import Tuning, begin_tuning_baselines
from advgame.training.folder import Folder
from advgame.workers import Workers


class Rivals:
    """Without `tuning` the only baseline is logistic regression, at the game's own λ+."""

    def __init__(
        self,
        prepared: Prepared,
        tuning: Tuning | None,
        saved: Filter,
        folder: Folder,
        workers: Workers,
    ) -> None:
        self._prepared = prepared
        self._saved = saved
        self._workers = workers
        self._is_shared = prepared.team.size > 1  # then one rank has no more than the sample
        self._tuned = None
        if tuning is not None:
            self._tuned = begin_tuning_baselines(tuning, prepared, folder, workers)
        self._wait_for_saved: Callable[[], dict[str, Filter]] = dict

    def warn(self, notes: Notes) -> None:
        if self._prepared.wants_baselines and self._is_shared and self._prepared.is_sampled:
            notes.say(
                "Warning: the baselines are trained on the tuning sample, and not on all rows"
            )

    def beside_tested(self, tested: Filter) -> dict[str, Filter]:
        """Wait for the baselines that have not seen the test rows either."""
        prepared = self._prepared
        settings = self._settings
        training = prepared.sample if self._is_shared else prepared.training
        rivals = begin_fits(training, prepared.objective, settings, tested, self._workers)()
        if self._tuned is None or self._is_shared:  # a sample lacks the saved model's features
            return rivals
        self._wait_for_saved = rivals.copy
        if prepared.final is not prepared.training:
            self._wait_for_saved = begin_fits(
                prepared.final, prepared.objective, settings, self._saved, self._workers
            )
        return rivals

    def beside_saved(self) -> dict[str, Filter]:
        """After `beside_tested`, wait for the baselines to keep in the run's folder."""
        return self._wait_for_saved()

    @cached_property
    def _settings(self) -> dict[str, dict]:
        if self._tuned is not None:
            return {name: tuned.settings for name, tuned in self._tuned().items()}
        return {CLEAN: self._saved.record.settings} if self._prepared.wants_baselines else {}
