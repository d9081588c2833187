"""The one error that a user can mend."""

from collections.abc import Mapping
from typing import Any, TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """Bad data or settings. The message is one line that names the cause."""


def choose(options: Mapping[str, T], name: Any, what: str) -> T:
    """Return the option called `name`, or list those that there are."""
    if not isinstance(name, str) or name not in options:
        raise InputError(f"{what} must be one of {', '.join(options)}, not {name!r}")
    return options[name]


def check_format(what: str, version: int, newest: int) -> None:
    """Refuse something that a later release has stored."""
    if version > newest:
        raise InputError(
            f"{what} has format {version}, and this release reads up to {newest}: upgrade advgame"
        )


class LimitError(InputError):
    """A message is past the limit on `limit`, which is a few fixed words such as "MIME parts"."""

    def __init__(self, text: str, limit: str = "size") -> None:
        super().__init__(text)
        self.limit = limit
