"""What a user may say about the data, and what is said back."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from advgame.errors import InputError

logger = logging.getLogger(__name__)
WARNING = "Warning"  # how such a line starts
LEFT_OUT_SHOWN = 3  # of the names that are left out for one reason
NAMES_SHOWN = 12  # of any other list
# An item of a list, up to its comma. Within quotes, it may hold commas itself.
_LIST_ITEM = re.compile(r"""\s*("[^"]*"|'[^']*'|[^,]+)\s*(?:,|$)""")


@dataclass
class DataOptions:
    """How to read labelled data: the `data.*` keys. `Any` is one name or a list of names.

    Args:
        path: Files, folders or patterns.
        test_path: The same for test rows, in place of a split.
        label: The column of labels.
        labels: For mail, a file that labels the messages.
        positive, negative: The labels or folders of each class. The positive one adapts.
        text, numeric, categorical, date, id: The columns of each role, where the guess is wrong.
        drop: Columns, folders or labels to leave out.
        learner_cost, adversary_cost: Columns with each row's cost factors.
        gaps: Further spellings of a missing value.
        decimal: The decimal mark, "." or ",".
        day_first: Whether dates start with the day.
        encoding: That of text files which are not Unicode.
        sheet: The sheet of a workbook.
        first_index: Whether an svmlight file counts its columns from 0 or from 1.
        split_date: Rows from this day on are the test rows.
        test_share: Otherwise, the share of the rows that are.
    """

    path: Any = None
    test_path: Any = None
    label: str | None = None
    labels: str | None = None
    positive: Any = None
    negative: Any = None
    text: Any = None
    numeric: Any = None
    categorical: Any = None
    date: str | None = None
    id: str | None = None
    drop: Any = None
    learner_cost: str | None = None
    adversary_cost: str | None = None
    gaps: Any = None
    decimal: str | None = None
    day_first: bool | None = None
    encoding: str | None = None
    sheet: str | None = None
    first_index: int | None = None
    split_date: str | None = None
    test_share: float = 0.25

    def check(self) -> None:
        """Refuse the values that no data could make sense of."""
        if self.decimal not in (None, ".", ","):
            raise InputError(f"data.decimal must be '.' or ',', not {self.decimal!r}")
        if self.first_index not in (None, 0, 1):
            raise InputError(f"data.first_index must be 0 or 1, not {self.first_index!r}")


def listed(value: Any) -> list[str]:
    """Return no name, one name or several as a list."""
    if value is None:
        return []
    if isinstance(value, list | tuple):
        return [str(item) for item in value]
    return [str(value)]


def shortened(names: Sequence[str], limit: int = NAMES_SHOWN) -> str:
    """List the first few names, and count the others."""
    shown = ", ".join(names[:limit])
    return f"{shown} and {len(names) - limit:,} more" if len(names) > limit else shown


@dataclass
class RunLog:
    """What was decided about the data, and which files or rows were left out for what reason.

    `roles` says in a word what each column of a table is for.
    """

    lines: list[str] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    quiet: bool = False

    @property
    def warnings(self) -> list[str]:
        """The lines that a report must repeat."""
        return [line for line in self.lines if line.startswith(WARNING)]

    def say(self, line: str) -> None:
        """Log a line, once. Python shows a warning even if logging has not been set up."""
        if line not in self.lines:
            self.lines.append(line)
            level = logging.WARNING if line.startswith(WARNING) else logging.INFO
            logger.log(logging.DEBUG if self.quiet else level, "%s", line)

    def leave_out(self, reason: str, *names: str) -> None:
        """Record files, rows or columns that are not used, for `sum_up` to report."""
        if names:
            self.left_out.setdefault(reason, []).extend(names)

    def sum_up(self) -> None:
        """Say what has been left out."""
        for reason, names in self.left_out.items():
            self.say(f"Left out {len(names):,} ({reason}): {shortened(names, LEFT_OUT_SHOWN)}")


def typed_value(text: str) -> str | list[str]:
    """Read what a user has typed: `[a, b]` as a list, and anything else as one value.

    A path that exists is taken as it stands, with any brackets and quotes.
    """
    if os.path.exists(text):  # noqa: PTH110 (`Path.exists` raises if the text is too long)
        return text
    if text.startswith("[") and text.endswith("]"):
        return [_unquoted(item.strip()) for item in _LIST_ITEM.findall(text[1:-1])]
    return _unquoted(text)


def written_value(value: Any) -> str:
    """Write a setting as a user would type it, so that `typed_value` gives it back."""
    if isinstance(value, list):
        return f"[{','.join(_quoted(item) if ',' in item else item for item in value)}]"
    if isinstance(value, bool):
        return str(value).lower()
    text = str(value)
    return text if typed_value(text) == text else _quoted(text)


def _quoted(text: str) -> str:
    return f"'{text}'" if '"' in text else f'"{text}"'


def _unquoted(text: str) -> str:
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return text[1:-1] if is_quoted else text


def as_builtin(value: Any) -> Any:
    """Return settings with lists and Python's own numbers in the place of NumPy's and of ranges."""
    if isinstance(value, Mapping):
        return {as_builtin(key): as_builtin(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(as_builtin, value))
    return value.tolist() if hasattr(value, "tolist") else value
