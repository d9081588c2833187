"""Reads mail in batches."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from advgame.data.batch import RowBatch
from advgame.data.dataset import Records
from advgame.data.mail.groups import in_groups, read_group
from advgame.data.mail.stores import StoredMessage
from advgame.filter.senders import SenderLists
from advgame.system.workers import Workers

MIN_PARALLEL_BATCHES = 3  # fewer are read before other processes have started


def mail_batches(
    messages: Iterable[StoredMessage], version: int, jobs: int, senders: SenderLists
) -> Iterator[RowBatch]:
    """Read messages in order, by the tokeniser of that `version`, in up to `jobs` processes."""
    groups = in_groups(messages)
    first_groups = list(islice(groups, MIN_PARALLEL_BATCHES if jobs > 1 else 0))
    workers = Workers(jobs, start_at_once=len(first_groups) == MIN_PARALLEL_BATCHES)
    return workers.map(_read, ((group, version, senders) for group in chain(first_groups, groups)))


def _read(group: list[StoredMessage], version: int, senders: SenderLists) -> RowBatch:
    read = read_group(group, version)
    listings = [senders.listing(stored.raw) for stored in group]
    return RowBatch(read.ids, Records(read.words), read.problems, listings)
