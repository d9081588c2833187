"""Finds the players with whom a search by gradients would go wrong in silence."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from advgame.errors import InputError
from advgame.game.inheritance import is_users
from advgame.game.linalg.convert import as_matrix
from advgame.game.linalg.matrix import Matrix
from advgame.game.linalg.sparse import SparseMatrix, unsupported
from advgame.game.losses import Loss
from advgame.game.players.adversary import Adversary
from advgame.game.players.batch import Batch
from advgame.game.players.learner import Learner
from advgame.game.players.player import Player

NO_GRADIENT = (
    "no gradient reaches the inputs of {name}, so the adversary cannot move them. If they are "
    "token ids, name the embeddings as the adversary's layer"
)
FLAT_LOSS = (
    "the {role}'s loss {name} is flat, so a search by gradients would never move: give it a slope, "
    "or define best_response"
)
NEEDS_PROX = "the penalty of {name} has a kink, on which gradient steps stop short: define prox_"
PROBED_SCORES = torch.logspace(-3, 3, 25).tolist()
NEAR_ZERO = 1e-9
FAR_FROM_ZERO = 1e-3
KINK_SHARE = 0.5  # of the gradient's change across zero, that is left very near to it


def check_can_search(learner: Learner, adversary: Adversary, movable: Batch) -> None:
    """Refuse players who are to follow gradients, and would find none on these rows."""
    if adversary.needs_gradients and learner.oracle() is None:
        _check_gradients_reach(learner, as_matrix(movable.x))
    paid = movable.kind.adversary_loss(learner, adversary)
    scores = learner.scores(movable.x).detach()
    for player, loss, function in (
        (learner, learner.loss, learner.loss),
        (adversary, paid.loss, paid),
    ):
        follows_loss = not (player.has_own_search or is_users(player, "cost"))
        if follows_loss and _is_flat(loss, function, scores, movable.y):
            raise InputError(FLAT_LOSS.format(role=player.role, name=type(loss).__name__))


def _check_gradients_reach(learner: Learner, x: Matrix) -> None:
    refusal = InputError(NO_GRADIENT.format(name=type(learner).__name__))
    with torch.enable_grad():
        inputs = x.values.detach().clone().requires_grad_()
        try:
            total = learner.scores(x.like(inputs)).sum()
        except AttributeError as error:
            if not isinstance(error.obj, SparseMatrix):
                raise
            raise unsupported(f"`{error.name}`") from error
        except RuntimeError as error:
            if any(isinstance(m, nn.Embedding | nn.EmbeddingBag) for m in learner.modules()):
                raise refusal from error
            raise InputError(
                f"{type(learner).__name__} fails on rows of shape {tuple(x.operand.shape)}: {error}"
            ) from error
        if (
            not total.requires_grad
            or torch.autograd.grad(total, inputs, allow_unused=True)[0] is None
        ):
            raise refusal


def _is_flat(loss: Loss, function: Callable[..., Tensor], like: Tensor, y: Tensor) -> bool:
    """Try the `function` that a player makes of a loss, on scores of every size."""
    noise = torch.randn(like.shape, generator=torch.Generator().manual_seed(0)).to(like)
    clean_scores = [torch.zeros_like(like)] if loss.uses_clean_scores else []
    with torch.enable_grad():
        for scale in PROBED_SCORES:
            for sign in (1, -1):
                scores = (sign * scale * noise).requires_grad_()
                total = function(scores, y, *clean_scores).sum()
                if total.requires_grad:
                    [slopes] = torch.autograd.grad(total, scores, materialize_grads=True)
                    if slopes.any():
                        return False
    return True


def needs_prox(player: Player) -> bool:
    """Whether the player's search meets a penalty whose gradient jumps at 0, as a norm's does."""
    if player.has_prox or player.has_own_search or not is_users(player, "penalty"):
        return False
    action = player.action()
    direction = torch.randn(len(action), generator=torch.Generator().manual_seed(0)).to(action)

    def gradient_at(distance: float) -> Tensor:
        with player.playing(distance * direction):
            return player.differentiate(lambda: player.penalty().sum())[1]

    def change_across_zero(distance: float) -> float:
        return float((gradient_at(distance) - gradient_at(-distance)).norm())

    return change_across_zero(NEAR_ZERO) > KINK_SHARE * change_across_zero(FAR_FROM_ZERO)
