"""A game, an attacker, a learner and a member, each added as docs/architecture.md describes."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pytest
import torch
from samples import HAM, SPAM, mail_folders, message, table, write
from scipy import sparse

import advgame
from advgame import Learner, PerturbationAdversary
from advgame.attacks.features import MoveFeatures
from advgame.attacks.selection import best_entries
from advgame.filter.members import registry as members
from advgame.filter.members.member import Member
from advgame.filter.members.scorer import Scorer
from advgame.game import setup
from advgame.game.kind import GameKind, Gap
from advgame.game.losses import AdversaryLoss
from advgame.methods.learners import registry as learners
from advgame.methods.learners.spec import LearnerSpec, tensors_of
from advgame.methods.threats import registry as threats
from advgame.methods.threats.threat import ThreatModel


@pytest.fixture(autouse=True)
def _rows():
    write("rows.csv", table().to_csv(index=False))


def train(*overrides):
    return advgame.train("data.path=rows.csv", "output_dir=run", *overrides)


class Mirror(GameKind):
    """The adversary pays the learner's own loss, at −y."""

    default_tol = 1e-5

    def adversary_loss(self, learner, adversary):
        return AdversaryLoss(learner.loss, antagonistic=False)

    def gap(self, measurement):
        return Gap(measurement.learner_regret + measurement.adversary_regret)


def test_a_new_game(monkeypatch):
    monkeypatch.setattr(setup, "KINDS", [*setup.KINDS, Mirror("mirror")])
    settings = ("tune=false", "loss@learner.loss=squared_hinge", "adversary.reg=30")
    mirror = train("game=mirror", *settings)
    nash = advgame.train("data.path=rows.csv", "loss@adversary.loss=squared_hinge", *settings)
    assert (mirror.result.status, mirror.result.certificate.tol) == ("converged", 1e-5)
    np.testing.assert_allclose(mirror.model.scorer.slopes, nash.model.scorer.slopes, atol=5e-3)
    assert advgame.evaluate("run", "rows.csv")["attacker"][-1].endswith("in the mirror game")


class LoweringAdversary(PerturbationAdversary):
    def __init__(self, reg, loss, share, step):
        super().__init__(reg, loss, share=share)
        self.step = step

    def limits(self, x):
        return torch.full_like(x.values, -self.step), torch.zeros_like(x.values)


class Lower(MoveFeatures):
    def __init__(self, encoder, step):
        super().__init__(encoder)
        self.step = step

    def best_changes(self, x, slopes, budget):
        return best_entries(sparse.csr_array(np.full(x.shape, -self.step)), slopes, budget)


@dataclass(frozen=True, kw_only=True)
class LoweringThreat(ThreatModel):
    kind = "lowering"
    player = LoweringAdversary

    step: float = 1.0

    def adversary(self, encoder):
        return LoweringAdversary(self.reg, self.new_loss(), self.share, self.step)

    def declared_attack(self, encoder):
        return Lower(encoder, self.step)

    def abilities(self, encoder):
        return [f"may lower each feature by {self.step}"]


def test_a_new_attacker(monkeypatch):
    monkeypatch.setattr(threats, "THREATS", [*threats.THREATS, LoweringThreat])
    target = f"adversary._target_={__name__}.LoweringAdversary"
    assert train(target, "adversary.step=0.25", "tune=false").result.status == "converged"
    model = advgame.load("run")
    change = advgame.attack(model, table(), "columns", 1) - model.features(table())
    np.testing.assert_allclose(change.sum(1), -0.25)
    assert advgame.evaluate("run", "rows.csv")["attacker"][0] == "may lower each feature by 0.25"


class SaturatingLearner(Learner):
    def __init__(self, n_features, reg, gain):
        super().__init__(reg)
        self.weight = torch.nn.Parameter(torch.zeros(n_features))
        self.register_buffer("gain", torch.tensor([gain]))

    def forward(self, x):
        return torch.tanh(self.gain * x) @ self.weight


class SaturatingScorer(Scorer):
    kind = "saturating"

    def __call__(self, x):
        return np.tanh(self.tensors["gain"] * x) @ self.tensors["weight"]


@dataclass(frozen=True, kw_only=True)
class SaturatingSpec(LearnerSpec):
    kind = "saturating"
    player = SaturatingLearner
    tunable: ClassVar = LearnerSpec.tunable | {"gain": (0.5, 1.0)}
    is_tuned_by_default = True

    gain: float = 1.0

    def build(self, encoder, start=None):
        return SaturatingLearner(encoder.n_features, self.reg, self.gain)

    def scorer(self, learner, encoder):
        return SaturatingScorer(encoder, tensors_of(learner))


def test_a_new_learner(monkeypatch, short_tuning):
    monkeypatch.setattr(learners, "LEARNERS", [*learners.LEARNERS, SaturatingSpec])
    monkeypatch.setattr(members, "MEMBERS", [*members.MEMBERS, SaturatingScorer])
    target = f"learner._target_={__name__}.SaturatingLearner"
    fixed = ("learner.reg=3", "adversary=scale", "adversary.reg=100", "game=nash")
    outcome = train(target, "learner.gain=auto", *fixed)
    assert outcome.record["settings"]["gain"] in (0.5, 1.0)
    assert outcome.record["test"]["auc"] > 0.8
    np.testing.assert_array_equal(
        advgame.load("run").decision_function(table()), outcome.model.decision_function(table())
    )
    assert not outcome.record["robustness"]["attacks"]["columns"]["exact"]


class Blocklist(Member):
    """Counts the listed words of a view."""

    kind = "blocklist"

    def view_scores(self, views):
        return views.x @ self.tensors["is_listed"]

    def contributions(self, views):
        highest = views.x[views.highest(self.view_scores(views))]
        return sparse.csr_array(highest * self.tensors["is_listed"])


def test_a_new_member(monkeypatch):
    settings = ("tune=false", "baselines=false", "output_dir=run")
    old = advgame.train(f"data.path={mail_folders(n=120)}", *settings).model
    is_listed = np.array(old.feature_names) == "lunch"
    blocklist = Blocklist(old.encoder, {"is_listed": 1.0 * is_listed}, scale=90.0, offset=-50.0)
    with pytest.raises(advgame.InputError, match="blocklist"):
        advgame.save(replace(old, members=[*old.members, blocklist]), "new.safetensors")

    monkeypatch.setattr(members, "MEMBERS", [*members.MEMBERS, Blocklist])
    advgame.save(replace(old, members=[*old.members, blocklist]), "new.safetensors")
    new = advgame.load("new.safetensors")
    texts = [" ".join(SPAM), " ".join(HAM), "agenda"]
    assert new.predict(texts).tolist() == [True, True, False]
    assert new.explain(texts)[1][0] == ("lunch", 90)
    assert new.safe_edits(texts).tolist() == [old.safe_edits(texts)[0], 0, -1]
    assert new.safe_pasting(texts).tolist() == [True, False, False]
    assert advgame.evaluate("new.safetensors", "mail")["models"]["advgame"]["fpr"] > 0.3

    advgame.save(new, "run/model.safetensors")
    learnt = advgame.learn("run", spam=[write("a.eml", message("agenda word1 word2"))]).model
    assert [member.kind for member in learnt.members] == [member.kind for member in new.members]
