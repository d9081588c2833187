"""The losses that a player may be given, and the bases of your own."""

from advgame.game.losses import (
    Antagonistic,
    ConvexLoss,
    CrossEntropy,
    Logistic,
    Loss,
    SmoothHinge,
    SquaredHinge,
    Targeted,
    Trades,
)

__all__ = [
    "Antagonistic",
    "ConvexLoss",
    "CrossEntropy",
    "Logistic",
    "Loss",
    "SmoothHinge",
    "SquaredHinge",
    "Targeted",
    "Trades",
]
