"""What a score costs a player, row by row."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Loss(nn.Module):
    """Maps scores and labels y = ±1 to one loss a row.

    An adversary pays `opposed`, the loss at −y, so the same class serves both players. A
    `multiclass` loss takes logits of shape (n, k), and labels from 0 to k − 1.
    """

    multiclass = False

    def forward(self, scores: Tensor, y: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define forward(scores, y)")

    def opposed(self, scores: Tensor, y: Tensor) -> Tensor:
        """Return the loss of a player who wants the learner to be wrong."""
        return self(scores, -y)


class ConvexLoss(Loss):
    """A convex, decreasing and differentiable function ℓ of the margin y × score.

    The certificate rests on those three properties. A subclass defines `value`.
    """

    def forward(self, scores: Tensor, y: Tensor) -> Tensor:
        return self.value(scores * y)

    def value(self, margins: Tensor) -> Tensor:
        """Return ℓ."""
        raise NotImplementedError(f"{type(self).__name__} must define value(margins)")

    def derivatives(self, margins: Tensor) -> tuple[Tensor, Tensor]:
        """Return −ℓ′ and ℓ″, neither of which is negative."""
        slope = torch.func.grad(lambda m: self.value(m).sum())
        return -slope(margins), torch.func.grad(lambda m: slope(m).sum())(margins)

    def select(self, rows: Tensor) -> "ConvexLoss":
        """Return the loss of the indexed rows."""
        return self


class Logistic(ConvexLoss):
    """log(1 + exp(−margin))."""

    def value(self, margins: Tensor) -> Tensor:
        return -functional.logsigmoid(margins)

    def derivatives(self, margins: Tensor) -> tuple[Tensor, Tensor]:
        pull = torch.sigmoid(-margins)
        return pull, pull * torch.sigmoid(margins)


class SquaredHinge(ConvexLoss):
    """max(0, 1 − margin)²."""

    def value(self, margins: Tensor) -> Tensor:
        return (1 - margins).clamp(min=0).square()

    def derivatives(self, margins: Tensor) -> tuple[Tensor, Tensor]:
        return 2 * (1 - margins).clamp(min=0), 2 * (margins < 1).to(margins.dtype)


class SmoothHinge(ConvexLoss):
    """The hinge with a rounded corner: ½ − margin up to 0, then ½ (1 − margin)² up to 1."""

    def value(self, margins: Tensor) -> Tensor:
        pull = (1 - margins).clamp(0, 1)
        return pull * (1 - margins - pull / 2)

    def derivatives(self, margins: Tensor) -> tuple[Tensor, Tensor]:
        return (1 - margins).clamp(0, 1), ((margins >= 0) & (margins < 1)).to(margins.dtype)


class CrossEntropy(Loss):
    """−log p(y). Opposed, it is −log(1 − p(y)), which any wrong class lowers."""

    multiclass = True

    def forward(self, scores: Tensor, y: Tensor) -> Tensor:
        return functional.cross_entropy(scores, y.long(), reduction="none")

    def opposed(self, scores: Tensor, y: Tensor) -> Tensor:
        others = scores.scatter(1, y.long()[:, None], -torch.inf)
        return scores.logsumexp(1) - others.logsumexp(1)


class Targeted(CrossEntropy):
    """For an adversary who wants every row to be taken for the class `target`: −log p(target)."""

    def __init__(self, target: int) -> None:
        super().__init__()
        self.target = target

    def opposed(self, scores: Tensor, y: Tensor) -> Tensor:
        return self(scores, torch.full_like(y, self.target))


class Antagonistic(Loss):
    """Tells an adversary to use the negative of the learner's loss, as in the minimax game."""
