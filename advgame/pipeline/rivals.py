"""A run's baselines, which the workers train while the first process goes on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from advgame.data.options import Notes
from advgame.evaluation.baselines.lineup import CLEAN, begin_fits
from advgame.evaluation.tuning import Tuned
from advgame.filter.model import Filter
from advgame.pipeline.prepare import Prepared
from advgame.pipeline.tune import Tuning, begin_tuning_baselines
from advgame.training.folder import Folder
from advgame.workers import Workers


@dataclass(frozen=True)
class FittedRivals:
    """The baselines that have not seen the test rows either, and those for the run's folder."""

    beside_tested: dict[str, Filter]
    wait_for_saved: Callable[[], dict[str, Filter]]


@dataclass(frozen=True)
class Rivals:
    """Without tuning the only baseline is logistic regression, at the game's own λ+."""

    prepared: Prepared
    saved: Filter
    workers: Workers
    wait_for_tuning: Callable[[], dict[str, Tuned]] | None

    @classmethod
    def begin(
        cls,
        prepared: Prepared,
        tuning: Tuning | None,
        saved: Filter,
        folder: Folder,
        workers: Workers,
    ) -> "Rivals":
        """Set the workers to tune the baselines."""
        wait = None if tuning is None else begin_tuning_baselines(tuning, prepared, folder, workers)
        return cls(prepared, saved, workers, wait)

    def warn(self, notes: Notes) -> None:
        if self.prepared.wants_baselines and self._is_shared and self.prepared.is_sampled:
            notes.say(
                "Warning: the baselines are trained on the tuning sample, and not on all rows"
            )

    def fitted(self, tested: Filter) -> FittedRivals:
        """Wait for the baselines beside `tested`, and begin those beside the saved model."""
        prepared = self.prepared
        objective = prepared.objective
        settings = self._settings()
        training = prepared.sample if self._is_shared else prepared.training
        baselines = begin_fits(training, objective, settings, tested, self.workers)()
        if self.wait_for_tuning is None or self._is_shared:  # a sample has other features
            return FittedRivals(baselines, lambda: {})
        if prepared.final is prepared.training:
            return FittedRivals(baselines, lambda: baselines)
        wait = begin_fits(prepared.final, objective, settings, self.saved, self.workers)
        return FittedRivals(baselines, wait)

    @property
    def _is_shared(self) -> bool:
        """Whether ranks share the rows, so that none has more than the sample."""
        return self.prepared.team.size > 1

    def _settings(self) -> dict[str, dict[str, Any]]:
        if self.wait_for_tuning is not None:
            return {name: tuned.settings for name, tuned in self.wait_for_tuning().items()}
        return {CLEAN: self.saved.record.settings} if self.prepared.wants_baselines else {}
