"""Writes a report as a page and as JSON."""

from pathlib import Path

from advgame.report import charts
from advgame.report.pages import write_page
from advgame.report.report import Report
from advgame.system.files import write_json


def write_report(report: Report, folder: Path) -> None:
    """Write `report.html` and `report.json`. They show rows, so only their owner may read them."""
    content = {"charts": charts, "report": report, **vars(report)}
    write_page(folder / "report.html", "report.html", private=True, **content)
    write_json(folder / "report.json", report.export(), private=True)
