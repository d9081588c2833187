"""The moves of a sparse matrix's zeros, without storing them."""

from dataclasses import dataclass

import torch
from torch import Tensor

from advgame.game.linalg.implicit import Staircase, prefix_sums, suffix_sums
from advgame.game.linalg.kernels import rising_order
from advgame.game.linalg.operator import Rows
from advgame.game.players.exact.part import MAX_T


class ZerosPath:
    """The path of a row of zeros, which all rows share: column j goes velocity_j × min(t, stop_j).

    The columns are kept in the order in which they stop. Any row's move is then a prefix of
    stopped columns and a suffix of moving ones, and each of its quantities is two running sums.
    """

    def __init__(self, velocity: Tensor, stop: Tensor, inverse_price: Tensor) -> None:
        movable = (stop > 0).nonzero()[:, 0]
        self.columns = movable[rising_order(stop[movable])]
        self.stop = stop[self.columns]
        self.n_columns = len(stop)
        self.velocity = velocity[self.columns]
        self.inverse_price = inverse_price[self.columns]
        self.final_change = self.velocity * self.stop
        # Element k of each of these holds when the first k columns have stopped.
        self.moving_rates = suffix_sums(self.velocity.square() / self.inverse_price)
        self.stopped_drops = prefix_sums(self.final_change * self.velocity / self.inverse_price)
        self.stopped_squares = prefix_sums(self.final_change.square() / self.inverse_price)

    def select(self, rows: Tensor) -> "ZerosPath":
        return self

    def at(self, t: Tensor) -> "ZerosMove":
        n_stopped = torch.searchsorted(self.stop, t.contiguous(), right=True)
        return ZerosMove(self, t.clamp(max=MAX_T), n_stopped)


@dataclass
class ZerosMove:
    """The zeros at `t`, where the first `n_stopped` columns of each row have stopped."""

    path: ZerosPath
    t: Tensor
    n_stopped: Tensor

    def drop(self) -> Tensor:
        return self.path.stopped_drops[self.n_stopped] + self.t * self.drop_rate()

    def drop_rate(self) -> Tensor:
        return self.path.moving_rates[self.n_stopped]

    def penalty(self) -> Tensor:
        return (self.path.stopped_squares[self.n_stopped] + self.t.square() * self.drop_rate()) / 2

    def blend(self, alpha: Tensor, beta: Tensor) -> Rows:
        return self._matrix(
            stopped=(alpha, self.path.final_change),
            moving=(alpha * self.t + beta, self.path.velocity),
        )

    def stiffness(self, u: Tensor) -> Tensor:
        inverse_price = self.path.inverse_price
        derivative = self._matrix(
            stopped=(torch.zeros_like(u), inverse_price), moving=(self.t, inverse_price)
        )
        return derivative.rmatvec(u)

    def secant_stiffness(self, u: Tensor) -> Tensor:
        inverse_price = self.path.inverse_price
        secant = self._matrix(
            stopped=(torch.ones_like(u), inverse_price * self.path.stop),
            moving=(self.t, inverse_price),
        )
        return secant.rmatvec(u)

    def couplings(self, u: Tensor) -> list[tuple[Rows, Tensor]]:
        return []

    def _matrix(self, stopped: tuple[Tensor, Tensor], moving: tuple[Tensor, Tensor]) -> Staircase:
        """Return the matrix of two outer products, each given as (by row, by column)."""
        stopped_by_row, stopped_by_column = stopped
        moving_by_row, moving_by_column = moving
        return Staircase(
            self.path.columns,
            self.path.n_columns,
            stopped_by_column,
            moving_by_column,
            self.n_stopped,
            stopped_by_row,
            moving_by_row,
        )
