"""Finds the files that a user means, unpacks them and tells their formats."""

import bz2
import glob
import gzip
import lzma
import re
import tempfile
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import IO, Any, AnyStr

from backports import zstd

from advgame.data.options import RunLog
from advgame.errors import InputError

MIB = 2**20
MAX_RECORD = 64 * MIB  # bytes in one message, or in one line
# A file may unpack to this size, or to this multiple of its own, whichever is more.
ALWAYS_ALLOWED_SIZE = 256 * MIB
MAX_COMPRESSION_RATIO = 300
PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".gzip", ".zstd", ".snappy")
# Packed files are told by their first bytes, because Dovecot gives them no extension.
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(?:1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\x28\xb5\x2f\xfd": zstd.open,
}
_PACKED = re.compile(b"|".join(b"(%b)" % magic for magic in _UNPACKERS))
_OUTLOOK_MAGIC = (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", b"!BDN")  # .msg, and .pst or .ost
OUTLOOK_SUFFIXES = (".pst", ".ost", ".olm")
OUTLOOK_REMEDY = (
    "Outlook's own format is not read: save the messages as .eml files, or convert them with "
    "readpst (.pst) or msgconvert (.msg)"
)


class FileFormat(StrEnum):
    """The formats that can be read, by the names that messages give them."""

    MAIL = "mail"
    SVMLIGHT = "svmlight"
    DELIMITED = "delimited"
    PARQUET = "parquet"
    XLSX = "xlsx"
    JSON = "json"
    ARFF = "arff"

    @property
    def kind(self) -> str:
        """The `Schema.kind` of data in this format."""
        return self.value if self in (FileFormat.MAIL, FileFormat.SVMLIGHT) else "table"


FORMAT_BY_SUFFIX = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), FileFormat.DELIMITED),
    **dict.fromkeys((".parquet", ".pq"), FileFormat.PARQUET),
    **dict.fromkeys((".xlsx", ".xlsm"), FileFormat.XLSX),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), FileFormat.JSON),
    **dict.fromkeys((".svmlight", ".svm", ".libsvm"), FileFormat.SVMLIGHT),
    **dict.fromkeys((".eml", ".emlx", ".mbox"), FileFormat.MAIL),
    ".arff": FileFormat.ARFF,
}
REFUSED_SUFFIXES = (".zip", ".tar", ".tgz", ".7z", ".xls", ".ods")
_OWN_FILE_PREFIXES = (".", "_", "~$")  # hidden files, markers such as `_SUCCESS`, Excel's locks
_DOCUMENTATION = re.compile(r"readme|licen[cs]e", re.IGNORECASE)

_COMMON_MAIL_HEADER = re.compile(
    rb"^(?:from|to|subject|received|message-id|content-type|mime-version|return-path)[ \t]*:",
    re.IGNORECASE | re.MULTILINE,
)
_START_OF_MAIL = re.compile(rb"From |\w[\w.$+-]*[ \t]*:")  # an mbox's "From " line, or any header
# "+1 qid:7 3:0.5 12:1 # comment", in which the query id and the comment are optional
_SVMLIGHT_LINE = re.compile(rb"^[-+.\d]+( qid:\d+)?( +\d+:[-+.\deE]+)+ *(#.*)?\r?$", re.MULTILINE)


def find_sources(names: Iterable[str], log: RunLog) -> list[Path]:
    """Expand patterns, and replace each folder that holds nothing but tables by those."""
    paths = []
    for name in names:
        paths += _matching_paths(name)
    return [source for path in paths for source in _sources_in(path, log)]


def _matching_paths(name: str) -> list[Path]:
    """Return the paths that a pattern matches. A path that exists as typed is no pattern."""
    path = Path(name).expanduser()
    matches = [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))  # noqa: PTH207
    if not matches or not name:  # `Path("")` would be the current folder
        raise InputError(f"there is no file or folder {name!r}")
    return matches


def _sources_in(path: Path, log: RunLog) -> list[Path]:
    """Return the files of a folder of tables. A file or a folder of mail is a single source."""
    if not path.is_dir():
        return [path]
    children = sorted(path.iterdir())
    data_files = [child for child in children if not lies_beside_data(child)]
    if data_files and all(child.is_dir() and is_partition(child) for child in data_files):
        sources = [source for child in data_files for source in _sources_in(child, log)]
        return sources if all(map(Path.is_file, sources)) else [path]
    if not data_files or not all(map(_is_table_or_svmlight_file, data_files)):
        return [path]
    log.leave_out("no table", *map(str, filter(lies_beside_data, children)))
    return data_files


