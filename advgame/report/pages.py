"""Self-contained HTML pages, and the look of their charts."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from advgame.system.files import write_bytes

# Okabe and Ito's colours, with markers for those who cannot tell them apart.
COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#000000",
    "#56b4e9",
    "#888888",
    "#8c510a",
)
MARKERS = "osD^vPX*h"


def chart(
    x_label: str, y_label: str, size: tuple[float, float] = (4.8, 3.5)
) -> tuple[Figure, Axes]:
    """Return an empty chart."""
    figure = Figure(size, layout="constrained")
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return figure, axes


def style(k: int) -> dict[str, Any]:
    """Return the look of the k-th line."""
    return {"color": COLOURS[k], "marker": MARKERS[k], "markersize": 4, "zorder": 10 - k}


def picture(figure: Figure, kind: str = "svg") -> bytes:
    """Return a chart as the content of a file, the same each time."""
    buffer = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "advgame"}):
        figure.savefig(
            buffer,
            format=kind,
            dpi=150,
            metadata={"Date": None} if kind == "svg" else {"Software": None},
        )
    return buffer.getvalue()


def write_page(path: Path, template: str, private: bool = False, **content: Any) -> None:
    """Fill a template. Every value is escaped, and the filter `inline` embeds a chart."""
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("advgame.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    pages.filters["inline"] = lambda figure: (
        "data:image/svg+xml;base64," + base64.b64encode(picture(figure)).decode()
    )
    pages.filters["fixed"] = lambda value, digits=2: "–" if value is None else f"{value:.{digits}f}"
    page = pages.get_template(template).render(content)
    write_bytes(path, page.encode(errors="replace"), private)
