"""Finds a table's columns by name."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from advgame.data.classes import plain
from advgame.data.options import shortened
from advgame.errors import InputError


class ColumnNames:
    """Letter case means nothing, unless it is all that tells two columns apart."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = dict.fromkeys(names)
        self._by_plain_name: dict[str, list[str]] = defaultdict(list)
        for name in self._names:
            self._by_plain_name[plain(name)].append(name)

    def get(self, name: str) -> str | None:
        """Return the column that a user or a model calls `name`, if there is one."""
        if name in self._names:
            return name
        matches = self._by_plain_name.get(plain(name), [])
        if len(matches) > 1:
            raise InputError(f"the column {name!r} could be any of {quoted_names(matches)}")
        return matches[0] if matches else None

    def find(self, name: str, wanted_as: str) -> str:
        """Return the column called `name`, or refuse. `wanted_as` is its key, as "data.label"."""
        column = self.get(name)
        if column is None:
            raise InputError(
                f"{wanted_as} is the column {name!r}, but the table has only "
                + quoted_names(self._names)
            )
        return column

    def match(self, names: Collection[str]) -> dict[str, str]:
        """Return the column for each of `names` that has one. No column serves two."""
        match = {name: name for name in names if name in self._names}
        taken = set(match)
        for name in names:
            column = None if name in match else self.get(name)
            if column is not None and column not in taken:
                match[name] = column
                taken.add(column)
        return match

    def match_fields(
        self, names: Collection[str], is_empty: Callable[[str], bool]
    ) -> dict[str, str]:
        """Match names to columns, where an empty `geo` stands for fields such as `geo.lat`."""
        match = self.match(names)
        for name in set(names) - match.keys():
            parent = name
            while "." in parent and parent not in self._names:
                parent = parent.rpartition(".")[0]
            if parent != name and parent in self._names and is_empty(parent):
                match[name] = parent
        return match


def quoted_names(names: Iterable[str]) -> str:
    """List the first few names, for a message."""
    return shortened(list(map(repr, names)))
