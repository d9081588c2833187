"""What a command prints at its end."""

import textwrap
from pathlib import Path
from typing import Any


def summarise(record: dict[str, Any], folder: Path) -> str:
    """Return the gist of a run's `result.json`."""
    steps = ", ".join(f"{count} of {solver}" for solver, count in record["steps"].items())
    settings = (f"{key} {value}" for key, value in record["settings"].items() if value is not None)
    lines = [
        ("Status", f"{record['status']}: {record['reason']}"),
        ("Settings", ", ".join(settings)),
        ("Steps", steps),
        *_certificate(record["certificate"]),
    ]
    if test := record["test"]:
        plain = record["logistic_regression"]["auc"]
        rates = f"{test['fpr']:.2%} false positives (target {record['target_fpr']:.2%})"
        lines += [
            ("Test AUC", f"{test['auc']:.4f} (logistic regression {plain:.4f})"),
            (
                "Threshold",
                f"{record['threshold']:.4g}, with {rates} and {test['recall']:.1%} recall",
            ),
            ("Model", str(folder / "model.safetensors")),
        ]
    if "robustness" in record:
        lines.append(("Report", str(folder / "report.html")))
    text = "\n".join(f"{name:<13}{text}" for name, text in [*lines, ("Files", str(folder))])
    return f"{summarise_report(record['robustness'])}\n\n{text}" if "robustness" in record else text


def summarise_report(report: dict[str, Any]) -> str:
    """Return a report's main comparison, and its verdict."""
    main, about = report["attack"], report["attacks"][report["attack"]]
    lines = [
        f"Recall at {report['target_fpr']:.1%} false positives, by {about['title']}",
        " " * 32 + "".join(f"{k:>7}" for k in about["budgets"]),
    ]
    for model in report["models"].values():
        recalls = model["attacks"][main]["matched"]["recall"]
        lines.append(f"  {model['title']:<30}" + "".join(f"{recall:7.2f}" for recall in recalls))
    return "\n".join([*lines, "", *(textwrap.fill(line, 100) for line in report["verdict"])])


def _certificate(certificate: dict[str, Any]) -> list[tuple[str, str]]:
    gap = f"gap {certificate['gap']:.1e}, tolerance {certificate['tol']:g}"
    regrets = (
        f"learner {certificate['learner_regret']:.1e}, "
        f"adversary {certificate['adversary_regret']:.1e}"
    )
    if certificate["local"]:
        return [("Estimates", f"{gap}; local, and no certificate"), ("Regrets", regrets)]
    unique = "proven unique" if certificate["unique"] else "uniqueness not proven"
    if certificate["lower"] is None:
        return [("Certificate", f"{gap}; {unique}"), ("Regrets", f"at most: {regrets}")]
    value = f"between {certificate['lower']:.7g} and {certificate['upper']:.7g}"
    strategy = "pure" if certificate["pure"] else "the adversary mixes"
    return [("Certificate", f"{gap}; weights {unique}"), ("Value", f"{value}; {strategy}")]
