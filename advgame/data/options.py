"""What a user may say about the data, and what is said back."""

import logging
import os
import re
from dataclasses import dataclass, field
from typing import Any

log = logging.getLogger(__name__)
NAMES_SHOWN = 3  # of those that are left out for one reason
# An item of a list, up to its comma. Within quotes, it may hold commas itself.
_LIST_ITEM = re.compile(r"""\s*("[^"]*"|'[^']*'|[^,]+)\s*(?:,|$)""")


@dataclass
class DataOptions:
    """The `data.*` keys, which docs/data.md explains. `Any` is one name or a list of names."""

    path: Any = None
    label: str | None = None
    labels: str | None = None
    positive: Any = None
    negative: Any = None
    text: Any = None
    categorical: Any = None
    date: str | None = None
    id: str | None = None
    drop: Any = None
    learner_cost: str | None = None
    adversary_cost: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    encoding: str | None = None
    sheet: str | None = None
    split_date: str | None = None
    test_share: float = 0.25


def listed(value: Any) -> list[str]:
    """Return no name, one name or several as a list."""
    if value is None:
        return []
    if isinstance(value, list | tuple):
        return [str(item) for item in value]
    return [str(value)]


@dataclass
class Notes:
    """What was decided about the data, and which files or rows were left out for what reason."""

    lines: list[str] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)
    quiet: bool = False

    @property
    def warnings(self) -> list[str]:
        """The lines that a report must repeat."""
        return [line for line in self.lines if line.startswith("Warning")]

    def say(self, line: str) -> None:
        """Log a line, once."""
        if line not in self.lines:
            self.lines.append(line)
            log.log(logging.DEBUG if self.quiet else logging.INFO, "%s", line)

    def leave_out(self, reason: str, *names: str) -> None:
        """Record files, rows or columns that are not used, for `sum_up` to report."""
        if names:
            self.left_out.setdefault(reason, []).extend(names)

    def sum_up(self) -> None:
        """Say what has been left out."""
        for reason, names in self.left_out.items():
            shown = ", ".join(names[:NAMES_SHOWN])
            if len(names) > NAMES_SHOWN:
                shown += f" and {len(names) - NAMES_SHOWN:,} more"
            self.say(f"Left out {len(names):,} ({reason}): {shown}")


def typed_value(text: str) -> str | list[str]:
    """Read what a user has typed: `[a, b]` as a list, and anything else as one value.

    A path that exists is taken as it stands, with any brackets and quotes.
    """
    if os.path.exists(text):  # noqa: PTH110 (`Path.exists` raises if the text is too long)
        return text
    if text.startswith("[") and text.endswith("]"):
        return [_unquoted(item.strip()) for item in _LIST_ITEM.findall(text[1:-1])]
    return _unquoted(text)


def _unquoted(text: str) -> str:
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return text[1:-1] if is_quoted else text
