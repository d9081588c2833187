"""The recipe that trains on minibatches."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from lightning import LightningDataModule
from scipy import sparse
from torch.utils.data import DataLoader

from advgame.evaluation.problem import Fold, Problem
from advgame.filter.scorers import Scorer
from advgame.learners.spec import LearnerSpec
from advgame.linalg.convert import as_matrix
from advgame.pipeline.players import Players, saved_form
from advgame.pipeline.recipe import Fitted, Recipe
from advgame.training.batching import Batching
from advgame.training.loaders import MatrixRows, ordered_loader, shuffled_loader
from advgame.training.minibatch import MinibatchModule
from advgame.training.trainer import fit_without_files

CHECKED_ROWS = 4


class ProblemData(LightningDataModule):
    """A problem's rows, and those that validate it."""

    def __init__(
        self, training: MatrixRows, validation: MatrixRows, recipe: "MinibatchRecipe"
    ) -> None:
        super().__init__()
        self.training = training
        self.validation = validation
        self.batching = recipe.batching
        self.seed = recipe.seed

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
class MinibatchRecipe(Recipe):
    """Lets an optimizer train the learner, against an adversary who answers each batch.

    `trainer_options` are those of the run that shape the training, and so hold in tuning too.
    """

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

    def check(self, problem: Problem) -> None:
        module, data = self.build(problem)
        x, y, *_ = data.training.__getitems__(np.flatnonzero(problem.y)[:CHECKED_ROWS].tolist())
        module.attack(x, y)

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
        module.game.prepare_(as_matrix(x[:CHECKED_ROWS]))
        return module, ProblemData(training, validation, self)

    def fit(self, problem: Problem, start: Scorer | None = None) -> Fitted:
        module, data = self.build(problem)
        options = self.trainer_options | self.batching.limits
        if self.batching.scheduler is None:
            options["limit_val_batches"] = 0
        fit_without_files(module, options, self.seed, datamodule=data)
        return Fitted(self.scorer(module, problem), module.result())

    def scorer(self, module: MinibatchModule, problem: Problem) -> Scorer:
        return saved_form(module.learner, self.learner, self.threat, problem)


def _validation_rows(fold: Fold, players: Players) -> MatrixRows:
    """Take each row's likeliest view, as training does."""
    parts = [views.x[views.row_starts[:-1]] for views in (fold.negatives, fold.positives)]
    x = sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.vstack(parts)
    y = np.arange(x.shape[0]) >= len(fold.negatives)
    return MatrixRows(players.inputs(x), y, np.ones(len(y)), np.ones(len(y)))
