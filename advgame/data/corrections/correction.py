"""One corrected message, as it is stored."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from advgame.data.mail.message import Message
from advgame.data.text.tokens import is_marker


@dataclass(frozen=True)
class Campaign:
    """A message belongs to a spam's campaign if its words among `weights` add up to `needed`."""

    weights: dict[str, float]
    needed: float


@dataclass(frozen=True)
class Correction:
    """A message with its label. It `was_mistake` if the model of the time said otherwise."""

    message: Message
    is_spam: bool
    was_mistake: bool = False
    campaign: Campaign | None = None

    @cached_property
    def key(self) -> str:
        return key_of(self.message.views[0])

    @property
    def whole_key(self) -> str:
        """Like `key`, but of all views, so that nothing can be hidden in a copy."""
        return key_of(chain(*self.message.views))


def key_of(view: Iterable[str]) -> str:
    """Return what is equal for messages with the same words, sender and links, by any route."""
    content = {token for token in view if not (is_marker(token) or token.startswith("auth:"))}
    return hashlib.sha256("\n".join(sorted(content)).encode(errors="replace")).hexdigest()[:32]
