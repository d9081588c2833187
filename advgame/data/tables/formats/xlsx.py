"""Excel's workbooks."""

import zipfile
from pathlib import Path
from typing import IO, Any

from advgame.data.questions import AmbiguousDataError, Question
from advgame.data.sources import check_unpacked
from advgame.data.tables.source import FileRow, TableFile
from advgame.errors import InputError

STRICT_NAMESPACE = b"purl.oclc.org/ooxml"
SHEET_PREVIEW_ROWS = 50  # enough to tell a table from a sheet of notes


def xlsx_table(file: IO[bytes], path: Path, given: str | None, remembered: str | None) -> TableFile:
    """Open the sheet that the user names, or training's, or the only one that holds a table."""
    import openpyxl

    with zipfile.ZipFile(file) as archive:
        check_unpacked(path, sum(member.file_size for member in archive.infolist()))
        if STRICT_NAMESPACE in archive.read("_rels/.rels"):
            raise InputError(f"{path} is a Strict Open XML workbook: save it as an ordinary one")
    book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs store wrong ones
    name = _choose_sheet(book, path, given, remembered)
    values = book[name].iter_rows(values_only=True)
    rows = (FileRow(number, list(map(_unescaped, cells))) for number, cells in enumerate(values, 1))
    return TableFile(rows, sheet=name)


def _unescaped(cell: Any) -> Any:
    """Excel writes a control character as `_x000D_`."""
    if not (isinstance(cell, str) and "_x" in cell):
        return cell
    from openpyxl.utils.escape import unescape

    return unescape(cell)


def _choose_sheet(book: Any, path: Path, given: str | None, remembered: str | None) -> str:
    if given in book.sheetnames:
        return str(given)
    candidates = [sheet.title for sheet in book.worksheets if _holds_table(sheet)]
    if not candidates:
        candidates = book.sheetnames[:1]
    if not given and len(candidates) == 1:
        return candidates[0]
    if not given and remembered in candidates:
        return str(remembered)
    text = f"{path} has the sheets {', '.join(candidates)}: choose one with data.sheet"
    raise AmbiguousDataError(Question(text, "sheet", candidates[0]))


def _holds_table(sheet: Any) -> bool:
    """Whether several rows reach beyond the first column, which notes seldom do."""
    preview = sheet.iter_rows(max_row=SHEET_PREVIEW_ROWS, values_only=True)
    wide_rows = [row for row in preview if any(cell is not None for cell in row[1:])]
    return len(wide_rows) > 1
