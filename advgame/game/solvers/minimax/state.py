"""All that the minimax solver carries from one step to the next."""

from dataclasses import asdict, dataclass, field

import torch

from advgame.game.solvers.minimax.candidates import CandidateMoves
from advgame.game.solvers.minimax.safeguards import Damping, WindowSchedule
from advgame.game.solvers.minimax.smoothing import Smoothing
from advgame.game.solvers.solver import SolverState

FIRST_RESPONSE_RTOL = 1e-3


@dataclass
class MinimaxState:
    """The smoothed game, and the safeguards of the steps on it.

    Attributes:
        response_rtol: The accuracy of each candidate's t.
        is_cycling: The gap has stood still for long. Each step lowers another smoothed cost, so
            steps can cycle.
    """

    candidates: CandidateMoves
    smoothing: Smoothing
    damping: Damping = field(default_factory=Damping)
    windows: WindowSchedule = field(default_factory=WindowSchedule)
    response_rtol: float = FIRST_RESPONSE_RTOL
    is_cycling: bool = False

    def export(self) -> SolverState:
        """Return the state as a checkpoint stores it."""
        return {
            "smoothing": {"barrier": self.smoothing.barrier, "width": self.smoothing.width},
            "damping": asdict(self.damping),
            "windows": asdict(self.windows),
            "response_rtol": self.response_rtol,
            "is_cycling": self.is_cycling,
            "rows": self.candidates.tables() | {"slopes": self.smoothing.slopes},
        }

    @classmethod
    def restore(cls, saved: SolverState, device: torch.device) -> "MinimaxState":
        """Undo `export`."""
        tables = {name: table.to(device) for name, table in saved["rows"].items()}
        slopes = tables.pop("slopes")
        return cls(
            candidates=CandidateMoves(**tables),
            smoothing=Smoothing(**saved["smoothing"], slopes=slopes),
            damping=Damping(**saved["damping"]),
            windows=WindowSchedule(**saved["windows"]),
            response_rtol=saved["response_rtol"],
            is_cycling=saved["is_cycling"],
        )
