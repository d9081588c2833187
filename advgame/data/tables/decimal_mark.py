"""Whether a table writes 1.5 or 1,5."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from advgame.data.questions import AmbiguousDataError, Question
from advgame.data.tables.numbers import written_number

MAX_CELLS_PER_COLUMN = 2000  # distinct ones with a mark. A later one that differs is an error


@dataclass
class DecimalEvidence:
    """Cells of a table's numbers, by the mark that they hold.

    Attributes:
        proofs: Those that fit only that decimal mark, such as "1.5".
        doubts: Those that have two readings, such as "1.234".
    """

    proofs: dict[str, list[str]] = field(default_factory=dict)
    doubts: dict[str, list[str]] = field(default_factory=dict)

    def add(self, cells: Iterable[Any]) -> "DecimalEvidence":
        """Take in the cells of a column, and return the evidence."""
        marked = (cell for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell))
        for cell in islice(marked, MAX_CELLS_PER_COLUMN):
            number = written_number(cell)
            if number is None or not number.is_amount:
                continue
            if len(number.values) == 1:
                self.proofs.setdefault(next(iter(number.values)), []).append(cell)
            elif number.values["."] != number.values[","]:
                self.doubts.setdefault("," if "," in cell else ".", []).append(cell)
        return self

    def mark(self, remembered: str | None, has_semicolons: bool) -> str | None:
        """Return the table's mark, or None if no cell has one.

        The mark that a model has `remembered` holds unless most cells prove the other. 1,234 alone
        proves nothing. Nor does 1.234 among semicolons, where decimal commas are usual.
        """
        counts = {mark: len(cells) for mark, cells in self.proofs.items()}
        likeliest = max(counts, key=lambda mark: counts[mark], default=None)
        if remembered is not None:
            n_marked = sum(counts.values()) + sum(map(len, self.doubts.values()))
            return likeliest if likeliest and 2 * counts[likeliest] > n_marked else remembered
        if likeliest is not None:
            return likeliest
        doubtful = self.doubts.get(",") or (self.doubts.get(".") if has_semicolons else None)
        if doubtful is not None:
            text = f"{doubtful[0]!r} may have a decimal or a thousands mark: give data.decimal"
            raise AmbiguousDataError(Question(text, "decimal", "," if has_semicolons else "."))
        return "." if self.doubts else None
