"""Weka's ARFF files.

liac-arff reads them, once they are rid of what it lacks or gets wrong: dates, rows' weights,
comments within a line, tabs, and integers, which it truncates.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from advgame.data.sources import lines
from advgame.data.tables.source import Declared, FileRow, TableFile
from advgame.errors import InputError

WEIGHT_COLUMN = "(weight)"
FLAG_LEVELS = ({"0", "1"}, {"true", "false"}, {"yes", "no"})
# The fields of Java's date formats, as `strptime` has them.
STRPTIME_FIELDS = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"},
    **{"dd": "%d", "d": "%d", "EEEE": "%A", "EEE": "%a", "a": "%p"},
    **{"HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "SSS": "%f"},
    **{"XXX": "%z", "X": "%z", "Z": "%z"},
}

_QUOTED = r"""(?<![^\s,{])(?:'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+")"""
_COMMENT = re.compile(rf"({_QUOTED})|(?<!\S)%.*")
_VALUE = re.compile(rf"{_QUOTED}|\S+")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_WEIGHT = re.compile(r"[,\s]\{ *([0-9.eE+-]+) *\}$")
_DATE_FIELD = re.compile(r"'([^']*)'|([a-zA-Z])\2*")


def has_arff_header(text: IO[str], path: Path) -> bool:
    return any(line.lstrip().startswith("@") for line in lines(text, path))


def arff_table(text: IO[str], path: Path) -> TableFile:
    import arff

    has_weights = any(_WEIGHT.search(line) for line in _data_lines(text, path))
    source = _ArffSource(text, path)
    content = arff.load(source.tidy_lines(), return_type=arff.DENSE_GEN)
    names = [name for name, _ in content["attributes"]]
    declared = {}
    for place, (name, kind) in enumerate(content["attributes"]):
        if isinstance(kind, list) and set(map(str.lower, filter(None, kind))) not in FLAG_LEVELS:
            declared[name] = Declared.NOMINAL
        elif kind == "STRING" and place not in source.date_formats:
            declared[name] = Declared.STRING
    if has_weights:
        names.insert(0, WEIGHT_COLUMN)
        declared[WEIGHT_COLUMN] = Declared.WEIGHT

    def rows() -> Iterator[FileRow]:
        for number, cells in enumerate(content["data"], 1):
            for place, date_format in source.date_formats.items():
                cells[place] = _date(cells[place], date_format, f"{path}, row {number}")
            yield FileRow(number, [source.weight, *cells] if has_weights else cells)

    return TableFile(rows(), names=names, declared=declared)


class _ArffSource:
    """Feeds the library, and keeps what it cannot take.

    Attributes:
        date_formats: By the place of the attribute. An empty one means ISO 8601.
        weight: That of the latest row.
    """

    def __init__(self, text: IO[str], path: Path) -> None:
        self.date_formats: dict[int, str] = {}
        self.weight = 1.0
        self._lines = _uncommented_lines(text, path)
        self._n_attributes = 0

    def tidy_lines(self) -> Iterator[str]:
        for line in self._lines:
            if attribute := _ATTRIBUTE.fullmatch(line):
                yield self._attribute(*attribute.groups())
            elif line.lower().startswith("@relation"):
                yield "@relation table"
            else:
                yield self._row(line)

    def _attribute(self, name: str, kind: str) -> str:
        keyword, *date_format = kind.split(maxsplit=1) or [""]
        if keyword.lower() == "date":
            unquoted = re.sub(r"""^(["'])(.*)\1$""", r"\2", "".join(date_format))
            self.date_formats[self._n_attributes] = re.sub(r"\\(.)", r"\1", unquoted)
            kind = "string"
        elif keyword.lower() in ("integer", "real", "numeric"):
            kind = "numeric"
        self._n_attributes += 1
        return f"@attribute {name} {kind}"

    def _row(self, line: str) -> str:
        weight = _WEIGHT.search(line)
        self.weight = float(weight[1]) if weight else 1.0
        if weight:
            line = line[: weight.start()].rstrip(", \t")
        if line.startswith("{") or "," in re.sub(_QUOTED, "", line):
            return line
        return ",".join(_VALUE.findall(line))  # Weka takes spaces and tabs for commas


def _uncommented_lines(text: IO[str], path: Path) -> Iterator[str]:
    for line in lines(text, path):
        yield (_COMMENT.sub(r"\1", line) if "%" in line else line).strip()


def _data_lines(text: IO[str], path: Path) -> Iterator[str]:
    return (line for line in _uncommented_lines(text, path) if not line.startswith("@"))


def _date(cell: str | None, java_format: str, location: str) -> Any:
    if cell is None:
        return None
    try:
        if not java_format:
            return datetime.fromisoformat(cell)
        return datetime.strptime(cell, _DATE_FIELD.sub(_strptime_field, java_format))
    except KeyError:  # a rare field, such as the name of a zone: leave it to the reader of dates
        return cell
    except ValueError as error:
        raise InputError(
            f"{location}: {cell!r} is not a date in the format {java_format or 'ISO 8601'}"
        ) from error


def _strptime_field(field: re.Match[str]) -> str:
    is_literal = field[1] is not None
    return field[1] if is_literal else STRPTIME_FIELDS[field[0]]
