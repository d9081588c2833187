"""A run's corrections, in an SQLite database that survives a crash at any moment."""

import json
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from advgame.data.corrections.correction import Campaign, Correction
from advgame.data.mail.message import Message
from advgame.errors import InputError, check_format
from advgame.system.files import PRIVATE_MODE, give_to_owner_of

NAME = "corrections.sqlite"
FORMAT = 3
MAX_PER_CLASS = 5000  # older corrections are deleted
WAIT_SECONDS = 30  # for another process's transaction

_TABLES = f"""
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS corrections (
    id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT, is_spam INTEGER, was_mistake INTEGER,
    call INTEGER, whole_key TEXT, date TEXT, size INTEGER, needed REAL, campaign TEXT, views BLOB,
    stored_at REAL, is_doubted INTEGER
);
CREATE TABLE IF NOT EXISTS narrowings (
    ham INTEGER REFERENCES corrections ON DELETE CASCADE,
    spam INTEGER REFERENCES corrections ON DELETE CASCADE, needed REAL
);
CREATE INDEX IF NOT EXISTS by_ham ON narrowings (ham);
CREATE INDEX IF NOT EXISTS by_spam ON narrowings (spam);
CREATE INDEX IF NOT EXISTS by_key ON corrections (key);
CREATE INDEX IF NOT EXISTS by_class ON corrections (is_spam, id);
CREATE TABLE IF NOT EXISTS counters (name TEXT PRIMARY KEY, value INTEGER);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
# Of a message's several corrections the latest counts. The others are there for an undo.
_IS_LATEST = "id = (SELECT max(id) FROM corrections AS same WHERE same.key = corrections.key)"
# What a campaign needs, once the legitimate messages that still count have narrowed it.
_NEEDED = f"""coalesce((
    SELECT max(narrowings.needed) FROM narrowings WHERE spam = corrections.id
    AND EXISTS (SELECT 1 FROM corrections WHERE id = ham AND {_IS_LATEST})
), needed)"""


class Counters(NamedTuple):
    """How far the store has come, and how far the model has followed it.

    Attributes:
        changes: Corrections that were ever added or taken back.
        edits: The times that anything happened to the campaigns, other than a new one.
        folded, calibrated: The `changes` when the weights, and the threshold, were last fitted.
        calls: Those of `learn`.
        undoable: The call that made the present model of the previous one, or else 0.
    """

    changes: int = 0
    edits: int = 0
    folded: int = 0
    calibrated: int = 0
    calls: int = 0
    undoable: int = 0


class StoredLabel(NamedTuple):
    is_spam: bool
    call: int


class StoredCampaign(NamedTuple):
    id: int
    key: str
    campaign: Campaign
    is_doubted: bool


class CorrectionStore:
    """Opens or makes the store of a run's `folder`. Threads may share it, as may processes.

    A `snapshot` needs no right to write, and may miss what is stored after it was opened.
    """

    def __init__(self, folder: Path, snapshot: bool = False) -> None:
        self.path = folder / NAME
        self._lock = threading.RLock()
        if not self.path.exists():
            self.path.touch(PRIVATE_MODE)
            give_to_owner_of(folder, self.path)
        address = self.path.absolute().as_uri()
        if snapshot:  # without a writer there is no log, and a reader must not make one
            address += "?mode=ro" if Path(f"{self.path}-wal").exists() else "?immutable=1"
        with self._explaining_errors():
            self._database = sqlite3.connect(
                address,
                timeout=WAIT_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                uri=True,
            )
            self._database.execute("PRAGMA synchronous = FULL")
            self._database.execute("PRAGMA secure_delete = ON")
            self._database.execute("PRAGMA foreign_keys = ON")
            [(version,)] = self._database.execute("PRAGMA user_version")
            if version == 0:
                self._database.executescript(_TABLES)
        check_format(str(self.path), version or FORMAT, FORMAT)

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make all changes of a `with` block or none. At its end they are on the disk."""
        with self._lock, self._explaining_errors():
            if self._database.in_transaction:
                yield
                return
            with self._database:
                self._database.execute("BEGIN IMMEDIATE")
                yield

    # Writing.

    def add(
        self, corrections: Sequence[Correction], call: int = 0, stored_at: float | None = None
    ) -> None:
        """Store corrections. `call` is that of `learn`, or 0 for those that no undo takes back."""
        stored_at = time.time() if stored_at is None else stored_at
        with self.transaction():
            replaces = any(self.latest_label(each.key) is not None for each in corrections)
            self._database.executemany(
                "INSERT INTO corrections VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)",
                (_row_of(each, call, stored_at) for each in corrections),
            )
            self.count(changes=len(corrections), edits=replaces)

    def delete_oldest(self) -> None:
        """Keep `MAX_PER_CLASS` messages of each class."""
        with self.transaction():
            for is_spam in (False, True):
                self._database.execute(
                    "DELETE FROM corrections WHERE key IN (SELECT key FROM corrections WHERE "
                    f"is_spam = ? AND {_IS_LATEST} ORDER BY id DESC LIMIT -1 OFFSET ?)",
                    (is_spam, MAX_PER_CLASS),
                )

    def forget(self, key: str) -> bool:
        """Take back every correction of a message, and return whether there was any."""
        return self._delete("key = ?", key)

    def take_back(self, call: int) -> None:
        """Take back the corrections of one call. Any that they replaced count again."""
        self._delete("call = ?", call)

    def close_calls(self) -> None:
        """Put all calls so far beyond the reach of an undo."""
        with self.transaction():
            self._database.execute("UPDATE corrections SET call = 0")

    def forget_since(self, moment: datetime) -> bool:
        """Take back what has been stored since then, and return whether there was anything."""
        return self._delete("stored_at >= ?", moment.timestamp())

    def narrow(self, campaign_id: int, needed: float, ham_key: str) -> None:
        """Let a campaign need more, for as long as a message's latest correction counts."""
        with self.transaction():
            insert = "INSERT INTO narrowings SELECT max(id), ?, ? FROM corrections WHERE key = ?"
            self._database.execute(insert, (campaign_id, needed, ham_key))
            self.count(edits=1)

    def set_doubted(self, keys: Sequence[str]) -> None:
        """Mark the corrections that are probably wrong, and no others."""
        is_listed = "(key IN (SELECT value FROM json_each(?1)))"
        update = f"UPDATE corrections SET is_doubted = {is_listed} WHERE is_doubted != {is_listed}"
        with self.transaction():
            self.count(edits=self._database.execute(update, (json.dumps(keys),)).rowcount)

    def count(self, **steps: int) -> None:
        """Add to some of the `Counters`."""
        with self.transaction():
            present = self.counters()._asdict()
            self.set_counters(**{name: present[name] + step for name, step in steps.items()})

    def set_counters(self, **values: int) -> None:
        with self.transaction():
            self._database.executemany("REPLACE INTO counters VALUES (?, ?)", values.items())

    def _delete(self, condition: str, value: str | float) -> bool:
        with self.transaction():
            deleted = self._database.execute(f"DELETE FROM corrections WHERE {condition}", (value,))
            self.count(changes=deleted.rowcount, edits=deleted.rowcount)
        return deleted.rowcount > 0

    # Reading.

    def counters(self) -> Counters:
        return Counters(**dict(self._select("SELECT name, value FROM counters")))

    def latest_label(self, key: str) -> StoredLabel | None:
        """Return what a message has been corrected to, or None if it has not been."""
        rows = self._select("SELECT is_spam, call FROM corrections WHERE key = ? ORDER BY id", key)
        return StoredLabel(bool(rows[-1][0]), rows[-1][1]) if rows else None

    def latest_call(self) -> int | None:
        """Return the latest call of `learn` that has corrections left."""
        return self._select("SELECT max(call) FROM corrections")[0][0] or None

    def corrections(self, only_ham: bool = False) -> Iterator[Correction]:
        """Yield those that count, the oldest first, without their campaigns."""
        columns = "is_spam, was_mistake, date, size, views"
        query = f"SELECT {columns} FROM corrections WHERE is_spam <= ? AND {_IS_LATEST} ORDER BY id"
        for is_spam, was_mistake, date, size, views in self._select(query, not only_ham):
            arrival = None if date is None else datetime.fromisoformat(date)
            message = Message(json.loads(zlib.decompress(views)), arrival, size)
            yield Correction(message, bool(is_spam), bool(was_mistake))

    def campaigns(self, after: int, limit: int) -> list[StoredCampaign]:
        """Return the latest campaigns whose id is above `after`."""
        query = (
            f"SELECT id, key, campaign, {_NEEDED}, is_doubted FROM corrections WHERE is_spam AND "
            f"id > ? AND campaign IS NOT NULL AND {_IS_LATEST} ORDER BY id DESC LIMIT ?"
        )
        return [
            StoredCampaign(number, key, Campaign(json.loads(weights), needed), bool(is_doubted))
            for number, key, weights, needed, is_doubted in self._select(query, after, limit)
        ]

    def legitimate(self, after: int) -> dict[int, str]:
        """Return the whole keys of legitimate messages, by their ids, if above `after`."""
        query = "SELECT id, whole_key FROM corrections WHERE NOT is_spam AND id > ? AND "
        return dict(self._select(query + _IS_LATEST, after))

    def _select(self, query: str, *values: str | int) -> list[tuple]:
        with self._lock, self._explaining_errors():
            return self._database.execute(query, values).fetchall()

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise InputError(f"{self.path}: {error}") from error


def _row_of(correction: Correction, call: int, stored_at: float) -> tuple:
    message = correction.message
    campaign = correction.campaign
    return (
        correction.key,
        correction.is_spam,
        correction.was_mistake,
        call,
        correction.whole_key,
        None if message.date is None else message.date.isoformat(),
        message.size,
        None if campaign is None else campaign.needed,
        None if campaign is None else json.dumps(campaign.weights),
        zlib.compress(json.dumps(message.views).encode()),
        stored_at,
    )
