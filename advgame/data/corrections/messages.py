"""Reads the messages that `learn` is given."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from advgame.data.classes import plain
from advgame.data.corrections.correction import Correction
from advgame.data.corrections.forwards import reported_messages
from advgame.data.dataset import Schema
from advgame.data.label_checks import hints_at_spam
from advgame.data.mail.folders import Places, class_of_mailbox, unwanted_kind
from advgame.data.mail.stores import StoredMessage, is_maildir, read_message_bytes, stored_messages
from advgame.data.options import RunLog
from advgame.data.sources import find_sources, format_of
from advgame.data.tokenisers import TOKENISERS, Tokeniser
from advgame.errors import InputError

CLASS_FOLDERS = ("spam", "junk", "ham")


def read_corrections(
    spam: Sequence[str], ham: Sequence[str], model: Schema, log: RunLog
) -> dict[str, Correction]:
    """Return the distinct messages under these paths, by name. `-` is one on standard input."""
    by_key: dict[str, tuple[str, Correction]] = {}
    for paths, is_spam in ((spam, True), (ham, False)):
        for stored in _messages(paths, is_spam, log):
            try:
                corrections = _corrections_in(stored, is_spam, TOKENISERS[model.tokeniser])
            except InputError as error:
                log.leave_out(str(error), stored.id)
                continue
            for number, correction in enumerate(corrections):
                name = f"{stored.id}, part {number + 1}" if number else stored.id
                first_name, first = by_key.setdefault(correction.key, (name, correction))
                if first.is_spam != is_spam:
                    raise InputError(f"{first_name} and {name} are one message, as spam and as ham")
    log.sum_up()
    if not by_key:
        raise InputError(f"{', '.join([*spam, *ham])} holds no message that can be read")
    n_spam = sum(each.is_spam for _, each in by_key.values())
    log.say(f"Read {n_spam:,} positive and {len(by_key) - n_spam:,} negative rows")
    return dict(by_key.values())


def _corrections_in(stored: StoredMessage, is_spam: bool, tokeniser: Tokeniser) -> list[Correction]:
    if not stored.raw.strip() and not stored.problem:
        raise InputError("it is empty")
    sources = reported_messages(stored.raw) if is_spam else [stored.raw]
    return [Correction(replace(stored, raw=raw).parse(tokeniser), is_spam) for raw in sources]


def _messages(names: Sequence[str], is_spam: bool, log: RunLog) -> Iterator[StoredMessage]:
    for name in names:
        if name == "-":
            yield StoredMessage(id=name, file=Path(name), raw=read_message_bytes(sys.stdin.buffer))
            continue
        for path in find_sources([name], log):
            if path.suffix not in ("", ".txt") and format_of(path).kind != "mail":
                raise InputError(f"{path} is no mail: corrections are messages")
            if path.is_dir():
                yield from _meant_within(path, is_spam, log)
            else:
                yield from stored_messages(path, log)


def _meant_within(folder: Path, is_spam: bool, log: RunLog) -> Iterator[StoredMessage]:
    """Leave out the folders that say otherwise. A Maildir's inbox is also the folder above Junk."""
    places = Places(folder, is_only_root=True)
    has_junk = any(
        is_maildir(child) and class_of_mailbox(child.name.split(".")[-1], in_store=True)
        for child in folder.iterdir()
    )
    for stored in stored_messages(folder, log):
        place = places.of(stored)
        names = places.inner_mailboxes(place)
        reasons = [reason for name in names if (reason := unwanted_kind(name, place.in_store))]
        # Outside a store, a name such as "marked-as-spam" may well be that of mistakes.
        telling_names = [name for name in names if place.in_store or plain(name) in CLASS_FOLDERS]
        classes = [class_of_mailbox(name, place.in_store) for name in telling_names]
        unnamed_class = False if has_junk else is_spam
        lies_in_spam = next((each for each in classes if each is not None), unnamed_class)
        if lies_in_spam != is_spam:
            reasons.append(f"in a folder of {'spam' if lies_in_spam else 'ham'}")
        if not is_spam and place.in_store and any(map(hints_at_spam, names)):
            reasons.append("in a folder that may hold spam")
        if reasons:
            log.leave_out(reasons[0], stored.id)
        else:
            yield stored
