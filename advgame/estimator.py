"""The scikit-learn estimator."""

import warnings
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import validate_data

from advgame.classifier import LinearClassifier, two_classes
from advgame.errors import InputError, choose
from advgame.game.game import Game
from advgame.linalg.convert import as_matrix, as_tensor
from advgame.losses import Logistic, Loss, SmoothHinge, SquaredHinge
from advgame.players.adversary import Adversary
from advgame.players.linear import LinearLearner
from advgame.players.perturbation import BoxAdversary, ScaleAdversary
from advgame.players.rules import EditAdversary, InsertAdversary
from advgame.solvers.run import solve

LOSSES = {"logistic": Logistic, "squared_hinge": SquaredHinge, "smooth_hinge": SmoothHinge}
ADVERSARIES: dict[str, tuple[type[Adversary], tuple[str, ...]]] = {
    "scale": (ScaleAdversary, ("radius",)),
    "insert": (InsertAdversary, ("price",)),
    "edit": (EditAdversary, ("price",)),
    "box": (BoxAdversary, ("lower", "upper")),
}

Fitted = tuple[float, float, np.ndarray]  # λ+, λ− and the weights


class GameClassifier(LinearClassifier):
    """A linear classifier at the certified equilibrium of its game against an adversary.

    Args:
        game: "nash" or "minimax".
        adversary: The change a that a row x of the class `pos_label` may undergo.
            "scale": |a| ≤ `radius` × |x|. "insert": 0 ≤ a ≤ 1 − x. "edit": −x ≤ a ≤ 1 − x.
            "box": `lower` ≤ a ≤ `upper`, each a number or one per feature.
        learner_reg: λ+, which is 1/C of `LogisticRegression`.
        adversary_reg: λ−, the price of a change. A smaller value gives a stronger adversary.
        learner_lower, learner_upper: Bounds on the weights that point to `pos_label`. Those are
            `coef_`, or its negative if `pos_label` is `classes_[0]`.
        pos_label: The class that adapts. For numbers and booleans the default is the larger one.
        fit_intercept: Add an intercept, which is regularised as in liblinear.
        solver, tol, max_iter: As `solver`, `tol` and `max_steps` of `advgame.solve`.
        loss, adversary_loss: "logistic", "squared_hinge", "smooth_hinge" or a `Loss`. The
            adversary's is logistic by default, and the minimax game derives it.
        share: The part of the class `pos_label` that adapts.
        price: For "insert" and "edit", a factor on the cost of changing each feature. An
            infinite one protects the feature.
        warm_start: Start from the weights of the last fit. Along a path of `adversary_reg`, start
            from the line through the last two fits.
        device: The torch device to solve on.

    Attributes:
        coef_, intercept_: The weights, of shapes (1, m) and (1,). They point to `classes_[1]`.
        n_iter_: The number of steps.
        certificate_: The `Certificate` of the fit.
        strategy_: The adversary's moves, with their probabilities.
    """

    def __init__(
        self,
        game: str = "nash",
        adversary: str = "scale",
        learner_reg: float = 1.0,
        adversary_reg: float = 1.0,
        radius: float = 0.5,
        lower: Any = None,
        upper: Any = None,
        learner_lower: Any = None,
        learner_upper: Any = None,
        pos_label: Any = None,
        fit_intercept: bool = True,
        solver: str = "auto",
        tol: float | None = None,
        max_iter: int | None = None,
        loss: str | Loss = "logistic",
        adversary_loss: str | Loss | None = None,
        share: float = 1.0,
        price: Any = None,
        warm_start: bool = False,
        device: str = "cpu",
    ) -> None:
        self.game = game
        self.adversary = adversary
        self.learner_reg = learner_reg
        self.adversary_reg = adversary_reg
        self.radius = radius
        self.lower = lower
        self.upper = upper
        self.learner_lower = learner_lower
        self.learner_upper = learner_upper
        self.pos_label = pos_label
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.loss = loss
        self.adversary_loss = adversary_loss
        self.share = share
        self.price = price
        self.warm_start = warm_start
        self.device = device

    def fit(self, X: Any, y: Any, sample_weight: Any = None, adversary_weight: Any = None) -> Self:
        """Solve the game. The two weights are the rows' cost factors c+ and c−."""
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        classes = two_classes(y)
        sign = self._sign(classes)
        learner = self._learner(X.shape[1], sign)
        game = Game(
            learner,
            self._adversary(),
            as_matrix(X).to(self.device),
            y == classes[int(sign > 0)],
            kind=self.game,
            learner_costs=sample_weight,
            adversary_costs=adversary_weight,
        )
        result = solve(game, self.solver, self.tol, self.max_iter)
        if not result.succeeded:
            warnings.warn(f"not certified: {result.reason}", ConvergenceWarning, stacklevel=2)
        action = sign * learner.action().numpy(force=True)
        self.classes_, self.coef_, self.intercept_ = classes, action[None, :-1], action[-1:]
        self._trail = [*self._usable_trail()[-1:], (self.learner_reg, self.adversary_reg, action)]
        self.n_iter_, self.certificate_ = sum(result.steps.values()), result.certificate
        self.strategy_ = result.strategy.to("cpu")
        return self

    @available_if(lambda self: self.loss == "logistic" or isinstance(self.loss, Logistic))
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probabilities of both classes, under the logistic loss."""
        return expit(np.outer(self.decision_function(X), [-1, 1]))

    def __getstate__(self) -> dict[str, Any]:
        # The strategy holds training rows, which must not travel with a deployed model.
        return {key: value for key, value in super().__getstate__().items() if key != "strategy_"}

    def _sign(self, classes: np.ndarray) -> int:
        """Return 1 if `classes[1]` adapts, and −1 if `classes[0]` does."""
        names = classes.tolist()
        if self.pos_label is None and isinstance(names[0], str | bytes):
            raise InputError(f"say which of the classes {names} adapts, with pos_label")
        if self.pos_label is not None and self.pos_label not in names:
            raise InputError(f"pos_label={self.pos_label!r} is not among the classes {names}")
        return -1 if self.pos_label == names[0] else 1

    def _learner(self, n_features: int, sign: int) -> LinearLearner:
        box = (self.learner_lower, self.learner_upper)
        loss = _loss(self.loss, "loss")
        learner = LinearLearner(n_features, self.learner_reg, loss, *box, self.fit_intercept)
        if trail := self._usable_trail():
            start = _extrapolate(trail, self.learner_reg, self.adversary_reg)
            learner.play_(sign * as_tensor(start, "coef_").nan_to_num())
        return learner

    def _usable_trail(self) -> list[Fitted]:
        trail = getattr(self, "_trail", []) if self.warm_start else []
        return [fit for fit in trail if len(fit[2]) == self.n_features_in_ + 1]

    def _adversary(self) -> Adversary:
        kind, keys = choose(ADVERSARIES, self.adversary, "adversary")
        given = {
            key: value
            for key in ("lower", "upper", "price", *keys)
            if (value := getattr(self, key)) is not None
        }
        for key in given:
            if key not in keys:
                raise InputError(f"the {self.adversary} adversary takes no {key}")
        loss = _loss(self.adversary_loss, "adversary_loss")
        return kind(self.adversary_reg, loss, share=self.share, **given)


def _extrapolate(trail: list[Fitted], learner_reg: float, adversary_reg: float) -> np.ndarray:
    """Guess the next weights. Against a cheap adversary they are nearly linear in λ−."""
    (plus, before, old), (last_plus, last, weights) = trail[0], trail[-1]
    if not plus == last_plus == learner_reg or before == last:
        return weights
    return weights + np.clip((adversary_reg - last) / (last - before), -1, 1) * (weights - old)


def _loss(loss: str | Loss | None, name: str) -> Loss | None:
    return loss if isinstance(loss, Loss | None) else choose(LOSSES, loss, name)()
