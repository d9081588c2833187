"""Draw the README's picture: the certified gap at each step of four solves on the sample."""

import tempfile
from pathlib import Path

from matplotlib.figure import Figure
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import advgame
from advgame.report.pages import chart, picture, style

PICTURE = Path(__file__).parents[1] / "docs/images/convergence.png"
SOLVES = {
    "Nash, Algorithm 1": ("+experiment=nash",),
    "Nash, Newton": ("+experiment=nash", "solver=newton"),
    "Minimax, Algorithm 2": ("+experiment=minimax",),
    "Minimax, Newton": ("+experiment=minimax", "solver=newton"),
}


def logged_gaps(settings: tuple[str, ...]) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        advgame.train(*settings, "baselines=false", f"output_dir={folder}")
        log = EventAccumulator(f"{folder}/tensorboard").Reload()
        return [event.value for event in log.Scalars("gap")]


def draw() -> Figure:
    figure, axes = chart("Step", "Certified gap to the equilibrium", size=(6, 3))
    for place, (name, settings) in enumerate(SOLVES.items()):
        axes.semilogy(logged_gaps(settings), label=name, **style(place))
    axes.legend(frameon=False)
    return figure


if __name__ == "__main__":
    PICTURE.write_bytes(picture(draw(), "png"))
