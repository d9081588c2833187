"""Opens a table's file as text."""

import codecs
import io
import re
from pathlib import Path
from typing import IO

import chardetng_py
import webencodings

from advgame.data.sources import MIB, lines
from advgame.errors import InputError

UTF_8 = "utf-8-sig"  # which also skips a byte order mark
# chardetng, like a browser, leaves Unicode's other forms to their first bytes.
_UNICODE_STARTS = {
    rb"\xef\xbb\xbf": UTF_8,
    rb"\xff\xfe|\xfe\xff": "utf-16",
    rb"[^\0]\0[^\0]\0": "utf-16-le",
}


def as_text(
    file: IO[bytes], path: Path, given: str | None, remembered: str | None
) -> io.TextIOWrapper:
    """Use the `given` encoding. Without one, a file that is not Unicode is read as in training."""
    if given is None:
        detected = _detected(file, path)
        encoding = detected if is_unicode(detected) else remembered or detected
    else:
        try:
            encoding = UTF_8 if codecs.lookup(given).name == "utf-8" else given
        except LookupError as error:
            raise InputError(f"there is no encoding {given!r}") from error
    file.seek(0)
    return io.TextIOWrapper(file, encoding)


def is_unicode(encoding: str) -> bool:
    return codecs.lookup(encoding).name.startswith(("utf", "ascii"))


def _detected(file: IO[bytes], path: Path) -> str:
    start = file.read(4)
    for pattern, encoding in _UNICODE_STARTS.items():
        if re.match(pattern, start):
            return encoding
    sample = bytearray()
    for line in lines(file, path):
        if not line.isascii():  # such lines can be few, and far down the file
            sample += line
        if len(sample) > MIB:
            break
    label = chardetng_py.detect(bytes(sample), allow_utf8=True)
    as_on_the_web = webencodings.lookup(label)  # which knows no "cp874"
    name = label if as_on_the_web is None else as_on_the_web.codec_info.name
    return UTF_8 if name == "utf-8" else str(name)
