"""Default runs on text: recall at 1% false positives, beside the baselines."""

import json
import tempfile
from argparse import Namespace
from pathlib import Path
from typing import Any

import advgame
from advgame.data.sample import SPLIT_DATE
from advgame.report.pages import chart, picture, style

HEADER = "0/0, 10/2, 20/5, 50/10 and 0/10 words added/removed; any amount pasted"
PLOTTED = {
    "advgame": "advgame",
    "bounded": "logistic regression, tuned bounds",
    "tfidf": "TF-IDF with a linear SVM",
    "clean": "logistic regression",
}
TICKS = (
    "none",
    "10 added,\n2 removed",
    "20 added,\n5 removed",
    "50 added,\n10 removed",
    "any amount\npasted",
)


def run(options: Namespace) -> None:
    if options.quick:
        print("skipped: it takes long")
        return
    print(HEADER)
    if options.mail is not None:
        models = _measure("raw mail", f"data.path={options.mail}", f"data.split_date={SPLIT_DATE}")
        if options.recall_plot is not None:
            _plot(models, options.recall_plot)
    _measure("the sample", "+experiment=robust")
    for path in [*options.files[:1], *options.texts]:
        _measure(path.name, f"data.path={path}")


def _measure(title: str, *settings: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        advgame.train(*settings, "baselines=all", f"output_dir={folder}")
        models = json.loads(Path(folder, "report.json").read_text())["models"]
    print(title)
    for model in models.values():
        _print_row(model["title"], model, "matched")
    ours = models["advgame"]
    _print_row(f"advgame saved, at {ours['fpr']:.2%}", ours, "saved")
    return models


def _recalls(model: dict[str, Any], threshold: str) -> tuple[list[float], float, float]:
    """Return the recalls at each budget, with 10 words removed, and under any pasting."""
    edited, removed, pasted = (
        model["attacks"][name][threshold]["recall"] for name in ("edits", "remove", "paste")
    )
    return edited, removed[1], pasted[-1]


def _print_row(title: str, model: dict[str, Any], threshold: str) -> None:
    edited, removed, pasted = _recalls(model, threshold)
    figures = " ".join(f"{recall:.2f}" for recall in [*edited, removed, pasted])
    mean = sum(edited) / len(edited)
    bound_kind = model["attacks"]["edits"]["rigour"]
    print(f"  {title:<32}{figures}  the budgets' mean {mean:.3f}, {bound_kind}", flush=True)


def _plot(models: dict[str, Any], path: Path) -> None:
    figure, axes = chart("The attack, on raw SpamAssassin mail", "Recall at 1% false positives")
    for k, (name, label) in enumerate(PLOTTED.items()):
        edited, _, pasted = _recalls(models[name], "matched")
        axes.plot(edited, label=label, **style(k))
        axes.plot(len(edited), pasted, **style(k))
    axes.set(ylim=(-0.02, 1.02))
    axes.set_xticks(range(len(TICKS)), TICKS, fontsize=9)
    figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize=8)
    path.write_bytes(picture(figure, "png"))
