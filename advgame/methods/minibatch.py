"""Trains on minibatches, against an adversary who answers each batch."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from lightning import LightningDataModule
from scipy import sparse
from torch.utils.data import DataLoader

from advgame.filter.members.scorer import Scorer
from advgame.methods.game import GameFit, GameMethod, LightningFit
from advgame.methods.learners.spec import LearnerSpec
from advgame.methods.players import Players, members_of
from advgame.methods.problem import Fold, Problem
from advgame.training.batching import Batching
from advgame.training.loaders import MatrixRows, ordered_loader, shuffled_loader
from advgame.training.minibatch import MinibatchModule
from advgame.training.trainer import fit_without_files

CHECKED_ROWS = 4


class ProblemData(LightningDataModule):
    """A problem's rows, and those that validate it."""

    def __init__(
        self, training: MatrixRows, validation: MatrixRows, batching: Batching, seed: int
    ) -> None:
        super().__init__()
        self.training = training
        self.validation = validation
        self.batching = batching
        self.seed = seed

    def train_dataloader(self) -> DataLoader:
        assert self.trainer is not None
        return shuffled_loader(
            self.training,
            self.batching.batch_size,
            self.batching.num_workers,
            self.seed,
            self.trainer.global_rank,
            self.trainer.world_size,
        )

    def val_dataloader(self) -> DataLoader:
        return ordered_loader(self.validation, self.batching.batch_size)


@dataclass(frozen=True, kw_only=True)
class MinibatchMethod(GameMethod):
    """Lets an optimizer train the learner.

    `trainer_options` are those of the run that shape the training, and so hold in tuning too.
    """

    uses_minibatches = True

    learner: LearnerSpec
    batching: Batching
    trainer_options: dict[str, Any]

    @property
    def is_tuned_by_default(self) -> bool:
        return False

    @property
    def is_portable(self) -> bool:
        return False  # nor its optimizer

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"batch_size": self.batching.batch_size}

    def users_learner(self, problem: Problem) -> Any:
        return partial(self.learner.build, problem.encoder)

    def checked(self, problem: Problem) -> Self:
        self.build(problem)
        return self

    def build(
        self, problem: Problem, fold: Fold | None = None
    ) -> tuple[MinibatchModule, ProblemData]:
        """Without a `fold`, the training rows validate, if a scheduler needs that."""
        players = Players.of(self.learner, self.threat, problem, self.seed)
        x = players.inputs(problem.x)
        training = MatrixRows(x, problem.y, problem.learner_costs, problem.adversary_costs)
        validation = training if fold is None else _validation_rows(fold, players)
        module = self.batching.module(players.learner.float(), players.adversary, self.game)
        module.game.movable = "positive"  # also under a loss for several classes
        module.check(training.__getitems__(np.flatnonzero(problem.y)[:CHECKED_ROWS].tolist()))
        return module, ProblemData(training, validation, self.batching, self.seed)

    def fit(self, problem: Problem, start: Scorer | None = None) -> GameFit:
        module, data = self.build(problem)
        options = self.trainer_options | self.batching.limits
        if self.batching.scheduler is None:
            options["limit_val_batches"] = 0
        fit_without_files(module, options, self.seed, datamodule=data)
        return self._fit_of(module, problem)

    def for_trainer(self, problem: Problem, fold: Fold) -> LightningFit:
        module, data = self.build(problem, fold)
        return LightningFit(
            module,
            validation_fit=lambda _: self._fit_of(module, problem),
            finish=partial(self._fit_of, module, problem),
            limits=self.batching.limits,
            datamodule=data,
        )

    def _fit_of(
        self, module: MinibatchModule, problem: Problem, is_interrupted: bool = False
    ) -> GameFit:
        members = members_of(module.learner, self.learner, self.threat, problem)
        return GameFit(members, module.result(is_interrupted))


def _validation_rows(fold: Fold, players: Players) -> MatrixRows:
    """Take each row's likeliest view, as training does."""
    parts = [views.x[views.row_starts[:-1]] for views in (fold.negatives, fold.positives)]
    x = sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.vstack(parts)
    y = np.arange(x.shape[0]) >= len(fold.negatives)
    return MatrixRows(players.inputs(x), y, np.ones(len(y)), np.ones(len(y)))
