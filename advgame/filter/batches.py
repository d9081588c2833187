"""Reads mail in batches."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from advgame.data.batch import Batch
from advgame.data.dataset import Records
from advgame.data.mail.groups import in_groups, read_group
from advgame.data.mail.stores import StoredMessage

MIN_PARALLEL_BATCHES = 3  # fewer are read before other processes have started


def mail_batches(messages: Iterable[StoredMessage], version: int, jobs: int) -> Iterator[Batch]:
    """Read messages in order, by the tokeniser of that `version`, in up to `jobs` processes."""
    groups = in_groups(messages)
    first_groups = list(islice(groups, MIN_PARALLEL_BATCHES if jobs > 1 else 0))
    every_group = chain(first_groups, groups)
    if len(first_groups) < MIN_PARALLEL_BATCHES:
        return (_read(group, version) for group in every_group)
    from joblib import Parallel, delayed  # one message need not wait for it

    parallel = Parallel(jobs, return_as="generator", batch_size=1, max_nbytes=None)
    return parallel(delayed(_read)(group, version) for group in every_group)


def _read(group: list[StoredMessage], version: int) -> Batch:
    read = read_group(group, version)
    return Batch(read.ids, Records(read.words), read.problems)
