"""What the two Newton solvers share: the game with the adversary eliminated."""

from dataclasses import dataclass

from advgame.game.game import Game
from advgame.game.players.exact.oracle import PathOracle
from advgame.game.solvers.progress import Progress
from advgame.game.solvers.solver import Solver

CONTINUATION_FACTOR = 0.4  # on λ+, from one stage to the next


@dataclass
class Continuation:
    """Solves the game with `extra_reg` added to λ+, which makes it easy, and lowers that to 0."""

    extra_reg: float = 0.0

    @property
    def is_active(self) -> bool:
        return self.extra_reg > 0

    def lower_(self, reg: float) -> None:
        """Go one stage down towards the true λ+, `reg`."""
        self.extra_reg = max(0.0, CONTINUATION_FACTOR * (reg + self.extra_reg) - reg)


class Newton(Solver):
    """Finds the root of F(w) = ∇θ+(w, a), taken at the adversary's best response a = a(w)."""

    name = "newton"
    patience = 100

    def __init__(self, game: Game, tol: float) -> None:
        super().__init__(game, tol)
        oracle = game.adversary.oracle(game.learner, game.movable)
        if not isinstance(oracle, PathOracle):
            raise TypeError(self.unmet_need(game))
        self.oracle = oracle
        self.reg = oracle.learner.reg
        self.box = oracle.learner.box
        self.continuation = Continuation()
        self.progress = Progress()

    @classmethod
    def unmet_need(cls, game: Game) -> str | None:
        if game.learner.oracle() is None:
            return (
                "it needs the oracle of a linear learner with a convex loss, "
                f"and this {type(game.learner).__name__} has none"
            )
        if not isinstance(game.adversary.oracle(game.learner, game.movable), PathOracle):
            return (
                "it needs the oracle of a perturbation in a box with a convex loss, "
                f"and this {type(game.adversary).__name__} has none"
            )
        return None

    def mean_squared_norm(self) -> float:
        """Return the mean of c+ ‖x‖² over the movable rows, the scale to hold λ+ against."""
        rows = self.game.movable
        return rows.total(rows.learner_costs * rows.x.row_squares).item() / max(1.0, rows.count())

    def record_progress_(self) -> None:
        """Count a step. One that belongs to a continuation is never idle."""
        if self.continuation.is_active:
            self.progress.restart_(self.certificate.gap)
        else:
            self.progress.record_(self.certificate.gap)
