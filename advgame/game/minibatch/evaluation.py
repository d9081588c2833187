"""The attack that measures a learner, apart from the one that has trained it."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from advgame.errors import InputError
from advgame.game.linalg.descent import Iterate, descend
from advgame.game.losses import as_logits
from advgame.game.players.adversary import LEAST_REG, Adversary
from advgame.game.players.batch import Batch
from advgame.game.players.learner import Learner
from advgame.game.players.perturbation import PerturbationAdversary

FIRST_STEP = 2.0  # as a multiple of the radius, so that it can cross the whole box or ball
SHRINKAGE = 0.5  # of a row's step, when that has found nothing lower
SHARED_TOL = 1e-3


@dataclass
class EvaluationAttack:
    """Searches an adversary's whole action space for errors, whatever its loss and its price.

    It is a heuristic in the manner of APGD (Croce and Hein, 2020). Each row has its own step size,
    and is left alone once a run has made it an error.

    Args:
        steps: The gradient steps of each run.
        restarts: The runs from a random point, after the first from the clean row.
        targets: With over two classes, a further run aims at each of so many likeliest wrong ones.
    """

    steps: int = 10
    restarts: int = 1
    targets: int = 5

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
        owners = adversary.owners
        clean_logits = as_logits(learner.scores(rows.x))
        worst = _Run(learner, adversary, rows, rivals=_wrong_classes(clean_logits, rows.y))
        worst.search_(self.steps)

        n_classes = clean_logits.shape[1]
        ranked = clean_logits.masked_fill(~worst.rivals, -torch.inf).argsort(1, descending=True)
        n_targets = min(self.targets, n_classes - 1) if n_classes > 2 else 0
        targeted = [functional.one_hot(ranked[:, k], n_classes) > 0 for k in range(n_targets)]
        bound = torch.arange(len(rows), device=rows.y.device)
        for rivals in targeted + [worst.rivals] * self.restarts:
            is_right = worst.margins[bound] > 0
            if not is_right.any():
                break
            bound = bound[is_right]
            remaining = rows.select(bound)
            adversary.rebind_(remaining, is_right.nonzero()[:, 0])
            adversary.randomise_(generator)
            run = _Run(learner, adversary, remaining, rivals[bound])
            run.search_(self.steps)
            worst.keep_(run.action, run.margins, bound, torch.isin(owners, bound))
        adversary.bind_(rows, learner=None)
        adversary.play_(worst.action.flatten())


class _Run:
    """Lowers each row's logit against those of its `rivals`, which are a mask of classes.

    Attributes:
        margins: For each row, the least lead of its own class over all others that was met.
        action: The perturbation that has those margins.
    """

    def __init__(
        self, learner: Learner, adversary: PerturbationAdversary, rows: Batch, rivals: Tensor
    ) -> None:
        self.learner = learner
        self.adversary = adversary
        self.rows = rows
        self.rivals = rivals
        self.owners = adversary.owners
        self.margins = torch.full_like(rows.y, torch.inf)
        self.action = adversary.perturbation.detach().clone()

    def search_(self, n_steps: int) -> None:
        """Step from the adversary's present action."""
        adversary = self.adversary
        lowest = torch.full_like(self.margins, torch.inf)
        sizes = torch.full_like(self.margins, FIRST_STEP)
        for _ in range(n_steps):
            with torch.enable_grad():
                leads = self._evaluate()
                gradient = adversary.gradient_of(leads.sum())
            sizes = sizes.where(leads < lowest, SHRINKAGE * sizes)
            lowest = lowest.minimum(leads)
            position = adversary.perturbation.data
            steepest = adversary.clip_step(gradient.nan_to_num_() / LEAST_REG, 1.0)
            position -= sizes[self.owners, None] * steepest.view_as(position)
            adversary.project_()
        self._evaluate()

    def keep_(self, action: Tensor, margins: Tensor, rows: Tensor, chunks: Tensor) -> None:
        """Take another action on some `rows`, whose entries are `chunks`, where it is worse."""
        is_lower = torch.zeros_like(self.margins, dtype=torch.bool)
        is_lower[rows] = margins < self.margins[rows]
        self.margins[is_lower] = margins[is_lower[rows]]
        self.action[is_lower[self.owners]] = action[is_lower[self.owners][chunks]]

    def _evaluate(self) -> Tensor:
        """Return each row's lead over its rivals, and note where its margin is the least so far."""
        logits = _logits(self.learner, self.adversary, self.rows)
        margins = _margins(logits.detach(), self.rows.y)
        is_lower = margins < self.margins
        self.margins = margins.where(is_lower, self.margins)
        self.action = self.adversary.perturbation.data.where(
            is_lower[self.owners, None], self.action
        )
        return _leads(logits, self.rows.y, self.rivals)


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
        count = rows.total(rows.learner_costs * (_margins(logits, rows.y) > 0)).item()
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


def _classes(y: Tensor) -> Tensor:
    """Return class numbers, also for labels ±1."""
    return y.clamp(min=0).long()[:, None]


def _wrong_classes(logits: Tensor, y: Tensor) -> Tensor:
    return torch.arange(logits.shape[1], device=y.device) != _classes(y)


def _leads(logits: Tensor, y: Tensor, rivals: Tensor) -> Tensor:
    """Unlike the cross-entropy, this has a gradient however sure the learner is."""
    own = logits.gather(1, _classes(y))[:, 0]
    return own - logits.masked_fill(~rivals, -torch.inf).logsumexp(1)


def _margins(logits: Tensor, y: Tensor) -> Tensor:
    own = logits.gather(1, _classes(y))[:, 0]
    return own - logits.scatter(1, _classes(y), -torch.inf).amax(1)


def is_right(scores: Tensor, y: Tensor) -> Tensor:
    """Return which rows have their own class ahead of every other."""
    return _margins(as_logits(scores), y) > 0
