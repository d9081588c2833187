"""`adversary=budget` on a table: an attacker who changes a number of columns."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self

from advgame.attacks.actions import TakeActions
from advgame.attacks.attack import ALL, COLUMN_BUDGETS, MAX_BUDGET, Attack, budget_of, size_of
from advgame.attacks.columns import ChangeColumns, EditWordsAndColumns
from advgame.attacks.words import EditWords
from advgame.data.actions.action import Action
from advgame.data.dataset import Dataset
from advgame.data.encoder import Encoder
from advgame.data.options import shortened
from advgame.errors import InputError
from advgame.game.players.adversary import Adversary
from advgame.game.players.budget.adversary import MAX_SIZES, BudgetAdversary
from advgame.game.players.budget.search import SearchingAdversary
from advgame.methods.player_spec import SearchSpace
from advgame.methods.threats.actions import action_warnings, check_leaves_alone, read_actions
from advgame.methods.threats.budget import BudgetThreat
from advgame.methods.threats.rules import EVERY_COLUMN, MAX_LISTED, RulesThreat

WORD_KEYS = ("add", "remove")


@dataclass(frozen=True, kw_only=True)
class TableBudgetThreat(RulesThreat):
    """Changes `change[s]` columns at each size s, and edits any text as `BudgetThreat` does.

    With `actions`, which is their description, `change` has budgets in their prices.
    """

    kind = "table_budget"
    tunable: ClassVar[SearchSpace] = {}
    has_exact_response = False
    game = "minimax"
    player = BudgetAdversary

    change: list[int] = field(default_factory=lambda: list(COLUMN_BUDGETS))
    add: list[int] | None = None
    remove: list[int] | None = None
    both_classes: bool = False
    actions: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        config = {key: value for key, value in config.items() if value is not None}
        common = {key: config.pop(key) for key in ("reg", "loss", *WORD_KEYS) if key in config}
        on_words = BudgetThreat.from_config(common)
        if common.keys() & set(WORD_KEYS):
            config |= {"add": on_words.add, "remove": on_words.remove}
        if "change" in config:
            config["change"] = parse_budgets(config["change"])
        if "actions" in config:
            config["actions"] = read_actions(config["actions"])
        return super().from_config(config)

    def settings(self) -> dict[str, Any]:
        return {"adversary_reg": None}  # result.json has it for every attacker

    def fitted_to(self, encoder: Encoder) -> Self:
        threat = super().fitted_to(encoder)
        if self.actions:
            threat = replace(threat, columns=self.columns)  # none moves unless it is named
            ruled = set(self.moves(encoder, self.columns, is_clipped=True))
            actions = encoder.with_actions(self.actions).actions
            check_leaves_alone(actions, ruled, self.protected_columns(encoder))
        if not 0 < self.share <= 1:
            raise InputError(f"adversary.share must lie above 0 and at most 1, not {self.share}")
        if not encoder.vocabulary:
            if self.add is not None:
                raise InputError("adversary.add counts words, and the table has no text")
            return threat
        if self.both_classes:
            raise InputError("adversary.both_classes is for tables without text")
        on_words = self._on_words
        if self.add is None:
            on_words = BudgetThreat.from_config({})
        n_sizes = max(len(on_words.add or []), len(self.change))
        return replace(
            threat,
            add=_spread(on_words.add or [], n_sizes),
            remove=_spread(on_words.remove or [], n_sizes),
            change=_spread(self.change, n_sizes),
        )

    @property
    def adapts_both_classes(self) -> bool:
        return self.both_classes

    @property
    def is_unlimited(self) -> bool:
        return MAX_BUDGET in self.change

    def with_column_rules(self, encoder: Encoder) -> Encoder:
        ruled = replace(encoder, moves=self.moves(encoder, self.columns, is_clipped=True))
        return ruled.with_actions(self.actions)

    def doubts(self, encoder: Encoder, rows: Dataset) -> list[str]:
        return action_warnings(encoder, rows, max(self.change)) if self.actions else []

    def adversary(self, encoder: Encoder) -> Adversary:
        """Return the player against a network."""
        attack = self.declared_attack(encoder)
        budgets = self.change if isinstance(attack, ChangeColumns) else attack.default_budgets
        return SearchingAdversary(attack, budgets, self.share)

    def word_adversary(self, encoder: Encoder) -> Adversary:
        """Return the player against the linear part beside trees, on the words alone."""
        return self._on_words.adversary(encoder)

    def word_attack(self, encoder: Encoder) -> EditWords:
        """Return training's attack on the words alone. Its budgets index the sizes."""
        sizes = dict(enumerate(self._on_words.trained_sizes(encoder)))
        return EditWords(self.word_prices(encoder), sizes=sizes)

    def column_attack(self, encoder: Encoder) -> ChangeColumns:
        budgets = tuple(sorted({0, *self.change}))
        if self.actions:
            return TakeActions(encoder, self.moves(encoder, self.columns, is_clipped=True), budgets)
        moves = self.moves(encoder, self.columns or EVERY_COLUMN, is_clipped=True)
        return ChangeColumns(encoder, moves, budgets)

    def declared_attack(self, encoder: Encoder) -> Attack:
        on_columns = self.column_attack(encoder)
        if self.add is None or not encoder.vocabulary:  # a small fold may have no words
            return on_columns
        words = {0: (0, 0)}
        changes = {0: 0}
        sizes = set(zip(self.add, self.remove or [], self.change, strict=True)) - {(0, 0, 0)}
        for add, remove, change in sorted(sizes):
            budget = max(add or remove or change, max(changes) + 1)  # which only names the size
            words[budget] = (add, remove)
            changes[budget] = change
        on_words = EditWords(self._on_words.feature_prices(encoder), sizes=words)
        return EditWordsAndColumns(on_words, on_columns, changes)

    def abilities(self, encoder: Encoder) -> list[str]:
        *first, last = (str(size_of(budget)) for budget in self.change)
        sizes = f"{', '.join(first)} or {last}" if first else last
        lines = [f"may change {sizes} columns of a row"]
        if self.actions:
            lines = [f"has a budget of {sizes} for a row"]
            lines += map(_ability, encoder.actions.listed)
        lines += super().abilities(encoder)
        if self.add is not None:
            lines += replace(self._on_words, protected=[], prices={}).abilities(encoder)
        return [*lines, "adapts rows of both classes"] if self.both_classes else lines

    @property
    def _on_words(self) -> BudgetThreat:
        shared = {each.name for each in fields(BudgetThreat)} - BudgetThreat.tunable.keys()
        return BudgetThreat(**{name: getattr(self, name) for name in shared})


def _ability(action: Action) -> str:
    ways = f" in {action.n_ways:,} ways" if action.n_ways > 1 else ""
    changed = shortened([*action.sets, *action.derived], MAX_LISTED)
    return f"may take the action {action.name}{ways}, which changes {changed}"


def _spread(sizes: list[int], length: int) -> list[int]:
    """Repeat some of the sizes, so that there are `length` of them."""
    return [sizes[place * (len(sizes) - 1) // max(1, length - 1)] for place in range(length)]


def parse_budgets(given: Any) -> list[int]:
    """Read `adversary.change`: one size, or a list of them."""
    sizes = given if isinstance(given, list) else [given]
    are_valid = [size == ALL or (type(size) is int and 0 <= size <= MAX_BUDGET) for size in sizes]
    if not (0 < len(sizes) <= MAX_SIZES and all(are_valid)):
        raise InputError(
            f"adversary.change must list up to {MAX_SIZES} budgets, as [0,1,2] or "
            f"[0,{ALL}], not {given!r}"
        )
    return list(map(budget_of, sizes))
