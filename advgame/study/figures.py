"""The study's four figures, and its numbers as one table."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from advgame.pages import chart, style
from advgame.study.methods import METHODS

SIZE, WIDE = (6.4, 3.6), (10, 3.6)
COLUMNS = ("experiment", "method", "at", "mean", "error", "difference", "difference_error")


def figures(results: dict[str, Any]) -> dict[str, Figure]:
    """Return the figures by their file names. Error bars are standard errors."""
    future, storage = results["future"], results["storage"]
    found = {
        "strength": _strength(results),
        "future": _paired(
            future["methods"], future["rows"], "Messages since the pool", "AUC in the period"
        ),
        "time": _time(results),
    }
    if storage:
        found["storage"] = _paired(
            storage["methods"], storage["recalls"], "Non-spam recall", "Stored mail, MB"
        )
    return found


def table(results: dict[str, Any]) -> Iterator[tuple]:
    """Yield the rows under `COLUMNS`. A difference is paired, against logistic regression."""
    for name, own in results["auc"].items():
        yield "auc", name, None, *(own[key] for key in COLUMNS[3:])
    storage = results["storage"] or {"methods": {}, "recalls": []}
    for experiment, methods, places in (
        ("strength", results["strength"], None),
        ("future", results["future"]["methods"], results["future"]["rows"]),
        ("storage", storage["methods"], storage["recalls"]),
    ):
        for name, own in methods.items():
            for k, place in enumerate(own["values"] if places is None else places):
                yield experiment, name, place, *(own[key][k] for key in COLUMNS[3:])
    for name, seconds in results["time"]["methods"].items():
        for rows, own in zip(results["time"]["rows"], seconds, strict=True):
            yield "time", name, rows, own, None, None, None


def _look(name: str) -> dict[str, Any]:
    return {"label": name, **style(list(METHODS).index(name))}


def _bars(axes: Axes, name: str, x: Any, y: Any, errors: Any) -> None:
    axes.errorbar(x, y, errors, capsize=2, linewidth=1.2, **_look(name))


def _strength(results: dict[str, Any]) -> Figure:
    figure, methods = Figure(WIDE, layout="constrained"), results["strength"]
    panels = figure.subplots(1, 3, sharey=True)
    for axes, name in zip(panels, ("Invar-SVM", "Minimax", "Nash"), strict=True):
        own, places = methods[name], np.arange(len(methods[name]["values"]))
        _bars(axes, name, places, own["mean"], own["error"])
        for flat in ("LogReg", "SVM"):
            axes.axhline(methods[flat]["mean"][0], linestyle="--", **_look(flat) | {"marker": ""})
        k = list(own["values"]).index(results["tuned"][name]["strength"])
        axes.plot(k, own["mean"][k], "kx", markersize=11, zorder=20, label="tuned")
        axes.set_xticks(places, map(str, own["values"]), fontsize=8)
        axes.set(xlabel="K" if name == "Invar-SVM" else "λ−", title=name)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Test AUC")
    figure.legend(
        *(part[:3] for part in panels[0].get_legend_handles_labels()),
        loc="outside right center",
        frameon=False,
    )
    return figure


def _paired(methods: dict[str, Any], x: Any, x_label: str, y_label: str) -> Figure:
    """Plot the means, and beside them the paired differences, which the means would hide."""
    figure = Figure(WIDE, layout="constrained")
    means, differences = figure.subplots(1, 2)
    for name, own in methods.items():
        _bars(means, name, x, own["mean"], own["error"])
        _bars(differences, name, x, own["difference"], own["difference_error"])
    for axes, label in ((means, y_label), (differences, "Difference from LogReg")):
        axes.set(xlabel=x_label, ylabel=label)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*means.get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


def _time(results: dict[str, Any]) -> Figure:
    figure, axes = chart("Training messages", "Seconds on one core", SIZE)
    for name, seconds in results["time"]["methods"].items():
        axes.loglog(results["time"]["rows"], np.maximum(seconds, 1e-4), **_look(name))
    figure.legend(loc="outside right center", frameon=False)
    return figure
