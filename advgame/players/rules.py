"""Adversaries who follow rules for each column, and may fill a row's zeros."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from advgame.errors import InputError
from advgame.linalg.convert import as_matrix, per_column
from advgame.linalg.implicit import Block
from advgame.linalg.matrix import DenseMatrix, Matrix
from advgame.losses import Loss
from advgame.players.adversary import Adversary
from advgame.players.batch import Batch
from advgame.players.path import Move, Path
from advgame.players.perturbation import PerturbationAdversary, filled
from advgame.players.sides import Category, CategoryMove, Side, Zeros, project_simplex

SMALL = 100_000  # movable rows × movable columns up to which the perturbation is kept whole


class RuleAdversary(PerturbationAdversary):
    """Lowers a feature by at most `down`, and raises it by at most `up`, within `low` and `high`.

    Each of these is a number or one per feature, and so is `price`: the penalty is ½ Σ price a²,
    and an infinite price freezes a feature. Each of `categories` lists indicator columns, which
    move freely as long as they keep their sum.

    On large sparse data the action is only the efforts t and the weights that they answer, which
    just the newton solver can work with. `explicit` overrides that choice.
    """

    ease: Tensor
    sinks: Tensor  # how far a zero may fall and rise, one a column
    rises: Tensor

    def __init__(
        self,
        reg: float = 1.0,
        loss: Loss | None = None,
        down: Any = 0.0,
        up: Any = 0.0,
        low: Any = -math.inf,
        high: Any = math.inf,
        price: Any = 1.0,
        categories: Sequence[Sequence[int]] = (),
        share: float = 1.0,
        explicit: bool | None = None,
    ) -> None:
        super().__init__(reg, loss, share=share)
        self.rules = {"down": down, "up": up, "low": low, "high": high, "price": price}
        self.categories = [list(columns) for columns in categories]
        self.wants_explicit = explicit

    def arrange(self, batch: Batch) -> Batch:
        x = as_matrix(batch.x)
        down, up, low, high, price = self._columns(x)
        self.register_buffer("ease", 1 / price, persistent=False)
        self.register_buffer("sinks", torch.minimum(down, -low).clamp(min=0), persistent=False)
        self.register_buffer("rises", torch.minimum(up, high).clamp(min=0), persistent=False)
        moves = down + up > 0
        for columns in self.categories:
            moves[columns] = True
        count = batch.total(torch.ones_like(batch.y))
        mixed = bool(batch.total(batch.y).abs() != count)  # they would share no path
        wanted = (
            count * moves.sum() <= SMALL if self.wants_explicit is None else self.wants_explicit
        )
        self.explicit = mixed or isinstance(x, DenseMatrix) or not self.facing_exact or bool(wanted)
        self.side = -1.0 if batch.total(batch.y) < 0 else 1.0
        return filled(batch, moves.nonzero()[:, 0]) if self.explicit else batch

    def prepare_(self, batch: Batch) -> None:
        self.layout = as_matrix(batch.x)
        self.blocks = [_block(self.layout, columns) for columns in self.categories]
        super().prepare_(batch)
        if not self.explicit:
            self.perturbation = nn.Parameter(batch.y.new_zeros(len(batch) + batch.x.shape[1]))

    def follow_(self, batch: Batch) -> None:
        self.layout = as_matrix(batch.x)
        self.blocks = [block.to(batch.y.device) for block in self.blocks]

    def limits(self, x: Matrix) -> tuple[Tensor, Tensor]:
        down, up, low, high, _ = self._columns(x)
        floor = torch.maximum(x.by_column(-down), x.by_column(low) - x.values).clamp_(max=0)
        return floor, torch.minimum(x.by_column(up), x.by_column(high) - x.values).clamp_(min=0)

    def path(self, w: Tensor, batch: Batch) -> Path:
        x, velocity = as_matrix(batch.x), -self.side * w * self.ease
        path = Path.through(x, batch.y, self.floor, self.ceiling, w, self.ease)
        sides: list[Side] = [
            Category(
                block, (-batch.y).outer((w * self.ease)[block.columns]), self.ease[block.columns[0]]
            )
            for block in self.blocks
        ]
        room = torch.where(velocity > 0, self.rises, self.sinks)
        if not self.explicit:
            stop = (room / velocity.abs()).where(velocity.abs() > 1e-100, 0)
            sides.append(Zeros(velocity, stop, self.ease))
            path.shadow = x.by_column(stop)
        walls = self.ease * ((room == 0) & (self.rises + self.sinks > 0))
        return replace(path, sides=tuple(sides), walls=walls)

    def action_of(self, move: Move) -> Tensor:
        if not self.explicit:
            return torch.cat([move.t, move.path.w])
        entries = super().action_of(move).view_as(self.floor)
        for side in move.sides:
            assert isinstance(side, CategoryMove)
            self._write(entries, side.path.x, side.change)
        return entries.view(-1)

    def perturb(self, batch: Batch) -> Batch:
        return super().perturb(batch) if self.explicit else batch.with_rows(self._move(batch).rows)

    def effort(self, batch: Batch) -> Tensor:
        if self.explicit:
            return super().effort(batch)
        return self.reg * batch.total(batch.stakes * self._move(batch).penalty)

    def penalty(self) -> Tensor:
        prices = self.layout.by_column((1 / self.ease).nan_to_num(posinf=0))
        return self.row_sums(prices * self.perturbation.square()) / 2

    def trust(self, step: Tensor, size: float) -> Tensor:
        entries = step.view_as(self.floor) * self.layout.by_column(self.ease)
        trusted = super().trust(entries.view(-1), size).view_as(entries)
        for block in self.blocks:
            own = self._read(entries, block)
            self._write(trusted, block, own * (size / own.abs().amax(1, keepdim=True)).clamp(max=1))
        return trusted.view(-1)

    def keep_(self, part: Batch, rows: Tensor) -> None:
        if self.explicit:
            super().keep_(part, rows)
        else:
            t, w = self.perturbation.data.split([self.n_rows, part.x.shape[1]])
            self.prepare_(part)
            self.play_(torch.cat([t[rows], w]))

    def joined(self, states: Sequence[dict[str, Tensor]]) -> dict[str, Tensor]:
        if self.explicit:
            return super().joined(states)
        actions, m = [state["perturbation"] for state in states], len(self.ease)
        return {"perturbation": torch.cat([*(own[:-m] for own in actions), actions[0][-m:]])}

    def project_(self) -> None:
        if not self.explicit:
            return
        entries, blocks = self.perturbation.data, self.blocks
        wanted = [block.values + self._read(entries, block) for block in blocks]
        super().project_()
        for block, points in zip(blocks, wanted, strict=True):
            self._write(entries, block, project_simplex(points, block.values.sum(1)) - block.values)

    def _exact_class(self) -> type[Adversary]:
        return RuleAdversary

    def _move(self, batch: Batch) -> Move:
        t, w = self.perturbation.detach().split([len(batch), batch.x.shape[1]])
        return self.path(w.clone(), batch).at(t.clone())

    def _places(self, block: Block) -> Tensor:
        return self.layout.by_column(block.scatter(block.values.new_ones(len(block.columns)))) > 0

    def _read(self, entries: Tensor, block: Block) -> Tensor:
        return entries[self._places(block)].view_as(block.values)

    def _write(self, entries: Tensor, block: Block, values: Tensor) -> None:
        entries[self._places(block)] = values.reshape(-1)

    def _columns(self, x: Matrix) -> tuple[Tensor, ...]:
        like = x.values.new_zeros(x.shape[1])
        rules = (
            per_column(value, f"the adversary's {name}", like) for name, value in self.rules.items()
        )
        down, up, low, high, price = rules
        if not ((down >= 0) & (up >= 0) & (low <= high) & (price > 0)).all():
            raise InputError("the adversary needs down ≥ 0, up ≥ 0, low ≤ high and a price above 0")
        boxed = price.isfinite()
        for columns in self.categories:
            boxed[columns] = False
            if len(price[columns].unique()) != 1 or not price[columns[0]].isfinite():
                raise InputError("the indicators of a category need one finite price")
        down, up = down.where(boxed, 0), up.where(boxed, 0)
        if (down.isinf() & low.isinf()).any() or (up.isinf() & high.isinf()).any():
            raise InputError("a feature that may move needs a finite reach or a finite range")
        return down, up, low, high, price


class InsertAdversary(RuleAdversary):
    """Adds any word: 0 ≤ a ≤ 1 − x, for features between 0 and 1."""

    deletes = False

    def __init__(
        self,
        reg: float = 1.0,
        loss: Loss | None = None,
        price: Any = 1.0,
        share: float = 1.0,
        explicit: bool | None = None,
    ) -> None:
        super().__init__(reg, loss, float(self.deletes), 1.0, 0.0, 1.0, price, (), share, explicit)

    def limits(self, x: Matrix) -> tuple[Tensor, Tensor]:
        if (((x.values < 0) | (x.values > 1)) & (x.by_column(self.ease) > 0)).any():
            raise InputError(
                "insert and edit take features between 0 and 1, such as word presence: "
                "binarise the data, or use the scale or the box adversary"
            )
        return super().limits(x)


class EditAdversary(InsertAdversary):
    """Adds and deletes any word: −x ≤ a ≤ 1 − x, for features between 0 and 1."""

    deletes = True


def _block(x: Matrix, columns: list[int]) -> Block:
    """Return the entries of some columns."""
    part = x.export()[:, sorted(columns)]
    values = torch.as_tensor(part if isinstance(x, DenseMatrix) else part.toarray())
    return Block(torch.tensor(sorted(columns)), x.shape[1], values).to(x.values.device)
