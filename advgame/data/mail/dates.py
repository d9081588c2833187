"""When a message arrived."""

import email.utils
from datetime import UTC, datetime

EARLIEST_YEAR = 1970  # an earlier date is forged or broken
MAX_DATE_LENGTH = 200


def arrival(topmost_received: str, date: str) -> datetime | None:
    """Date a message by its topmost `Received` header, because the sender can forge `Date`."""
    timestamp = topmost_received.rpartition(";")[2]  # "from a by b; Tue, 2 Jan 2024 12:00 +0200"
    return _utc_date(timestamp) or _utc_date(date)


def _utc_date(timestamp: str) -> datetime | None:
    """Parse a header's date, if it is a believable one. Without a zone, it is taken as UTC."""
    try:
        date = email.utils.parsedate_to_datetime(timestamp.strip()[:MAX_DATE_LENGTH])
        if date.tzinfo:
            date = date.astimezone(UTC)
    except (ValueError, OverflowError, IndexError):
        return None
    return date.replace(tzinfo=None) if date.year >= EARLIEST_YEAR else None
