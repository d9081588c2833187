"""Messages whose label a user has given since training. Their "learner_cost" is their weight."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from advgame.data.classes import plain
from advgame.data.dataset import Dataset, Records, Schema, undated
from advgame.data.label_checks import hints_at_spam
from advgame.data.mail.folders import Places, class_of_mailbox, unwanted_kind
from advgame.data.mail.stores import StoredMessage, is_maildir, read_message_bytes, stored_messages
from advgame.data.options import RunLog
from advgame.data.sources import find_sources, format_of
from advgame.data.tokenisers import TOKENISERS
from advgame.data.words import Words
from advgame.errors import InputError

WEIGHT = "learner_cost"
CLASS_FOLDERS = ("spam", "junk", "ham")


def read_corrections(
    spam: Sequence[str], ham: Sequence[str], model: Schema, log: RunLog
) -> Dataset:
    """Read the messages under these paths. The path `-` is one message on standard input."""
    tokeniser = TOKENISERS[model.tokeniser]
    ids = []
    labels = []
    messages = []
    for paths, label in ((spam, True), (ham, False)):
        for stored in _messages(paths, label, log):
            try:
                if not stored.raw.strip() and not stored.problem:
                    raise InputError("it is empty")
                messages.append(stored.parse(tokeniser))
            except InputError as error:
                log.leave_out(str(error), stored.id)
                continue
            ids.append(stored.id)
            labels.append(label)
    log.sum_up()
    if not messages:
        raise InputError(f"{', '.join([*spam, *ham])} holds no message that can be read")
    data = Dataset(
        schema=model,
        records=Records(tokeniser.index(message.views for message in messages)),
        labels=np.array(labels),
        dates=undated(len(ids)),
        ids=np.array(ids, object),
        extras={"size": np.array([each.size for each in messages]), WEIGHT: np.ones(len(ids))},
    )
    first_rows = _first_of_same(data.records.words)
    for row in np.flatnonzero(data.labels != data.labels[first_rows]):
        raise InputError(
            f"{ids[first_rows[row]]} and {ids[row]} are one message, as spam and as ham"
        )
    return data.rows(np.unique(first_rows))


def with_newer(stored: Dataset, newer: Dataset) -> Dataset:
    """Return the `stored` corrections that the `newer` ones do not replace, and then those.

    A correction that is given again keeps its weight.
    """
    joined = _joined(stored, newer)
    same = _first_of_same(joined.records.words)
    weights = joined.extras[WEIGHT]
    weights[:] = np.where(joined.labels[same] == joined.labels, weights[same], weights)
    is_newer = np.arange(len(joined)) >= len(stored)
    return joined.rows(is_newer | ~np.isin(same, same[is_newer]))


def corrected(training: Dataset, corrections: Dataset) -> Dataset:
    """Return the `training` rows that no correction contradicts, and then the `corrections`.

    A correction that only confirms a training row weighs nothing, until its weight is raised.
    """
    joined = _joined(training, corrections)
    is_correction = np.arange(len(joined)) >= len(training)
    messages = 2 * _first_of_same(joined.records.words)
    with_own_label = messages + joined.labels
    confirms = is_correction & np.isin(with_own_label, with_own_label[~is_correction])
    weights = joined.extras[WEIGHT]
    weights[confirms & (weights == 1)] = 0
    is_contradicted = np.isin(messages + ~joined.labels, with_own_label[is_correction])
    return joined.rows(~is_contradicted)


def _joined(earlier: Dataset, corrections: Dataset) -> Dataset:
    extras = {
        name: np.append(
            earlier.extras.get(name, np.ones(len(earlier))),
            corrections.extras.get(name, np.ones(len(corrections))),
        )
        for name in earlier.extras.keys() | {WEIGHT}
    }
    return replace(
        earlier,
        records=Records(Words.joined(earlier.records.words, corrections.records.words)),
        labels=np.append(earlier.labels, corrections.labels),
        dates=np.append(earlier.dates, corrections.dates),
        ids=np.append(earlier.ids, corrections.ids),
        extras=extras,
    )


def _first_of_same(words: Words) -> np.ndarray:
    """Return for each row the first with the same words, senders and links, whatever its route."""
    presence = words.presence.sorted_indices()
    first_rows: dict[bytes, int] = {}
    columns_by_row = np.split(presence.indices, presence.indptr[1:-1])
    return np.array(
        [first_rows.setdefault(own.tobytes(), row) for row, own in enumerate(columns_by_row)]
    )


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
