"""What a run says of itself: `result.json`, and its final figures in TensorBoard."""

from dataclasses import asdict, dataclass
from typing import Any

from advgame.filter.model import Filter
from advgame.game.solvers.result import Result
from advgame.run.findings import Findings


@dataclass(frozen=True, kw_only=True)
class RunRecord:
    """A run that fell short has no `model` and no `findings`. `log` has its log's lines."""

    result: Result
    settings: dict[str, Any]
    log: list[str]
    model: Filter | None = None
    findings: Findings | None = None

    def export(self) -> dict[str, Any]:
        """Return the content of `result.json`."""
        content: dict[str, Any] = {
            "status": self.result.status,
            "reason": self.result.reason,
            "steps": self.result.steps,
            "handover": self.result.handover,
            "certificate": asdict(self.result.certificate),
            "settings": self.settings,
            "test": None,
        }
        if self.model is not None:
            content["threshold"] = self.model.threshold
            content["target_fpr"] = self.model.record.target_fpr
        if self.findings is not None:
            plain = self.findings.logistic_regression
            content |= {
                "test": asdict(self.findings.test),
                "tested_threshold": self.findings.tested_threshold,
                "saved_recall": self.findings.saved_recall,
                "logistic_regression": None if plain is None else asdict(plain),
                "alarm": self.findings.alarm,
            }
            if self.findings.report is not None:
                content["robustness"] = self.findings.report.excerpt()
        return content | {"data": self.log}

    def scalars(self) -> dict[str, float]:
        """Return the figures by their tags in TensorBoard."""
        findings = self.findings
        if findings is None:
            return {}
        scalars = {f"test/{name}": value for name, value in asdict(findings.test).items()}
        if findings.validation is not None:
            for name, value in asdict(findings.validation).items():
                scalars[f"folds/{name}"] = value
        if findings.report is not None:
            attack = findings.report.attack
            budgets = findings.report.attacks[attack].budgets
            for name, model in findings.report.models.items():
                recalls = model.attacks[attack].matched.recall
                for budget, recall in zip(budgets, recalls, strict=True):
                    scalars[f"recall_{attack}_{budget}/{name}"] = recall
        return scalars
