"""What a score costs a player, row by row."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from advgame.errors import InputError
from advgame.game.inheritance import is_unmodified
from advgame.game.margin_loss import ClosedFormLoss, MarginLoss, differentiated


class Loss(nn.Module):
    """Maps scores and labels y = ±1 to one loss a row.

    An adversary pays `opposed`, the loss at −y, so the same class serves both players. A
    `multiclass` loss takes logits of shape (n, k), and labels from 0 to k − 1. One that
    `uses_clean_scores` takes a third argument: the scores of the rows before they were perturbed.
    """

    multiclass = False
    uses_clean_scores = False

    def forward(self, scores: Tensor, y: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define forward(scores, y)")

    def opposed(self, scores: Tensor, y: Tensor, *clean_scores: Tensor) -> Tensor:
        """Return the loss of a player who wants the learner to be wrong."""
        return self(scores, -y, *clean_scores)

    def oracle(self) -> MarginLoss | None:
        """Return the loss as a convex function of the margin, or None if it is not known as one."""
        return None


def by_row(loss: Callable[..., Tensor], scores: Tensor, y: Tensor, *clean_scores: Tensor) -> Tensor:
    """Return a loss for each row. A sum or a mean would be counted once for each of them."""
    losses = loss(scores, y, *clean_scores)
    if losses.numel() != len(y):
        raise InputError(
            f"a loss must return one loss for each of {len(y)} rows, not {tuple(losses.shape)}"
        )
    return losses.reshape(len(y))


def checked(loss: Any) -> Loss:
    """Refuse a class in place of an instance, and torch's own losses."""
    if not isinstance(loss, Loss):
        raise InputError(f"a loss must be an instance of advgame.losses.Loss, and not {loss!r}")
    return loss


class ConvexLoss(Loss):
    """A convex, decreasing and differentiable function ℓ of the margin y × score.

    The certificate rests on those three properties. A subclass defines `value`.
    """

    def forward(self, scores: Tensor, y: Tensor) -> Tensor:
        return self.value(scores * y)

    def value(self, margins: Tensor) -> Tensor:
        """Return ℓ."""
        raise NotImplementedError(f"{type(self).__name__} must define value(margins)")

    def oracle(self) -> MarginLoss | None:
        if not is_unmodified(self, ConvexLoss, except_for=["value"]):
            return None
        # Closed forms hold for the `value` that they were derived from, and for no other.
        for shipped in (Logistic, SquaredHinge, SmoothHinge):
            if isinstance(self, shipped) and is_unmodified(self, shipped):
                return ClosedFormLoss(self.value, self.derivatives)
        return differentiated(self.value)


class Logistic(ConvexLoss):
    """log(1 + exp(−margin))."""

    def value(self, margins: Tensor) -> Tensor:
        return -functional.logsigmoid(margins)

    def derivatives(self, margins: Tensor) -> tuple[Tensor, Tensor]:
        """Return −ℓ′ and ℓ″."""
        slope = torch.sigmoid(-margins)
        return slope, slope * torch.sigmoid(margins)


class SquaredHinge(ConvexLoss):
    """max(0, 1 − margin)²."""

    def value(self, margins: Tensor) -> Tensor:
        return (1 - margins).clamp(min=0).square()

    def derivatives(self, margins: Tensor) -> tuple[Tensor, Tensor]:
        """Return −ℓ′ and ℓ″."""
        slope = 2 * (1 - margins).clamp(min=0)
        return slope, 2 * (margins < 1).to(margins.dtype)


class SmoothHinge(ConvexLoss):
    """The hinge with a rounded corner: ½ − margin up to 0, then ½ (1 − margin)² up to 1."""

    def value(self, margins: Tensor) -> Tensor:
        slope = (1 - margins).clamp(0, 1)
        return slope * (1 - margins - slope / 2)

    def derivatives(self, margins: Tensor) -> tuple[Tensor, Tensor]:
        """Return −ℓ′ and ℓ″."""
        in_corner = (margins >= 0) & (margins < 1)
        return (1 - margins).clamp(0, 1), in_corner.to(margins.dtype)


