"""Finds the players with whom a search by gradients would go wrong in silence."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from advgame.errors import InputError
from advgame.game.inheritance import is_users
from advgame.game.linalg.convert import as_matrix
from advgame.game.linalg.matrix import Matrix
from advgame.game.linalg.sparse import SparseMatrix, unsupported
from advgame.game.players.adversary import Adversary
from advgame.game.players.batch import Batch
from advgame.game.players.learner import Learner
from advgame.game.players.player import Player

NO_GRADIENT = (
    "no gradient reaches the inputs of {name}, so the adversary cannot move them. If they are "
    "token ids, name the embeddings as the adversary's layer"
)
FLAT_LOSS = (
    "the {role}'s {part} is flat, so a search by gradients would never move: give it a slope, "
    "or define best_response"
)
FLAT_FORWARD = (
    "no gradient passes through {name}.forward, as after round or detach, so a search by gradients "
    "would never move: give it a slope, or define best_response"
)
NEEDS_PROX = "the penalty of {name} has a kink, on which gradient steps stop short: define prox_"
PROBED_SIZES = (1.0, 0.1, 10.0, 0.01, 100.0, 0.001, 1000.0) * 4  # a batch may have one row
NEAR_ZERO = 1e-9
FAR_FROM_ZERO = 1e-3
KINK_SHARE = 0.5  # of the gradient's change across zero, that is left very near to it


def check_can_search(learner: Learner, adversary: Adversary, movable: Batch) -> None:
    """Refuse players who are to follow gradients, and would find none on these bound rows."""
    if adversary.needs_gradients and learner.oracle() is None:
        _check_gradients_reach(learner, as_matrix(movable.x))
    learner.scores(movable.x)  # which refuses an output of the wrong kind
    if adversary.needs_gradients and _has_flat_forward(adversary, movable):
        raise InputError(FLAT_FORWARD.format(name=type(adversary).__name__))
    costs = (
        (learner, learner.loss, lambda: learner.cost([movable])),
        (
            adversary,
            movable.kind.adversary_loss(learner, adversary).loss,
            lambda: adversary.cost(learner, movable),
        ),
    )
    for player, loss, cost in costs:
        if not player.has_own_search and _is_flat_in_the_scores(cost, learner):
            part = "cost" if is_users(player, "cost") else f"loss {type(loss).__name__}"
            raise InputError(FLAT_LOSS.format(role=player.role, part=part))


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


def _has_flat_forward(adversary: Adversary, movable: Batch) -> bool:
    """Whether actions of every size change the rows, and none of them has a gradient."""
    if not is_users(adversary, "forward") or is_users(adversary, "cost"):
        return False
    generator = torch.Generator().manual_seed(0)
    start = adversary.action()
    totals = set()
    for size in PROBED_SIZES:
        noise = torch.randn(len(start), generator=generator).to(start)
        with torch.enable_grad(), adversary.playing(adversary.project(start + size * noise)):
            total = as_matrix(adversary.perturb(movable).x).values.sin().sum()  # no sum cancels
            if adversary.gradient_of(total).any():
                return False
        totals.add(total.item())
    return len(totals) > 1


def _is_flat_in_the_scores(cost: Callable[[], Tensor], learner: Learner) -> bool:
    """Let the learner return random scores of every size, and look for a gradient in those."""
    generator = torch.Generator().manual_seed(0)
    probes: list[Tensor] = []

    def probe(size: float, _: nn.Module, inputs: Any, output: Any) -> Tensor:
        like = output["logits"] if isinstance(output, Mapping) else output
        probes.append(size * torch.randn(like.shape, generator=generator).to(like))
        return probes[-1].requires_grad_()

    for size in PROBED_SIZES:
        probes.clear()
        with torch.enable_grad(), learner.register_forward_hook(partial(probe, size)):
            value = cost()
        if not probes:  # this cost goes by something else, such as the learner's weights
            return False
        if value.requires_grad:
            gradients = torch.autograd.grad(value, probes, materialize_grads=True)
            if any(gradient.any() for gradient in gradients):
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
