"""The pictures of a report. No text of the user's goes into them."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from advgame.pages import chart, style


def attack_chart(report: dict[str, Any], name: str, at: str) -> Figure:
    """Plot recall against an attack's budget, at the "saved" or the "matched" threshold."""
    about = report["attacks"][name]
    label = about["title"].capitalize() + ("" if about["exact"] else " (heuristic)")
    figure, axes = chart(label, "Recall")
    places = range(len(about["budgets"])) if name == "rational" else about["budgets"]
    for k, model in enumerate(report["models"].values()):
        own = model["attacks"][name][at]
        axes.plot(places, own["recall"], label=model["title"], **style(k))
        axes.fill_between(
            places, *own["interval"], color=style(k)["color"], alpha=0.12, linewidth=0
        )
    axes.set(ylim=(-0.02, 1.02))
    axes.set_xticks(places, [f"{budget:g}" for budget in about["budgets"]])
    figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize=8)
    return figure


def roc_chart(report: dict[str, Any]) -> Figure:
    """Plot recall on clean data against the false-positive rate."""
    figure, axes = chart("False-positive rate", "Recall on clean data")
    for k, model in enumerate(report["models"].values()):
        roc, look = model["roc"], style(k)
        look["marker"] = None
        axes.plot(roc["fpr"], roc["recall"], label=model["title"], **look)
    axes.axvline(report["target_fpr"], color="grey", linewidth=0.8)
    axes.set(xscale="log", xlim=(min(1e-3, report["target_fpr"]), 1), ylim=(-0.02, 1.02))
    figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize=8)
    return figure


def time_chart(report: dict[str, Any], key: str, label: str) -> Figure:
    """Plot a figure for each period."""
    figure, axes = chart("Start of the period", label)
    for k, model in enumerate(report["models"].values()):
        values = np.array([period[key] for period in model["over_time"]], float)
        axes.plot(
            [period["from"] for period in model["over_time"]],
            values,
            label=model["title"],
            **style(k),
        )
    axes.tick_params("x", labelrotation=40, labelsize=8)
    figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize=8)
    return figure
