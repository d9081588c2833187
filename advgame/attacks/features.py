"""Moving single features, for an adversary whose limits know nothing of words or categories."""

from advgame.attacks.attack import COLUMN_BUDGETS, WORD_BUDGETS, Attack
from advgame.data.encoder import Encoder


class MoveFeatures(Attack):
    """Moves k features as far as an adversary's limits allow, also by fractions.

    On a table its name is that of the column attack, whose place it takes.
    """

    def __init__(self, encoder: Encoder) -> None:
        self.name = "features" if encoder.vocabulary else "columns"
        self.title = f"{self.name} changed"
        self.default_budgets = WORD_BUDGETS if encoder.vocabulary else COLUMN_BUDGETS
