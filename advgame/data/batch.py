"""Rows that are scored together."""

from dataclasses import dataclass

from advgame.data.dataset import Records
from advgame.errors import InputError


@dataclass(frozen=True)
class RowBatch:
    """A row's problem is empty if the row could be read."""

    ids: list[str]
    records: Records
    problems: list[str]
    listings: list[str | None] | None = None  # for mail, the list of senders that each is on

    @classmethod
    def numbered(cls, records: Records, problems: list[str]) -> "RowBatch":
        """Name the rows by their places, from 0."""
        return cls(list(map(str, range(len(problems)))), records, problems)

    def whole_records(self) -> Records:
        """Return the records, or raise the first row's problem."""
        for row_id, problem in zip(self.ids, self.problems, strict=True):
            if problem:
                raise InputError(f"row {row_id}: {problem}")
        return self.records