class CrossEntropy(Loss):
    """−log p(y). Opposed, it is −log(1 − p(y)), which any wrong class lowers."""

    multiclass = True

    def forward(self, scores: Tensor, y: Tensor) -> Tensor:
        return functional.cross_entropy(scores, _classes(y, scores), reduction="none")

    def opposed(self, scores: Tensor, y: Tensor, *_: Tensor) -> Tensor:
        others = scores.scatter(1, _classes(y, scores)[:, None], -torch.inf)
        return scores.logsumexp(1) - others.logsumexp(1)


def _classes(y: Tensor, logits: Tensor) -> Tensor:
    if (y >= logits.shape[1]).any():
        raise InputError(
            f"there is a label {int(y.max())}, and the learner returns {logits.shape[1]} logits: "
            "classes are numbered from 0"
        )
    return y.long()


class Targeted(CrossEntropy):
    """For an adversary who wants every row to be taken for the class `target`: −log p(target)."""

    def __init__(self, target: int) -> None:
        super().__init__()
        self.target = target

    def opposed(self, scores: Tensor, y: Tensor, *_: Tensor) -> Tensor:
        return self(scores, torch.full_like(y, self.target))


class Trades(Loss):
    """TRADES: the loss on the clean row, plus `beta` × KL(clean prediction ‖ attacked prediction).

    In the minimax game the adversary then maximises that divergence (Zhang et al., 2019).

    Args:
        beta: The weight of robustness against accuracy.
        clean_loss: By default `CrossEntropy`. Give `Logistic` for a learner with one score a row.
    """

    uses_clean_scores = True

    def __init__(self, beta: float = 6.0, clean_loss: Loss | None = None) -> None:
        super().__init__()
        if not (isinstance(beta, Real) and 0 < beta < math.inf):
            raise InputError(f"beta must be a number above 0, not {beta!r}")
        self.beta: float = beta
        self.clean_loss: Loss = CrossEntropy() if clean_loss is None else checked(clean_loss)
        self.multiclass = self.clean_loss.multiclass

    def forward(self, scores: Tensor, y: Tensor, *clean_scores: Tensor) -> Tensor:
        [clean] = clean_scores
        return self.clean_loss(clean, y) + self.beta * _divergence(clean, scores)

    def opposed(self, scores: Tensor, y: Tensor, *clean_scores: Tensor) -> Tensor:
        return -self(scores, y, *clean_scores)


def _divergence(scores: Tensor, other_scores: Tensor) -> Tensor:
    """Return each row's Kullback–Leibler divergence between two predictions."""
    log_p = as_logits(scores).log_softmax(1)
    log_q = as_logits(other_scores).log_softmax(1)
    return (log_p.exp() * (log_p - log_q)).sum(1)


def as_logits(scores: Tensor) -> Tensor:
    """Return a logit for each class. One score a row is that of class 1, beside 0 for class 0."""
    return scores if scores.ndim == 2 else torch.stack([torch.zeros_like(scores), scores], 1)


class Antagonistic(Loss):
    """Tells an adversary to use the negative of the learner's loss, as in the minimax game."""


@dataclass(frozen=True)
class AdversaryLoss:
    """What a game makes the adversary pay: `loss.opposed`, or if `antagonistic` then −`loss`."""

    loss: Loss
    antagonistic: bool

    def __call__(self, scores: Tensor, y: Tensor, *clean_scores: Tensor) -> Tensor:
        if self.antagonistic:
            return -by_row(self.loss, scores, y, *clean_scores)
        return by_row(self.loss.opposed, scores, y, *clean_scores)


NAMED_LOSSES: dict[str, type[Loss]] = {
    "logistic": Logistic,
    "squared_hinge": SquaredHinge,
    "smooth_hinge": SmoothHinge,
}
