"""The attack that measures a learner, apart from the one that has trained it."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from advgame.errors import InputError
from advgame.game.inheritance import is_users
from advgame.game.linalg.descent import Iterate, descend
from advgame.game.losses import as_logits
from advgame.game.players.adversary import LEAST_REG, Adversary
from advgame.game.players.batch import Batch
from advgame.game.players.learner import Learner
from advgame.game.players.perturbation import PerturbationAdversary

FIRST_STEP = 2.0  # as a multiple of the radius, so that it can cross the whole box or ball
SHRINKAGE = 0.5  # of a row's step, when that has found nothing lower
STARTS = 8  # of a row, in one restart
SHARED_TOL = 1e-3


@dataclass
class EvaluationAttack:
    """Searches an adversary's whole action space for errors, whatever its loss and its price.

    It is a heuristic in the manner of APGD (Croce and Hein, 2020). Each row has its own step size,
    and is left alone once a run has made it an error.

    Args:
        steps: The gradient steps of each run.
        targets: After a first run from the clean rows, one from a random point aims at each of so
            many likeliest wrong classes.
        restarts: Further runs, each of which gives the rows nearest to an error many starts.
    """

    steps: int = 10
    targets: int = 5
    restarts: int = 2

    def __post_init__(self) -> None:
        for name, least in (("steps", 1), ("restarts", 0), ("targets", 0)):
            value = getattr(self, name)
            if not (isinstance(value, int) and value >= least):
                raise InputError(f"the evaluation's {name} must be {least} or more, not {value!r}")

    def run_(
        self, learner: Learner, adversary: Adversary, rows: Batch, generator: torch.Generator
    ) -> None:
        """Leave an adversary that is bound to `rows` at the worst action found, or where it is."""
        if isinstance(adversary, PerturbationAdversary) and adversary.moves_rows_apart:
            self._attack_each_row(learner, adversary, rows, generator)
        else:
            _attack_all_rows_at_once(learner, adversary, rows)

    def _attack_each_row(
        self,
        learner: Learner,
        adversary: PerturbationAdversary,
        rows: Batch,
        generator: torch.Generator,
    ) -> None:
        clean_logits = as_logits(learner.scores(rows.x))
        n_classes = clean_logits.shape[1]
        is_wrong = _wrong_classes(clean_logits, rows.y)
        worst = self._run(learner, adversary, rows, is_wrong)

        def try_again(index: Tensor, targets: Tensor, is_euclidean: bool = False) -> None:
            if len(index):
                some_rows = rows.select(index)
                adversary.start_on_(some_rows)
                adversary.randomise_(generator)
                rivals = functional.one_hot(targets[index], n_classes) > 0
                worst.merge_(self._run(learner, adversary, some_rows, rivals, is_euclidean), index)

        ranked = clean_logits.masked_fill(~is_wrong, -torch.inf).argsort(1, descending=True)
        for targets in ranked.T[: min(self.targets, n_classes - 1)]:
            try_again(worst.still_right(), targets)
            if is_users(adversary, "project_"):  # on whose set the gradient's signs lead nowhere
                try_again(worst.still_right(), targets, is_euclidean=True)
        n_nearest = math.ceil(len(rows) / STARTS)  # so that a run holds no more than the batch
        for _ in range(self.restarts):
            nearest = worst.still_right()[:n_nearest]
            try_again(nearest.repeat_interleave(min(STARTS, len(rows))), worst.closest)
        adversary.start_on_(rows)
        adversary.play_(worst.action.flatten())

    def _run(
        self,
        learner: Learner,
        adversary: PerturbationAdversary,
        rows: Batch,
        rivals: Tensor,
        is_euclidean: bool = False,
    ) -> "_Worst":
        """Lower each row's logit against its `rivals`, a mask of classes, from the present action.

        Steps are the steepest in the adversary's own norm, unless `is_euclidean`.
        """
        worst = _Worst.none_yet(adversary, rows)
        lowest_leads = torch.full_like(rows.y, torch.inf)
        sizes = torch.full_like(rows.y, FIRST_STEP)
        for _ in range(self.steps):
            with torch.enable_grad():
                logits = _logits(learner, adversary, rows)
                leads = _leads(logits, rows.y, rivals)
                gradient = adversary.gradient_of(leads.sum()).nan_to_num_()
            position = adversary.perturbation.data
            worst.note_(position, logits, rows.y)
            sizes = sizes.where(leads < lowest_leads, SHRINKAGE * sizes)
            lowest_leads = lowest_leads.minimum(leads)
            step = adversary.clip_step(gradient / LEAST_REG, 1.0).view_as(position)
            if is_euclidean:
                step = _as_long_as(step, gradient.view_as(position), adversary)
            position -= sizes[worst.owners, None] * step
            adversary.project_()
        worst.note_(adversary.perturbation.data, _logits(learner, adversary, rows), rows.y)
        return worst


@dataclass
class _Worst:
    """The perturbation with the least margin that each row has met.

    Attributes:
        owners: The row of each chunk of `action`.
        margins: The lead of each row's own class over the `closest` other one.
    """

    action: Tensor
    owners: Tensor
    margins: Tensor
    closest: Tensor

    @classmethod
    def none_yet(cls, adversary: PerturbationAdversary, rows: Batch) -> "_Worst":
        action = adversary.perturbation.detach().clone()
        margins = torch.full_like(rows.y, torch.inf)
        return cls(action, adversary.owners, margins, torch.zeros_like(rows.ids))

    def still_right(self) -> Tensor:
        """Return the rows that are no errors yet, with the nearest to one first."""
        order = self.margins.argsort()
        return order[self.margins[order] > 0]

    def note_(self, action: Tensor, logits: Tensor, y: Tensor) -> None:
        """Take the rows of `action` whose `logits` are the worst so far."""
        margins, closest = _margins(logits, y)
        is_lower = margins < self.margins
        self.margins = margins.where(is_lower, self.margins)
        self.closest = closest.where(is_lower, self.closest)
        self.action = action.where(is_lower[self.owners, None], self.action)

    def merge_(self, other: "_Worst", index: Tensor) -> None:
        """Take what is worse in a run on the rows at `index`, which may repeat."""
        chunks, other_chunks = (_chunks_by_row(each) for each in (self, other))
        for copy in (other.margins < self.margins[index]).nonzero()[:, 0].tolist():
            row = int(index[copy])
            if other.margins[copy] < self.margins[row]:
                self.margins[row] = other.margins[copy]
                self.closest[row] = other.closest[copy]
                chunks[row].copy_(other_chunks[copy])


def _chunks_by_row(worst: _Worst) -> tuple[Tensor, ...]:
    return worst.action.split(worst.owners.bincount(minlength=len(worst.margins)).tolist())


def _as_long_as(model: Tensor, entries: Tensor, adversary: PerturbationAdversary) -> Tensor:
    """Scale each row of `entries` to the length that it has in `model`."""
    wanted, present = (adversary.row_sums(each.square()) for each in (model, entries))
    return entries * (wanted / present).sqrt().nan_to_num(0, 0)[adversary.owners, None]


def _attack_all_rows_at_once(learner: Learner, adversary: Adversary, rows: Batch) -> None:
    """Where rows share parameters, look for the one action that makes the most errors."""
    n_right = torch.inf
    worst = adversary.action()

    def evaluate(action: Tensor) -> Iterate:
        nonlocal n_right, worst
        adversary.play_(action)
        with torch.enable_grad():
            logits = _logits(learner, adversary, rows)
            leads = _leads(logits, rows.y, _wrong_classes(logits, rows.y))
            loss = rows.total(rows.learner_costs * functional.softplus(leads))
            gradient = adversary.gradient_of(loss)
        count = rows.total(rows.learner_costs * is_right(logits, rows.y)).item()
        if count <= n_right:
            n_right, worst = count, action
        return Iterate(action, loss.item(), gradient)

    for start in (adversary.project(torch.zeros_like(worst)), worst):
        descend(
            evaluate, lambda v, _: adversary.project(v), lambda _: 0.0, evaluate(start), SHARED_TOL
        )
    adversary.play_(worst)


def _logits(learner: Learner, adversary: Adversary, rows: Batch) -> Tensor:
    return as_logits(learner.scores(adversary.perturb(rows).x)).to(rows.y.dtype)


def _class_column(y: Tensor) -> Tensor:
    """Return class numbers, also for labels ±1."""
    return y.clamp(min=0).long()[:, None]


def _true_logits(logits: Tensor, y: Tensor) -> Tensor:
    return logits.gather(1, _class_column(y))[:, 0]


def _wrong_classes(logits: Tensor, y: Tensor) -> Tensor:
    return torch.arange(logits.shape[1], device=y.device) != _class_column(y)


def _leads(logits: Tensor, y: Tensor, rivals: Tensor) -> Tensor:
    """Unlike the cross-entropy, this has a gradient however sure the learner is."""
    return _true_logits(logits, y) - logits.masked_fill(~rivals, -torch.inf).logsumexp(1)


def _margins(logits: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Return each row's lead over the closest other class, and that class."""
    highest, closest = logits.scatter(1, _class_column(y), -torch.inf).max(1)
    return _true_logits(logits, y) - highest, closest


def is_right(scores: Tensor, y: Tensor) -> Tensor:
    """Return which rows have their own class ahead of every other."""
    margins, _ = _margins(as_logits(scores), y)
    return margins > 0
