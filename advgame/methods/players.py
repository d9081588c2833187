"""From the two specifications to the players of one problem, and back to members."""

from dataclasses import asdict, dataclass
from typing import Any

import torch

from advgame.data.length import FewWordsDiscount, LengthFactor
from advgame.filter.members.member import Member
from advgame.filter.members.passage import BestPassage
from advgame.filter.members.scorer import Scorer
from advgame.filter.members.text import TextScorer
from advgame.game.players.adversary import Adversary
from advgame.game.players.learner import Learner
from advgame.methods.learners.spec import LearnerSpec
from advgame.methods.problem import Problem
from advgame.methods.threats.budget import BudgetThreat
from advgame.methods.threats.threat import ThreatModel

ENOUGH_WORDS = 20  # known ones, with the headers' features. A signature has half as many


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
            adversary.length = length  # type: ignore[assignment]
        return cls(learner.build(problem.encoder, start), adversary, length)

    def inputs(self, x: Any) -> Any:
        """Return rows of features as the learner takes them."""
        return x if self.length is None else self.length.scaled(x)


def members_of(
    trained: Learner, spec: LearnerSpec, threat: ThreatModel, problem: Problem
) -> list[Member]:
    """Return a trained learner in the form in which it is saved."""
    scorer = spec.scorer(trained, problem.encoder)
    length = _length_factor(spec, threat, problem)
    if length is None:
        return [scorer]
    details = {"length": asdict(length)}
    passages = [BestPassage(problem.encoder, scorer.tensors, details)]
    if problem.preprocessing.discounts_few_words:
        margins = length.scaled(problem.x) @ scorer.slopes
        discount = FewWordsDiscount.fit(
            ENOUGH_WORDS, margins, problem.x.sum(axis=1), problem.y, problem.shard.ranks
        )
        details = details | {"discount": asdict(discount)}
    text = TextScorer(problem.encoder, scorer.tensors, details)
    return [text, *passages] if problem.has_word_order else [text]


def _length_factor(spec: LearnerSpec, threat: ThreatModel, problem: Problem) -> LengthFactor | None:
    """Only a linear score can be divided by length and still be attacked exactly."""
    if not (isinstance(threat, BudgetThreat) and spec.is_linear):
        return None
    return LengthFactor.for_counts(problem.word_counts, threat.length_power)
