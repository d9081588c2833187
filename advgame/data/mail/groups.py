"""Messages in groups, which bound the memory and can be read side by side."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from advgame.data.mail.message import Message
from advgame.data.mail.stores import StoredMessage
from advgame.data.tokenisers import TOKENISERS
from advgame.data.words import Words
from advgame.errors import InputError

# A group ends at whichever limit comes first.
GROUP_BYTES = 3_000_000
GROUP_MESSAGES = 600


@dataclass(frozen=True)
class ReadGroup:
    """One of each for every message. One that cannot be read has a problem, and no words."""

    ids: list[str]
    words: Words
    dates: list[datetime | None]
    sizes: list[int]
    problems: list[str]


def in_groups(messages: Iterable[StoredMessage]) -> Iterator[list[StoredMessage]]:
    group = []
    n_bytes = 0
    for stored in messages:
        group.append(stored)
        n_bytes += len(stored.raw)
        if n_bytes >= GROUP_BYTES or len(group) >= GROUP_MESSAGES:
            yield group
            group = []
            n_bytes = 0
    if group:
        yield group


def read_group(group: list[StoredMessage], version: int) -> ReadGroup:
    """Read messages by the tokeniser of that `version`."""
    tokeniser = TOKENISERS[version]
    messages = []
    problems = []
    for stored in group:
        try:
            messages.append(stored.parse(tokeniser))
            problems.append("")
        except InputError as error:
            messages.append(Message(views=[[]], date=None, size=0))
            problems.append(str(error))
    return ReadGroup(
        ids=[stored.id for stored in group],
        words=tokeniser.index(message.views for message in messages),
        dates=[message.date for message in messages],
        sizes=[message.size for message in messages],
        problems=problems,
    )
