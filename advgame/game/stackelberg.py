"""The Stackelberg game: the learner commits first, and the Nash game's adversary replies."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from advgame.errors import InputError
from advgame.game.leader import Leader
from advgame.game.nash import Nash
from advgame.game.players.batch import Batch
from advgame.game.players.exact.oracle import PathOracle
from advgame.game.players.player import Response

if TYPE_CHECKING:
    from advgame.game.game import Game


class Stackelberg(Nash):
    """The leader's cost is not convex. So its optimum is local, and only the reply is proven."""

    has_leader = True

    def is_unique(self, game: "Game") -> bool:
        return False

    def regret_weights(self, game: "Game") -> tuple[float, float]:
        return 1.0, 1.0

    def learner_response(self, game: "Game", faced: Sequence[Batch], tol: float) -> Response:
        return leader_of(game).search(game.learner.action())


STACKELBERG = Stackelberg("stackelberg")


def leader_of(game: "Game") -> Leader:
    """Return the learner's problem, or refuse players for whom the reply is not exact."""
    follower = game.adversary.oracle(game.learner, game.movable)
    if not isinstance(follower, PathOracle):
        raise InputError(
            "the stackelberg game needs the adversary's exact reply, and so a linear learner, "
            "convex losses and a priced adversary in a box: for others choose nash or minimax"
        )
    return Leader(game.fixed, follower)
