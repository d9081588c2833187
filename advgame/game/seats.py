"""What any game does with its two players."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real

import torch
from torch import nn

from advgame.errors import InputError
from advgame.losses import Antagonistic
from advgame.players.adversary import Adversary
from advgame.players.learner import Learner


def seat(learner: Learner, adversary: Adversary, kind: str, minibatch: bool = False) -> str:
    """Check that two players can play each other, and return the kind of their game."""
    if kind not in ("auto", "nash", "minimax"):
        raise InputError(f"the game must be nash or minimax, not {kind!r}")
    for player, base in ((learner, Learner), (adversary, Adversary)):
        if not isinstance(player, base):
            raise InputError(f"{type(player).__name__} is no subclass of {base.__name__}")
        reg = player.reg
        if not (isinstance(reg, Real) and (0 < reg < math.inf or (minibatch and reg == 0))):
            raise InputError(f"the {player.role}'s reg must be a number above 0, not {reg!r}")
    if isinstance(learner.loss, Antagonistic):
        raise InputError("the antagonistic loss is for the adversary, not the learner")
    if kind == "auto":
        kind = "minimax" if isinstance(adversary.loss, Antagonistic) else "nash"
    adversary.enter_(kind == "minimax", learner.is_exact and not minibatch)
    if adversary.loss_against(learner).multiclass != learner.loss.multiclass:
        raise InputError("both losses must be for two classes, or both for several")
    return kind


@contextmanager
def undisturbed(*modules: nn.Module) -> Iterator[None]:
    """Turn off gradients and training mode, which would make costs random and move BatchNorm."""
    modes = {part: part.training for module in modules for part in module.modules()}
    try:
        for module in modules:
            module.eval()
        with torch.no_grad():
            yield
    finally:
        for part, training in modes.items():
            part.training = training
