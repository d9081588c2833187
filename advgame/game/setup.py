"""What any game does with its two players before and while they play."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from numbers import Real

import torch
from torch import nn

from advgame.errors import InputError
from advgame.game.cuda import without_cudnn
from advgame.game.inheritance import clashing_names
from advgame.game.kind import GameKind
from advgame.game.losses import Antagonistic
from advgame.game.minimax import MINIMAX
from advgame.game.nash import NASH
from advgame.game.players.adversary import Adversary
from advgame.game.players.learner import Learner
from advgame.game.stackelberg import STACKELBERG

KINDS: list[GameKind] = [NASH, MINIMAX, STACKELBERG]


def choose_kind(name: str, adversary: Adversary) -> GameKind:
    """Return the kind of game called `name`. For "auto" the adversary's loss decides."""
    if name == "auto":
        is_antagonist = isinstance(getattr(adversary, "loss", None), Antagonistic)
        return MINIMAX if is_antagonist else NASH
    for kind in KINDS:
        if kind == name:
            return kind
    raise InputError(f"the game must be one of {', '.join(KINDS)}, not {name!r}")


def check_players(
    learner: Learner, adversary: Adversary, kind: GameKind, allow_zero_reg: bool = False
) -> None:
    """Refuse two players who cannot play each other in a game of this kind."""
    for player, base in ((learner, Learner), (adversary, Adversary)):
        if not isinstance(player, base):
            raise InputError(f"{type(player).__name__} is no subclass of {base.__name__}")
        for name in clashing_names(player, base):
            raise InputError(
                f"self.{name} of {type(player).__name__} has the name of a method of "
                f"{base.__name__}: give it another"
            )
        reg = player.reg
        if not (isinstance(reg, Real) and (0 < reg < math.inf or (allow_zero_reg and reg == 0))):
            raise InputError(f"the {player.role}'s reg must be a number above 0, not {reg!r}")
    if not (isinstance(adversary.share, Real) and 0 < adversary.share <= 1):
        raise InputError(
            f"the adversary's share must be above 0 and at most 1, not {adversary.share!r}"
        )
    if isinstance(learner.loss, Antagonistic):
        raise InputError("the antagonistic loss is for the adversary, not the learner")
    if kind.adversary_loss(learner, adversary).loss.multiclass != learner.loss.multiclass:
        raise InputError("both losses must be for two classes, or both for several")


@contextmanager
def evaluation_mode(*modules: nn.Module) -> Iterator[None]:
    """Turn off gradients and training mode, which would make costs random and move BatchNorm."""
    was_training = {layer: layer.training for module in modules for layer in module.modules()}
    try:
        for module in modules:
            module.eval()
        is_recurrent = any(isinstance(layer, nn.RNNBase) for layer in was_training)
        with torch.no_grad(), without_cudnn() if is_recurrent else nullcontext():
            yield
    finally:
        for layer, training in was_training.items():
            layer.training = training
