"""The study's four figures, and its numbers as one table. `results` is what `study.json` holds."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from advgame.report.pages import chart, style
from advgame.study.methods import METHODS, STACKELBERG

ONE_PANEL = (6.4, 3.6)  # inches
SEVERAL_PANELS = (10, 3.6)
MIN_SECONDS = 1e-4  # a fit may be too fast for the clock, and a log axis has no 0
STRENGTH_LABELS = {"Invar-SVM": "K", "Minimax": "λ−", "Nash": "λ−", STACKELBERG: "λ−"}
BASELINES = ("LogReg", "SVM")


class TableRow(NamedTuple):
    """A line of `study.csv`. A difference is paired, against logistic regression."""

    experiment: str
    method: str
    at: float | None  # the strength, the number of rows or the recall
    mean: float
    error: float | None = None
    difference: float | None = None
    difference_error: float | None = None


COLUMNS = TableRow._fields


def figures(results: dict[str, Any]) -> dict[str, Figure]:
    """Return the figures by their file names. Error bars are standard errors."""
    future = results["future"]
    by_name = {
        "strength": _strength_figure(results["strength"], results["tuned"]),
        "future": _paired_figure(
            future["methods"], future["rows"], "Messages since the pool", "AUC in the period"
        ),
        "time": _time_figure(results["time"]),
    }
    storage = results["storage"]
    if storage is not None:
        by_name["storage"] = _paired_figure(
            storage["methods"], storage["recalls"], "Non-spam recall", "Stored mail, MB"
        )
    return by_name


def table(results: dict[str, Any]) -> Iterator[TableRow]:
    """Yield every number of the experiments."""
    for method, summary in results["auc"].items():
        yield TableRow(experiment="auc", method=method, at=None, **summary)

    for method, summary in results["strength"].items():
        yield from _curve_rows("strength", method, summary["values"], summary)

    future = results["future"]
    for method, summary in future["methods"].items():
        yield from _curve_rows("future", method, future["rows"], summary)

    storage = results["storage"]
    if storage is not None:
        for method, summary in storage["methods"].items():
            yield from _curve_rows("storage", method, storage["recalls"], summary)

    time = results["time"]
    for method, timings in time["methods"].items():
        for n_rows, seconds in zip(time["rows"], timings, strict=True):
            yield TableRow(experiment="time", method=method, at=n_rows, mean=seconds)


def _curve_rows(
    experiment: str, method: str, x: Sequence[float | None], summary: dict[str, Any]
) -> Iterator[TableRow]:
    """Yield a row for each point of a method's curve."""
    for k, at in enumerate(x):
        yield TableRow(
            experiment=experiment,
            method=method,
            at=at,
            mean=summary["mean"][k],
            error=summary["error"][k],
            difference=summary["difference"][k],
            difference_error=summary["difference_error"][k],
        )


def _strength_figure(summaries: dict[str, Any], tuned: dict[str, Any]) -> Figure:
    """Plot each robust method's AUC against its adversary's strength, with the baselines."""
    figure = Figure(SEVERAL_PANELS, layout="constrained")
    panels = figure.subplots(1, len(STRENGTH_LABELS), sharey=True)
    for axes, (method, x_label) in zip(panels, STRENGTH_LABELS.items(), strict=True):
        summary = summaries[method]
        strengths = list(summary["values"])
        ticks = np.arange(len(strengths))
        _plot_with_errors(axes, method, ticks, summary["mean"], summary["error"])
        for baseline in BASELINES:
            line_style = _line_style(baseline) | {"marker": "", "linestyle": "--"}
            axes.axhline(summaries[baseline]["mean"][0], **line_style)
        chosen = strengths.index(tuned[method]["strength"])
        axes.plot(chosen, summary["mean"][chosen], "kx", markersize=11, zorder=20, label="tuned")
        axes.set_xticks(ticks, map(str, strengths), fontsize=8, rotation=45)
        axes.set(xlabel=x_label, title=method.replace(" (", "\n("))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Test AUC")
    # The last entry is the panel's own method, which its title names already.
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles[:-1], labels[:-1], loc="outside right center", frameon=False)
    return figure


def _paired_figure(summaries: dict[str, Any], x: Any, x_label: str, y_label: str) -> Figure:
    """Plot the means, and beside them the paired differences, which the means would hide."""
    figure = Figure(SEVERAL_PANELS, layout="constrained")
    left, right = figure.subplots(1, 2)
    for method, summary in summaries.items():
        _plot_with_errors(left, method, x, summary["mean"], summary["error"])
        _plot_with_errors(right, method, x, summary["difference"], summary["difference_error"])
    left.set(xlabel=x_label, ylabel=y_label)
    right.set(xlabel=x_label, ylabel="Difference from LogReg")
    for axes in (left, right):
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*left.get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


def _time_figure(time: dict[str, Any]) -> Figure:
    figure, axes = chart("Training messages", "Seconds on one core", ONE_PANEL)
    for method, seconds in time["methods"].items():
        axes.loglog(time["rows"], np.maximum(seconds, MIN_SECONDS), **_line_style(method))
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _plot_with_errors(axes: Axes, method: str, x: Any, y: Any, errors: Any) -> None:
    axes.errorbar(x, y, errors, capsize=2, linewidth=1.2, **_line_style(method))


def _line_style(method: str) -> dict[str, Any]:
    """Return a method's label, colour and marker, which are the same in every figure."""
    return {"label": method, **style(list(METHODS).index(method))}
