"""The budget attacker as a player."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from advgame.attacks.attack import WORD_BUDGETS
from advgame.attacks.words import ADDED_PER_REMOVED, DEFAULT_REMOVE, EditWords
from advgame.data.length import LengthFactor
from advgame.errors import InputError
from advgame.game.inheritance import is_unmodified
from advgame.game.linalg.convert import as_matrix, as_tensor, per_column
from advgame.game.linalg.matrix import Matrix
from advgame.game.losses import Antagonistic
from advgame.game.players.adversary import Adversary
from advgame.game.players.batch import Batch
from advgame.game.players.budget.oracle import MIN_SMOOTHING, BudgetOracle, Reply
from advgame.game.players.budget.rows import BudgetRows
from advgame.game.players.budget.search import SearchingAdversary
from advgame.game.players.learner import Learner

MAX_SIZES = 20
PARAMETERS = {"levels", "answered_weights", "smoothing"}


class BudgetAdversary(Adversary):
    """Adds up to `add[s]` words to a row and removes up to `remove[s]`, for each size s alike.

    It pays nothing, and wants the learner's loss to be large. Rows are word presence. Against a
    linear learner in a `Game` its reply is exact, and a fractional edit is a mixture of whole ones.
    Against a network, and in minibatches, it makes the whole edits that gradients propose and a
    forward pass confirms. That is a heuristic, and `game.adversary` is then another module.

    The parameters describe the edits without an n × m matrix: a word is edited by
    clip((gain / price − level) / `smoothing`, 0, 1), with the gains that `answered_weights` give
    and two `levels` a row. Edits that would exceed a budget are scaled down to it.

    Args:
        add, remove: The sizes of attack. If only `add` is given, a fifth of each size is removed.
        price: The part of the budget that an edit uses: a number, or one per feature. Infinity
            protects a word.
        share: The part of each movable row's weight that adapts.
        length: If each row has been multiplied by this factor, the adversary gives it the factor of
            its length after all the edits.
    """

    default_tol = 1e-3
    can_shard = True
    _has_a_game = False

    def __init__(
        self,
        add: Sequence[float] | None = None,
        remove: Sequence[float] | None = None,
        price: Any = 1.0,
        share: float = 1.0,
        length: LengthFactor | None = None,
    ) -> None:
        super().__init__(loss=Antagonistic(), share=share)
        self.add = WORD_BUDGETS if add is None else add
        self.remove = DEFAULT_REMOVE if add is None and remove is None else remove
        self.price = price
        self.length = length

    def sizes(self) -> Tensor:
        """Return the words added and the words removed at each size, side by side."""
        add = as_tensor(self.add, "the adversary's add").reshape(-1)
        remove = add // ADDED_PER_REMOVED
        if self.remove is not None:
            remove = as_tensor(self.remove, "the adversary's remove").reshape(-1)
        if len(add) != len(remove) or not 0 < len(add) <= MAX_SIZES:
            raise InputError(
                f"the adversary's add and remove need one length, from 1 to {MAX_SIZES}, "
                f"and they have {len(add)} and {len(remove)} sizes"
            )
        sizes = torch.stack([add, remove], 1)
        if not ((sizes >= 0) & (sizes % 1 == 0)).all():
            raise InputError("the adversary's add and remove must be whole numbers, 0 or more")
        return sizes

    # The cost and the best response.

    def forward(self, x: BudgetRows) -> Any:
        weights = self.answered_weights.detach().clone()
        levels = self.levels.detach().clone()
        return Reply(x, weights, self._prices, self.smoothing.item(), levels).edited_rows

    def perturb(self, batch: Batch) -> Batch:
        return batch.with_rows(self(batch.x))

    def penalty(self) -> Tensor:
        return self.levels.new_zeros(len(self.levels))

    def project_(self) -> None:
        self.levels.data.clamp_(min=0)
        self.smoothing.data.clamp_(min=MIN_SMOOTHING)

    def oracle(self, learner: Learner, batch: Batch) -> BudgetOracle | None:
        learner_oracle = learner.oracle()
        has_own_parameters = dict(self.named_parameters()).keys() == PARAMETERS
        if learner_oracle is None or not (
            has_own_parameters and is_unmodified(self, BudgetAdversary, ("sizes",))
        ):
            return None
        assert isinstance(batch.x, BudgetRows)
        return BudgetOracle(batch, batch.x, self._prices, learner_oracle)

    # Joining a game.

    @property
    def explicit(self) -> bool:
        return False

    def specialised_for(self, learner: Learner | None) -> Adversary:
        if not is_unmodified(self, BudgetAdversary, ("sizes",)):
            raise InputError(
                f"{type(self).__name__} replaces a method of BudgetAdversary, whose edits have a "
                "search of their own: subclass Adversary or PerturbationAdversary"
            )
        if learner is None or learner.oracle() is None:
            return _SearchingWords(self)
        return copy.deepcopy(self) if self._has_a_game else self

    def bind_(self, batch: Batch, learner: Learner | None) -> Batch:
        if (batch.y < 0).any():
            raise InputError("the budget adversary moves only positive rows")
        x = as_matrix(batch.x)
        self._sizes = self.sizes()
        self._prices = self._checked_prices(batch.y.new_zeros(x.shape[1]))
        self._length = self.length
        self.moves_per_row = len(self._sizes)
        rows = self._budget_rows(x)
        self.levels = nn.Parameter(batch.y.new_zeros(rows.shape[0], 2))
        self.answered_weights = nn.Parameter(batch.y.new_zeros(x.shape[1]))
        self.smoothing = nn.Parameter(batch.y.new_ones(1))
        self._has_a_game = True
        repeated = batch.select(rows.sources, rows)
        return repeated.weighted(torch.full_like(repeated.y, 1 / len(self._sizes)))

    def rebind_(self, batch: Batch, rows: Tensor | None = None) -> None:
        if rows is not None:
            self.levels = nn.Parameter(self.levels.data[rows])
        self.to(batch.y.device)
        self._prices = self._prices.to(batch.y.device)

    def check_binding(self, batch: Batch) -> None:
        same_prices = torch.equal(self._checked_prices(self._prices), self._prices)
        if not (
            same_prices and torch.equal(self.sizes(), self._sizes) and self.length == self._length
        ):
            raise InputError(
                "the budget adversary has changed since its game was built: build a new Game"
            )

    def joined(self, states: Sequence[dict[str, Tensor]]) -> dict[str, Tensor]:
        return states[0] | {"levels": torch.cat([state["levels"] for state in states])}

    def _checked_prices(self, like: Tensor) -> Tensor:
        prices = per_column(self.price, "the adversary's price", like).clone()
        if not (prices > 0).all():
            raise InputError("the adversary needs a price above 0")
        return prices

    def _budget_rows(self, x: Matrix) -> BudgetRows:
        words = self._word_presence(x)
        n_words = words.row_squares
        sources = torch.arange(len(n_words), device=n_words.device)
        sources = sources.repeat_interleave(len(self._sizes))
        add, remove = self._sizes.to(n_words).repeat(len(n_words), 1).T.contiguous()
        n_after_edits = (n_words[sources] - remove).clamp(min=0) + add
        return BudgetRows(words, sources, self._factors(n_after_edits), add, remove)

    def _word_presence(self, x: Matrix) -> Matrix:
        words = x.like((x.values != 0).to(x.values))
        if not torch.allclose(x.values, words.values * x.by_row(self._factors(words.row_squares))):
            raise InputError(
                "the budget adversary takes word presence, of 0 and 1: binarise the data"
            )
        return words

    def _factors(self, n_words: Tensor) -> Tensor:
        return torch.ones_like(n_words) if self.length is None else self.length(n_words)


class _SearchingWords(SearchingAdversary):
    """Plays for a `BudgetAdversary` that has no exact reply. Budgets index its sizes."""

    def __init__(self, described: BudgetAdversary) -> None:
        sizes = described.sizes().long().tolist()
        self._sizes = {place: (add, remove) for place, (add, remove) in enumerate(sizes, 1)}
        budgets = [place if any(size) else 0 for place, size in self._sizes.items()]
        super().__init__(None, budgets, described.share, described.length)
        self._check_words = described._word_presence
        self._checked_prices = described._checked_prices

    def bind_(self, batch: Batch, learner: Learner | None) -> Batch:
        self._check_words(as_matrix(batch.x))
        prices = self._checked_prices(torch.zeros(batch.x.shape[1], dtype=torch.float64))
        self.attack = EditWords(prices.numpy(), sizes=self._sizes)
        return super().bind_(batch, learner)
