"""The pictures of a report. No text of the user's goes into them."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from advgame.attacks.attack import ALL
from advgame.report.pages import chart, style
from advgame.report.report import Report
from advgame.report.sweep import PASTE, RATIONAL
from advgame.report.trade_off import TradeOff

RECALL_RANGE = (-0.02, 1.02)  # a little wider than 0 to 1, so that markers are not cut off
LOWEST_FPR = 1e-3
BAND_OPACITY = 0.12
LABEL_WIDTH = 50


def attack_chart(report: Report, name: str, threshold: str) -> Figure:
    """Plot recall against an attack's budget, at the "saved" or the "matched" threshold."""
    tested = report.attacks[name]
    label = textwrap.fill(f"{tested.title.capitalize()} ({tested.bound_kind})", LABEL_WIDTH)
    figure, axes = chart(label, "Recall")
    # These sizes rise manyfold from one to the next, so they are spaced evenly.
    is_even = name in (RATIONAL, PASTE) or ALL in tested.budgets
    positions = range(len(tested.budgets)) if is_even else tested.budgets
    for k, model in enumerate(report.models.values()):
        if name not in model.attacks:
            continue
        recalls = getattr(model.attacks[name], threshold)
        look = style(k)
        axes.plot(positions, recalls.recall, label=model.title, **look)
        lower, upper = recalls.interval
        axes.fill_between(
            positions, lower, upper, color=look["color"], alpha=BAND_OPACITY, linewidth=0
        )
    axes.set(ylim=RECALL_RANGE)
    axes.set_xticks(positions, list(map(str, tested.budgets)))
    return _with_legend(figure)


def trade_off_chart(figures: TradeOff) -> Figure:
    """Plot recall on clean data against proven recall, with a point for each share."""
    figure, axes = chart("Recall under attack (a proven bound)", "Recall on clean data")
    for k, (title, proven) in enumerate(figures.proven.items()):
        axes.plot(proven, figures.clean, label=title, **style(k))
    # More labels would overlap. The table beside the chart has every share.
    rightmost = np.max(list(figures.proven.values()), axis=0)
    for share, x, y in zip(figures.shares, rightmost, figures.clean, strict=True):
        if share in (0, figures.own_share, 1):
            look: dict[str, Any] = {"textcoords": "offset points", "fontsize": 8, "va": "center"}
            axes.annotate(f"share {share:g}", (x, y), (7, 0), **look)
    axes.set(xlim=RECALL_RANGE)
    axes.margins(y=0.15)
    return _with_legend(figure)


def roc_chart(report: Report) -> Figure:
    """Plot recall on clean data against the false-positive rate."""
    figure, axes = chart("False-positive rate", "Recall on clean data")
    for k, model in enumerate(report.models.values()):
        look = style(k)
        look["marker"] = None
        axes.plot(model.roc.fpr, model.roc.recall, label=model.title, **look)
    axes.axvline(report.target_fpr, color="grey", linewidth=0.8)
    axes.set(xscale="log", xlim=(min(LOWEST_FPR, report.target_fpr), 1), ylim=RECALL_RANGE)
    return _with_legend(figure)


def time_chart(report: Report, figure_name: str, label: str) -> Figure:
    """Plot one field of `Period` for each period."""
    figure, axes = chart("Start of the period", label)
    for k, model in enumerate(report.models.values()):
        days = [period.first_day for period in model.over_time]
        values = np.array([getattr(period, figure_name) for period in model.over_time], float)
        axes.plot(days, values, label=model.title, **style(k))
    axes.tick_params("x", labelrotation=40, labelsize=8)
    return _with_legend(figure)


def _with_legend(figure: Figure) -> Figure:
    figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize=8)
    return figure
