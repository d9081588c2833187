"""From the two specifications to the players of one problem, and back to a scorer."""

from dataclasses import dataclass
from typing import Any

import torch

from advgame.evaluation.problem import Problem
from advgame.filter.scorers import Scorer
from advgame.filter.text_scorer import TextScorer
from advgame.learners.linear import LinearSpec
from advgame.learners.spec import LearnerSpec
from advgame.length import LengthFactor
from advgame.players.adversary import Adversary
from advgame.players.budget.adversary import BudgetAdversary
from advgame.players.learner import Learner
from advgame.threats.threat import ThreatModel


@dataclass(frozen=True)
class Players:
    """An untrained learner, its adversary, and the factor that rows get for their lengths."""

    learner: Learner
    adversary: Adversary
    length: LengthFactor | None

    @classmethod
    def of(
        cls,
        learner: LearnerSpec,
        threat: ThreatModel,
        problem: Problem,
        seed: int,
        start: Scorer | None = None,
    ) -> "Players":
        torch.default_generator.manual_seed(seed)  # a network draws its first weights
        adversary = threat.adversary(problem.encoder)
        length = _length_factor(learner, threat, problem)
        if length is not None:
            assert isinstance(adversary, BudgetAdversary)
            adversary.length = length
        return cls(learner.build(problem.encoder, start), adversary, length)

    def inputs(self, x: Any) -> Any:
        """Return rows of features as the learner takes them."""
        return x if self.length is None else self.length.scaled(x)


def saved_form(
    trained: Learner, spec: LearnerSpec, threat: ThreatModel, problem: Problem
) -> Scorer:
    scorer = spec.scorer(trained, problem.encoder)
    length = _length_factor(spec, threat, problem)
    return scorer if length is None else TextScorer.dividing(scorer, length)


def _length_factor(spec: LearnerSpec, threat: ThreatModel, problem: Problem) -> LengthFactor | None:
    """Only a linear score can be divided by length and still be attacked exactly."""
    if not (threat.divides_by_length and isinstance(spec, LinearSpec)):
        return None
    return LengthFactor.for_counts(problem.word_counts)
