"""`adversary=budget`: an attacker who makes a number of whole edits."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from advgame.attacks.attack import WORD_BUDGETS
from advgame.attacks.words import DEFAULT_REMOVE, EditWords
from advgame.data.encoder import Encoder
from advgame.errors import InputError
from advgame.game.players.adversary import Adversary
from advgame.game.players.budget.adversary import BudgetAdversary
from advgame.methods.player_spec import AUTO, SearchSpace
from advgame.methods.threats.rules import RulesThreat
from advgame.methods.threats.threat import ThreatModel

MIN_WORDS_FOR_DEFAULT = 500


@dataclass(frozen=True, kw_only=True)
class BudgetThreat(ThreatModel):
    """Adds `add[s]` words and removes `remove[s]`, at each size s. See docs/reference/attackers.md.

    Attributes:
        length_power: That of the `LengthFactor` by which its game divides a linear score.
        attack_scale: Training faces sizes that are so many times larger.
    """

    kind = "budget"
    player = BudgetAdversary
    tunable: ClassVar[SearchSpace] = {"length_power": (0.35, 0.5, 0.7), "attack_scale": (1.0, 1.5)}
    game = "minimax"
    learner_regs = (10.0, 5.0, 3.0)
    fold_tol = 0.01

    add: list[int] | None = None
    remove: list[int] | None = None
    protected: list[str] = field(default_factory=list)
    prices: dict[str, float] = field(default_factory=dict)
    length_power: float = 0.7
    attack_scale: float = 1.0

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        config = dict(config)
        if config.pop("reg", AUTO) != AUTO or config.pop("loss", None) is not None:
            raise InputError(
                "the budget adversary pays nothing, so it takes no reg and no loss: for a priced "
                "game, choose adversary=insert or edit"
            )
        rules = RulesThreat.from_config(
            {key: config.pop(key, None) for key in ("protected", "prices")}
        )
        sizes = BudgetAdversary(config.pop("add", None), config.pop("remove", None)).sizes()
        add, remove = sizes.long().T.tolist()
        parsed = {
            "add": add,
            "remove": remove,
            "protected": rules.protected,
            "prices": rules.prices,
        }
        return super().from_config(config | parsed)

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"adversary_reg": None}  # result.json has it for every attacker

    def fitted_to(self, encoder: Encoder) -> Self:
        if not encoder.has_word_presence or encoder.column_features:
            raise InputError(
                "the budget adversary needs words or a table: for other features, choose "
                "adversary=scale or box"
            )
        return self

    def adversary(self, encoder: Encoder) -> Adversary:
        add, remove = zip(*self.trained_sizes(encoder), strict=True)
        return BudgetAdversary(add, remove, self._rules.word_prices(encoder), self.share)

    def declared_attack(self, encoder: Encoder) -> EditWords:
        sizes: dict[int, tuple[int, int]] = {}
        for add, remove in sorted(set(self._sizes)):
            budget = add or remove  # which only names the size, so the next free number will do
            while budget in sizes:
                budget += 1
            sizes[budget] = (add, remove)
        return EditWords(self.feature_prices(encoder), sizes=sizes)

    def feature_prices(self, encoder: Encoder) -> np.ndarray:
        """Return the words' prices, and an infinite one for every other feature."""
        others = np.full(encoder.n_features - len(encoder.vocabulary), np.inf)
        return np.append(self._rules.word_prices(encoder), others)

    def editable_words(self, encoder: Encoder) -> np.ndarray:
        return self._rules.editable_words(encoder)

    def abilities(self, encoder: Encoder) -> list[str]:
        lines = [f"may add and remove so many words: {_listed(self._sizes)}"]
        trained_sizes = self.trained_sizes(encoder)
        if trained_sizes != self._sizes:
            cause = ", since there are so few words" if trained_sizes < self._sizes else ""
            lines.append(f"is trained at {_listed(trained_sizes)}{cause}")
        return lines + self._rules.abilities(encoder)

    def warnings(self, encoder: Encoder) -> list[str]:
        return self._rules.warnings(encoder)

    def trained_sizes(self, encoder: Encoder) -> list[tuple[int, int]]:
        """Scale the sizes. The default ones would rewrite too much of a tiny vocabulary."""
        factor = self.attack_scale
        if self.has_default_sizes:
            factor *= min(1, len(encoder.vocabulary) / MIN_WORDS_FOR_DEFAULT)
        return [(int(factor * add), int(factor * remove)) for add, remove in self._sizes]

    @property
    def has_default_sizes(self) -> bool:
        return self._sizes == list(zip(WORD_BUDGETS, DEFAULT_REMOVE, strict=True))

    @property
    def _sizes(self) -> list[tuple[int, int]]:
        return list(zip(self.add or [], self.remove or [], strict=True))

    @property
    def _rules(self) -> RulesThreat:
        return RulesThreat(protected=self.protected, prices=self.prices)


def _listed(sizes: list[tuple[int, int]]) -> str:
    return ", ".join(f"{add} and {remove}" for add, remove in sizes)
