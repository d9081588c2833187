"""Reads mail in batches."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from advgame.data.batch import Batch
from advgame.data.dataset import Records
from advgame.data.mail.stores import StoredMessage
from advgame.data.tokenisers import TOKENISERS
from advgame.errors import InputError

# A batch of mail ends at whichever limit comes first, which bounds the memory.
BATCH_BYTES = 3_000_000
BATCH_MESSAGES = 600
MIN_PARALLEL_BATCHES = 3  # fewer are read before other processes have started


def mail_batches(messages: Iterable[StoredMessage], version: int, jobs: int) -> Iterator[Batch]:
    """Read messages in order, by the tokeniser of that `version`, in up to `jobs` processes."""
    groups = _groups(messages)
    first_groups = list(islice(groups, MIN_PARALLEL_BATCHES if jobs > 1 else 0))
    every_group = chain(first_groups, groups)
    if len(first_groups) < MIN_PARALLEL_BATCHES:
        return (_read(group, version) for group in every_group)
    from joblib import Parallel, delayed  # one message need not wait for it

    parallel = Parallel(jobs, return_as="generator", batch_size=1, max_nbytes=None)
    return parallel(delayed(_read)(group, version) for group in every_group)


def _groups(messages: Iterable[StoredMessage]) -> Iterator[list[StoredMessage]]:
    group = []
    n_bytes = 0
    for stored in messages:
        group.append(stored)
        n_bytes += len(stored.raw)
        if n_bytes >= BATCH_BYTES or len(group) >= BATCH_MESSAGES:
            yield group
            group = []
            n_bytes = 0
    if group:
        yield group


def _read(group: list[StoredMessage], version: int) -> Batch:
    tokeniser = TOKENISERS[version]
    rows_views = []
    problems = []
    for stored in group:
        try:
            rows_views.append(stored.parse(tokeniser).views)
            problems.append("")
        except InputError as error:
            rows_views.append([[]])
            problems.append(str(error))
    return Batch([stored.id for stored in group], Records(tokeniser.index(rows_views)), problems)
