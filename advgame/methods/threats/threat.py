"""What every threat model offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from advgame.attacks.attack import Attack, AttackSuite
from advgame.attacks.columns import ChangeColumns
from advgame.attacks.words import word_attacks
from advgame.data.dataset import Dataset
from advgame.data.encoder import Encoder
from advgame.game.players.adversary import Adversary
from advgame.methods.player_spec import PlayerSpec, SearchSpace
from advgame.methods.threats.column_rule import DEFAULT_RULE, column_moves

ADVERSARY_REGS = (100.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01)


@dataclass(frozen=True, kw_only=True)
class ThreatModel(PlayerSpec, ABC):
    """What an attacker may change. Training, tuning, the report and its gate all ask this object.

    `reg` is the price λ− of a change in training, and `share` the part of the positive rows that
    adapts. Methods take the encoder because each fold has features of its own.
    """

    tunable: ClassVar[SearchSpace] = {"reg": ADVERSARY_REGS}
    has_exact_response: ClassVar[bool] = False  # to a linear model, as the `rational` attack needs
    game: ClassVar[str | None] = None  # the only one that it plays. It then pays nothing
    learner_regs: ClassVar[tuple[float, ...] | None] = None  # those worth trying, if not all
    fold_tol: ClassVar[float] = 1e-3  # for validation. Scores settle long before the certificate

    share: float = 1.0

    @property
    def adapts_both_classes(self) -> bool:
        return False

    @abstractmethod
    def adversary(self, encoder: Encoder) -> Adversary:
        """Return the player that the learner is trained against."""

    @abstractmethod
    def declared_attack(self, encoder: Encoder) -> Attack | None:
        """Return the same attacker with a budget of edits, or None if it makes no real edits."""

    @abstractmethod
    def abilities(self, encoder: Encoder) -> list[str]:
        """Say what the attacker may do, in phrases that follow "The attacker"."""

    @property
    def adds_words(self) -> bool:
        return False

    @property
    def removes_words(self) -> bool:
        return False

    def fitted_to(self, encoder: Encoder) -> Self:
        """Return the threat with whatever the user left open chosen to suit the data."""
        return self

    def with_column_rules(self, encoder: Encoder) -> Encoder:
        """Return the encoder with the moves that the attacker has in a table's columns."""
        return encoder

    def warnings(self, encoder: Encoder) -> list[str]:
        """Point out settings that have no effect on this data."""
        return []

    def doubts(self, encoder: Encoder, rows: Dataset) -> list[str]:
        """Point out settings that some labelled rows speak against."""
        return []

    def attacks(self, encoder: Encoder) -> AttackSuite:
        """Return the declared attack, and the other attacks that the features allow."""
        general: list[Attack] = []
        if encoder.vocabulary:
            general += word_attacks(self.editable_words(encoder)).values()
        if encoder.column_features:
            general.append(self.column_attack(encoder))
        assumed = self.declared_attack(encoder) or general[0]
        return AttackSuite(assumed, tuple(a for a in general if a.name != assumed.name))

    def describe(self, encoder: Encoder) -> list[str]:
        """Return `abilities`, with how many rows adapt and what stands in for it in attacks."""
        lines = self.abilities(encoder) or ["may change nothing"]
        if self.share < 1:
            lines.append(f"adapts {self.share:.0%} of the positive rows")
        if self.declared_attack(encoder) is None:
            lines.append(f"is replaced in the figures by {self.attacks(encoder).assumed.title}")
        return lines

    def editable_words(self, encoder: Encoder) -> np.ndarray:
        """Return a mask of the features that the word attacks may touch."""
        return encoder.is_word.copy()

    def column_attack(self, encoder: Encoder) -> Attack:
        """Return the attack on a table's columns, by default each by one spread."""
        rules = dict.fromkeys(encoder.column_features, DEFAULT_RULE)
        return ChangeColumns(encoder, column_moves(encoder, rules, is_clipped=False))
