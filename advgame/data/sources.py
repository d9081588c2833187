"""Finds the files that a user means, unpacks them and tells their formats."""

import glob
import gzip
import re
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, AnyStr

from advgame.errors import InputError

MIB = 2**20
MAX_RECORD = 64 * MIB  # one message, or one line
FREE_UNPACKED, MAX_PACKING = 256 * MIB, 300  # beyond the first, the second bounds the ratio

SUFFIXES = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "delimited"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".svmlight", ".svm", ".libsvm"), "svmlight"),
    **dict.fromkeys((".eml", ".mbox"), "mail"),
    ".arff": "arff",
}
UNREAD = (".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".xls", ".ods", ".pst")
NOTICES = re.compile(r"readme|licen[cs]e|^[._]", re.IGNORECASE)
_HEADER = re.compile(
    rb"^(?:from|to|subject|received|message-id|content-type|mime-version|return-path)[ \t]*:",
    re.IGNORECASE | re.MULTILINE,
)
_FIRST_LINE = re.compile(rb"From |[\w-]+[ \t]*:")
_SVMLIGHT = re.compile(rb"^[-+.\d]+( qid:\d+)?( +\d+:[-+.\deE]+)+ *(#.*)?\r?$", re.MULTILINE)


def expand(paths: Iterable[str]) -> list[Path]:
    """Return the paths, with patterns filled in. A path that exists as typed is no pattern."""
    found = []
    for name in paths:
        path = Path(name).expanduser()
        matches = [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))  # noqa: PTH207
        if not matches or not name:
            raise InputError(f"there is no file or folder {name!r}")
        found += matches
    return found


def suffix(path: Path) -> str:
    """Return the extension in lower case, without a final `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def check_unpacked(path: Path, size: int) -> None:
    """Refuse a file that unpacks to far more than real data does."""
    if size > max(FREE_UNPACKED, MAX_PACKING * path.stat().st_size):
        raise InputError(
            f"{path} unpacks to more than {FREE_UNPACKED // MIB} MiB and {MAX_PACKING} times its "
            "size, which is the limit: unpack it yourself if you trust it"
        )


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """Open a file, or a temporary copy of its content if it is gzipped."""
    if not path.is_file():
        raise InputError(
            f"{path} is not a regular file" if path.exists() else f"there is no file {path}"
        )
    with path.open("rb") as file:
        if file.peek(2)[:2] != b"\x1f\x8b":
            yield file
            return
        with tempfile.TemporaryFile() as copy, gzip.open(file) as packed:
            try:
                while copy.write(packed.read(MIB)):
                    check_unpacked(path, copy.tell())
            except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                raise InputError(f"{path} is a damaged gzip file: {error}") from error
            copy.seek(0)
            yield copy


def lines(file: IO[AnyStr], path: Path) -> Iterator[AnyStr]:
    """Yield the lines of a file from its start, and refuse an endless one."""
    file.seek(0)
    while line := file.readline(MAX_RECORD + 1):
        if len(line) > MAX_RECORD:
            raise InputError(f"{path} has a line above the limit of {MAX_RECORD // MIB} MiB")
        yield line


def looks_like_mail(head: bytes) -> bool:
    """Whether the start of a file is a block of mail headers."""
    head = head.removeprefix(b"\xef\xbb\xbf").lstrip()
    return bool(_FIRST_LINE.match(head) and _HEADER.search(head))


def format_of(path: Path) -> str:
    """Return "mail", "svmlight" or a table's format, by the extension or else by the content."""
    if path.is_dir():
        return "mail"
    if suffix(path) in UNREAD:
        raise InputError(f"{path}: unpack or export this {suffix(path)} file first")
    if suffix(path) in SUFFIXES:
        return SUFFIXES[suffix(path)]
    with opened(path) as file:
        head = file.read(MIB)
    if not head or looks_like_mail(head):
        return "mail"
    return "svmlight" if _SVMLIGHT.search(head) else "delimited"


def sources(paths: Iterable[str]) -> list[Path]:
    """Expand paths, and replace each folder that holds nothing but tables by those."""
    found = []
    for path in expand(paths):
        inside = (
            sorted(p for p in path.iterdir() if not NOTICES.search(p.name)) if path.is_dir() else []
        )
        tables = all(p.is_file() and SUFFIXES.get(suffix(p), "mail") != "mail" for p in inside)
        found += inside if inside and tables else [path]
    return found