def is_partition(folder: Path) -> bool:
    """Whether a folder is named for a column's value, as Spark's `year=2020` is."""
    return re.fullmatch(r"\w+=[^=]*", folder.name) is not None


def lies_beside_data(path: Path) -> bool:
    """Whether a file is a README, a licence or a program's own. `driver_license.csv` is data."""
    if path.name.startswith(_OWN_FILE_PREFIXES) or path.stem.lower() == "readme":
        return True
    return suffix(path) not in FORMAT_BY_SUFFIX and bool(_DOCUMENTATION.search(path.name))


def _is_table_or_svmlight_file(path: Path) -> bool:
    return path.is_file() and FORMAT_BY_SUFFIX.get(suffix(path)) not in (None, FileFormat.MAIL)


def suffix(path: Path) -> str:
    """Return the extension in lower case, without a final `.gz` or the like."""
    name = Path(path.name.lower())
    return Path(name.stem).suffix if name.suffix in PACKED_SUFFIXES else name.suffix


def check_unpacked(path: Path, size: int) -> None:
    """Refuse a file that unpacks to far more than real data does."""
    if size > max(ALWAYS_ALLOWED_SIZE, MAX_COMPRESSION_RATIO * path.stat().st_size):
        raise InputError(
            f"{path} unpacks to more than {ALWAYS_ALLOWED_SIZE // MIB} MiB and "
            f"{MAX_COMPRESSION_RATIO} times its size, which is the limit: unpack it yourself if "
            "you trust it"
        )


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """Open a file, or a temporary copy of its content if it is compressed."""
    if not path.is_file():
        if path.exists():
            raise InputError(f"{path} is not a regular file")
        raise InputError(f"there is no file {path}")
    with path.open("rb") as file:
        magic = _PACKED.match(file.peek())
        if magic is None:
            yield file
            return
        unpack = list(_UNPACKERS.values())[magic.groups().index(magic[0])]
        with tempfile.TemporaryFile() as unpacked, unpack(file) as packed:
            try:
                while block := packed.read(MIB):
                    unpacked.write(block)
                    check_unpacked(path, unpacked.tell())
            except (EOFError, OSError, lzma.LZMAError, zlib.error, zstd.ZstdError) as error:
                raise InputError(f"{path} cannot be unpacked: {error}") from error
            unpacked.seek(0)
            yield unpacked


def lines(file: IO[AnyStr], path: Path) -> Iterator[AnyStr]:
    """Yield the lines of a file from its start, and refuse an endless one."""
    file.seek(0)
    while line := file.readline(MAX_RECORD + 1):
        if len(line) > MAX_RECORD:
            raise InputError(f"{path} has a line above the limit of {MAX_RECORD // MIB} MiB")
        yield line


def looks_like_mail(head: bytes) -> bool:
    """Whether the start of a file is a block of mail headers."""
    head = head.removeprefix(BOM_UTF8).lstrip()
    return bool(_START_OF_MAIL.match(head) and _COMMON_MAIL_HEADER.search(head))


def is_outlook(head: bytes) -> bool:
    """Whether a file starts as one of Outlook's does."""
    return head.startswith(_OUTLOOK_MAGIC)


def refuse_outlook(head: bytes) -> None:
    if is_outlook(head):
        raise InputError(OUTLOOK_REMEDY)


def format_of(path: Path) -> FileFormat:
    """Tell a source's format by its extension, or else by its content."""
    if path.is_dir():
        return FileFormat.MAIL
    extension = suffix(path)
    if extension in REFUSED_SUFFIXES:
        raise InputError(f"{path}: unpack or export this {extension} file first")
    if extension in OUTLOOK_SUFFIXES:
        raise InputError(f"{path}: {OUTLOOK_REMEDY}")
    if extension in FORMAT_BY_SUFFIX:
        return FORMAT_BY_SUFFIX[extension]
    with opened(path) as file:
        head = file.read(MIB)
    if not head or looks_like_mail(head) or is_outlook(head):
        return FileFormat.MAIL
    if _SVMLIGHT_LINE.search(head):
        return FileFormat.SVMLIGHT
    return FileFormat.DELIMITED
