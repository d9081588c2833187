"""Writes a report as a page and as JSON."""

from pathlib import Path

from advgame.evaluation import charts
from advgame.evaluation.report import Report
from advgame.files import write_json
from advgame.pages import write_page


def write_report(report: Report, folder: Path) -> None:
    """Write `report.html` and `report.json`."""
    write_page(folder / "report.html", "report.html", charts=charts, report=report, **vars(report))
    write_json(folder / "report.json", report.export())
