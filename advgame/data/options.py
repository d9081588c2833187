"""What a user may say about the data, and what is said back."""

import logging
import os
import re
from dataclasses import dataclass, field
from typing import Any

log = logging.getLogger(__name__)
SHOWN = 3


@dataclass
class DataOptions:
    """The `data.*` keys, which docs/data.md explains. `Any` is one name or a list of names."""

    path: Any = None
    label: str | None = None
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
    return [str(item) for item in value] if isinstance(value, list | tuple) else [str(value)]


@dataclass
class Notes:
    """What was decided about the data, and which files or rows were left out for what reason."""

    lines: list[str] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)
    quiet: bool = False

    def say(self, line: str) -> None:
        """Log a line, once."""
        if line not in self.lines:
            self.lines.append(line)
            log.log(logging.DEBUG if self.quiet else logging.INFO, "%s", line)

    def leave_out(self, reason: str, *names: str) -> None:
        if names:
            self.left_out.setdefault(reason, []).extend(names)

    def sum_up(self) -> None:
        """Say what has been left out."""
        for reason, names in self.left_out.items():
            more = f" and {len(names) - SHOWN:,} more" if len(names) > SHOWN else ""
            self.say(f"Left out {len(names):,} ({reason}): {', '.join(names[:SHOWN])}{more}")


def typed_value(text: str) -> str | list[str]:
    """Read `[a, b]` as a list, and anything else as it stands. A path that exists is no list."""
    if text.startswith("[") and text.endswith("]") and not os.path.exists(text):  # noqa: PTH110
        items = re.findall(r"""\s*("[^"]*"|'[^']*'|[^,]+)\s*(?:,|$)""", text[1:-1])
        return [_unquoted(item.strip()) for item in items]
    return text if os.path.exists(text) else _unquoted(text)  # noqa: PTH110


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
