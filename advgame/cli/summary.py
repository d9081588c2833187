"""What a command prints at its end."""

import textwrap
from pathlib import Path
from typing import Any

from advgame.attacks.bound_kind import BOUND, EXACT, HEURISTIC
from advgame.game.solvers.result import BOOSTING, MINIBATCHES

LINE_WIDTH = 100
LABEL_WIDTH = 13
TITLE_WIDTH = 32
FIGURE_WIDTH = 7
DISGUISE_WIDTH = 36
CONTEST_WIDTH = 42
MARKS = {EXACT: " ", BOUND: "≥", HEURISTIC: "~"}


def summarise(record: dict[str, Any], folder: Path, sweep_table: Path | None = None) -> str:
    """Return the gist of a run's `result.json`."""
    settings = [f"{key} {value}" for key, value in record["settings"].items() if value is not None]
    steps = [f"{count} of {solver}" for solver, count in record["steps"].items()]
    facts = {
        "Status": f"{record['status']}: {record['reason']}",
        "Settings": ", ".join(settings),
        "Steps": ", ".join(steps),
    }
    if MINIBATCHES in record["steps"]:
        facts["Proven"] = "nothing: the adversary's moves come from a local search"
    elif BOOSTING not in record["steps"]:
        facts |= _certificate_facts(record["certificate"])
    elif record["status"] == "finished":
        facts["Proven"] = "each row's worst case under the attacker, and no equilibrium"
    if "certificate" not in record:
        facts |= _accuracy_facts(record, folder)
    elif record["test"] is not None:
        facts |= _test_facts(record)
        facts["Model"] = str(folder / "model.safetensors")
    if "robustness" in record:
        facts["Report"] = str(folder / "report.html")
    elif "Model" in facts:
        facts["Report"] = "none without tuning. advgame evaluate attacks the model"
    facts["Files"] = str(folder)
    if sweep_table is not None:
        facts["Sweep"] = str(sweep_table)

    paragraphs = []
    if record.get("alarm"):
        paragraphs.append(record["alarm"])
    if "robustness" in record:
        paragraphs.append(summarise_report(record["robustness"]))
    paragraphs.append("\n".join(f"{label:<{LABEL_WIDTH}}{fact}" for label, fact in facts.items()))
    return "\n\n".join(paragraphs)


def summarise_report(report: dict[str, Any]) -> str:
    """Return a report's comparison under the assumed attack, and its verdict."""
    name = report["attack"]
    attack = report["attacks"][name]
    lines = [
        f"Recall at {report['target_fpr']:.1%} false positives, by {attack['title']}",
        _table_line("", map(str, attack["budgets"])),
    ]
    for model in report["models"].values():
        recalls = model["attacks"][name]["matched"]["recall"]
        line = _table_line(f"  {model['title']}", (f"{recall:.2f}" for recall in recalls))
        bound_kinds = dict.fromkeys(model["attacks"][name]["rigours"][1:])
        lines.append(f"{line}  {', then '.join(bound_kinds)}")
    lines += ["", *_contest_lines(report["contests"])]
    verdict = [textwrap.fill(paragraph, LINE_WIDTH) for paragraph in report["verdict"]]
    if report.get("disguises"):
        lines += ["", *_disguise_lines(report["disguises"])]
    return "\n".join([*lines, "", *verdict])


def _contest_lines(contests: list[dict[str, Any]]) -> list[str]:
    width = max(CONTEST_WIDTH, *(len(contest["attack"]) for contest in contests))
    lines = [f"{'Who wins (≥ a proven bound, ~ a heuristic)':<{width + 2}} advgame  best baseline"]
    for contest in contests:
        line = f"  {contest['attack']:<{width}} {MARKS[contest['rigour']]}{contest['recall']:.2f}"
        if contest["rival"] is not None:
            rival_mark = MARKS[contest["rival_rigour"]]
            line += f"    {rival_mark}{contest['rival_recall']:.2f} {contest['rival']}"
        lines.append(f"{line}, which wins" if contest["rival_wins"] else line)
    return lines


def _disguise_lines(disguises: dict[str, Any]) -> list[str]:
    lines = [f"Recall at its own threshold, on {disguises['rows']} rows in disguise (a heuristic)"]
    for name, result in disguises["results"].items():
        outcome = "undone" if result["undone"] else f"lowers {result['lowered']:.0%} of the scores"
        line = f"  {result['title']:<{DISGUISE_WIDTH}}{result['recall']:.2f}"
        lines.append(line if name == "none" else f"{line}  {outcome}")
    return lines


def _table_line(title: str, figures: Any) -> str:
    return title.ljust(TITLE_WIDTH) + "".join(figure.rjust(FIGURE_WIDTH) for figure in figures)


def _accuracy_facts(record: dict[str, Any], folder: Path) -> dict[str, str]:
    """Describe a run on a datamodule."""
    facts = {
        stage.title(): f"accuracy {figures['accuracy']:.1%} clean, "
        f"{figures['robust_accuracy']:.1%} under attack ({HEURISTIC}), and "
        f"{figures['reply_accuracy']:.1%} under the training adversary's reply"
        for stage in ("validation", "test")
        if (figures := record[stage]) is not None
    }
    if record["status"] == "finished":
        facts["Weights"] = str(folder / "learner.safetensors")
    return facts


def _test_facts(record: dict[str, Any]) -> dict[str, str]:
    test = record["test"]
    plain = record["logistic_regression"]
    beside = "" if plain is None else f" (logistic regression {plain['auc']:.4f})"
    rates = (
        f"{test['fpr']:.2%} false positives (target {record['target_fpr']:.2%}) "
        f"and {test['recall']:.1%} recall"
    )
    facts = {"Test AUC": f"{test['auc']:.4f}{beside}", "Test rates": rates}
    if record["saved_recall"] is None:
        return facts | {"Threshold": f"{record['threshold']:.4g}"}
    return {
        "Tested model": f"fitted without the test rows; threshold {record['tested_threshold']:.4g}",
        **facts,
        "Saved model": f"fitted to all rows; threshold {record['threshold']:.4g}. It flags "
        f"{record['saved_recall']:.1%} of the positive test rows, which it has seen",
    }


def _certificate_facts(certificate: dict[str, Any]) -> dict[str, str]:
    gap = f"gap {certificate['gap']:.1e}, tolerance {certificate['tol']:g}"
    regrets = (
        f"learner {certificate['learner_regret']:.1e}, "
        f"adversary {certificate['adversary_regret']:.1e}"
    )
    if certificate["local"] and certificate["reply_certified"]:
        article = "a" if certificate["gap"] <= certificate["tol"] else "short of a"
        return {
            "Leader": f"{article} local optimum, with an estimated {gap}",
            "Follower": f"certified to regret at most {certificate['adversary_regret']:.1e}",
        }
    if certificate["local"]:
        return {"Estimates": f"{gap}; local, and no certificate", "Regrets": regrets}
    unique = "proven unique" if certificate["unique"] else "uniqueness not proven"
    if certificate["lower"] is None:
        return {"Certificate": f"{gap}; {unique}", "Regrets": f"at most: {regrets}"}
    value = f"between {certificate['lower']:.7g} and {certificate['upper']:.7g}"
    strategy = "pure" if certificate["pure"] else "the adversary mixes"
    return {"Certificate": f"{gap}; weights {unique}", "Value": f"{value}; {strategy}"}
