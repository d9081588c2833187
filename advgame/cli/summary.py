"""What a run prints at its end."""

from pathlib import Path
from typing import Any


def summarise(record: dict[str, Any], folder: Path) -> str:
    """Return the gist of a run's `result.json`."""
    steps = ", ".join(f"{count} of {solver}" for solver, count in record["steps"].items())
    lines = [
        ("Status", f"{record['status']}: {record['reason']}"),
        ("Steps", steps),
        *_certificate(record["certificate"]),
        (
            "Test AUC",
            f"{record['test']['auc']:.4f} "
            f"(logistic regression {record['logistic_regression']['auc']:.4f})",
        ),
        ("Files", str(folder)),
    ]
    return "\n".join(f"{name:<13}{text}" for name, text in lines)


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
