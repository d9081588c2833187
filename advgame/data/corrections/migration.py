"""Moves the corrections of a run of format 2 into the store."""

from collections.abc import Iterator
from pathlib import Path

from advgame.data.corrections.correction import Campaign, Correction
from advgame.data.corrections.store import CorrectionStore
from advgame.data.dataset import Schema
from advgame.data.mail.message import Message
from advgame.data.stored_texts import read_texts

EARLIER_FILE = "corrections.npz"
BEFORE_LATEST_CALL = "previous-corrections.npz"  # which is empty if there were none
ITSELF_ALONE = Campaign({}, needed=1.0)  # the weights have learnt the rest
UNKNOWN_TIME = 0.0  # so that --forget-since leaves them alone


def import_earlier_corrections(folder: Path, store: CorrectionStore) -> None:
    """Move a format 2 run's corrections into the store, so that the same call can be undone."""
    files = (folder / BEFORE_LATEST_CALL, folder / EARLIER_FILE)
    if not files[1].exists():
        return
    latest_call = int(files[0].exists())
    with store.transaction():
        if store.counters().calls == 0:  # and so no crash has left the files behind
            for call, file in zip((0, latest_call), files, strict=True):
                if file.exists() and file.stat().st_size:
                    store.add(list(_corrections_in(file)), call, UNKNOWN_TIME)
            n_changes = store.counters().changes
            store.set_counters(
                calls=1, undoable=latest_call, folded=n_changes, calibrated=n_changes
            )
    for file in files:
        file.unlink(missing_ok=True)


def _corrections_in(file: Path) -> Iterator[Correction]:
    data = read_texts(file, Schema("mail"))
    for row, is_spam in enumerate(data.labels.tolist()):
        message = Message(data.records.words.views_of(row), None, int(data.extras["size"][row]))
        yield Correction(message, is_spam, was_mistake=True, campaign=ITSELF_ALONE)
