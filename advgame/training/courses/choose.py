"""The course that a game takes."""

from advgame.game.game import Game
from advgame.training.courses.boosting import Boosting
from advgame.training.courses.course import Course
from advgame.training.courses.solving import Solving
from advgame.tree_game.game import TreeGame


def course_of(
    game: Game | TreeGame, solver: str, tol: float | None, max_steps: int | None, handover: bool
) -> Course:
    if isinstance(game, TreeGame):
        return Boosting(game, max_steps)
    return Solving(game, solver, tol, max_steps, handover)
