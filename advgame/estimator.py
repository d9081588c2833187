"""The scikit-learn estimator."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import validate_data

from advgame.classifier import LinearClassifier, two_classes
from advgame.errors import InputError, choose
from advgame.game.game import Game
from advgame.game.linalg.convert import as_matrix, as_tensor
from advgame.game.losses import NAMED_LOSSES, Logistic, Loss
from advgame.game.players.adversary import Adversary
from advgame.game.players.box import BoxAdversary
from advgame.game.players.budget.adversary import BudgetAdversary
from advgame.game.players.linear import LinearLearner
from advgame.game.players.rules import EditAdversary, InsertAdversary
from advgame.game.players.scale import ScaleAdversary
from advgame.game.solvers.run import solve


@dataclass(frozen=True)
class _AdversaryChoice:
    """An adversary's class, and the estimator's arguments that only it takes."""

    player: type[Adversary]
    arguments: tuple[str, ...]
    is_priced: bool = True


ADVERSARIES = {
    "scale": _AdversaryChoice(ScaleAdversary, ("radius",)),
    "insert": _AdversaryChoice(InsertAdversary, ("price",)),
    "edit": _AdversaryChoice(EditAdversary, ("price",)),
    "budget": _AdversaryChoice(BudgetAdversary, ("add", "remove", "price"), is_priced=False),
    "box": _AdversaryChoice(BoxAdversary, ("lower", "upper")),
}
# The arguments that are None unless a user gives them, and so must suit the adversary.
OPTIONAL_ARGUMENTS = ("lower", "upper", "price", "add", "remove")


@dataclass(frozen=True)
class _PastFit:
    """What a warm start needs of an earlier fit. `weights` end with the intercept."""

    learner_reg: float
    adversary_reg: float
    weights: np.ndarray


class GameClassifier(LinearClassifier):
    """A linear classifier at the certified equilibrium of its game against an adversary.

    Args:
        game: "nash", "minimax" or "stackelberg". In the last, the optimum is a local one.
        adversary: The change a that a row x of the class that adapts may undergo.
            "scale": |a| ≤ `radius` × |x|. "insert": 0 ≤ a ≤ 1 − x. "edit": −x ≤ a ≤ 1 − x.
            "box": `lower` ≤ a ≤ `upper`, each a number or one per feature.
            "budget": whole edits of word presence, at no cost. That game is zero-sum, so its Nash
            equilibrium is the minimax one, and `game` and `adversary_reg` have no effect.
        add, remove: For "budget", the words added and removed at each size of attack.
        learner_reg: λ+, which is 1/C of `LogisticRegression`.
        adversary_reg: λ−, the price of a change. A smaller value gives a stronger adversary.
        learner_lower, learner_upper: Bounds on the weights that point to the class that adapts.
            Those are `coef_`, or its negative if that class is `classes_[0]`.
        pos_index: The class that adapts, by its place in the sorted `classes_`: 0 or 1. For
            numbers and booleans the default is 1, the larger.
        pos_label: The same by its label. `cross_val_predict` recodes the labels as 0 and 1 before
            it asks for scores or probabilities, so there only `pos_index` keeps its meaning.
        fit_intercept: Add an intercept, which is regularised as in liblinear.
        solver, tol, max_iter: As `solver`, `tol` and `max_steps` of `advgame.solve`.
        loss, adversary_loss: "logistic", "squared_hinge", "smooth_hinge" or a `Loss`. The
            adversary's is logistic by default, and the minimax game derives it.
        share: The part of that class that adapts.
        price: For "insert", "edit" and "budget", a factor on the cost of changing each feature.
            An infinite one protects the feature.
        warm_start: Start from the weights of the last fit. Along a path of `adversary_reg`, start
            from the line through the last two fits.
        device: The torch device to solve on.

    Attributes:
        coef_, intercept_: The weights, of shapes (1, m) and (1,). They point to `classes_[1]`.
        n_iter_: The number of steps.
        certificate_: The `Certificate` of the fit.
        strategy_: The adversary's moves, with their probabilities.
    """

    # For estimators that were pickled without them.
    pos_index: int | None = None
    add: Any = None
    remove: Any = None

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
        pos_index: int | None = None,
        add: Any = None,
        remove: Any = None,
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
        self.pos_index = pos_index
        self.add = add
        self.remove = remove

    def fit(self, X: Any, y: Any, sample_weight: Any = None, adversary_weight: Any = None) -> Self:
        """Solve the game. The two weights are the rows' cost factors c+ and c−."""
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        classes = two_classes(y)
        adapting = self._adapting_index(classes.tolist())
        # The game's weights point to the class that adapts, and `coef_` to `classes_[1]`.
        sign = 1 if adapting == 1 else -1
        learner = self._learner(X.shape[1], sign)
        adversary = self._adversary()
        game = Game(
            learner,
            adversary,
            as_matrix(X).to(self.device),
            y == classes[adapting],
            kind=self.game if ADVERSARIES[self.adversary].is_priced else "minimax",
            learner_costs=sample_weight,
            adversary_costs=adversary_weight,
        )
        result = solve(game, self.solver, self.tol, self.max_iter)
        if result.reached_limit or not result.succeeded:
            warnings.warn(f"not certified: {result.reason}", ConvergenceWarning, stacklevel=2)
        weights = sign * learner.action().numpy(force=True)
        self.classes_ = classes
        self.coef_ = weights[None, :-1]
        self.intercept_ = weights[-1:]
        self.n_iter_ = sum(result.steps.values())
        self.certificate_ = result.certificate
        assert result.strategy is not None
        self.strategy_ = result.strategy.to("cpu")
        this_fit = _PastFit(self.learner_reg, self.adversary_reg, weights)
        self._past_fits = [*self._usable_past_fits()[-1:], this_fit]
        return self

    @available_if(lambda self: self.loss == "logistic" or isinstance(self.loss, Logistic))
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probabilities of both classes, under the logistic loss."""
        return expit(np.outer(self.decision_function(X), [-1, 1]))

    def __getstate__(self) -> dict[str, Any]:
        # The strategy holds training rows, which must not travel with a deployed model.
        return {key: value for key, value in super().__getstate__().items() if key != "strategy_"}

    def _adapting_index(self, classes: list[Any]) -> int:
        """Return the place among `classes` of the one that adapts."""
        if self.pos_index is not None:
            if self.pos_label is not None:
                raise InputError("give pos_index or pos_label, not both")
            if self.pos_index not in (0, 1):
                raise InputError(f"pos_index must be 0 or 1, not {self.pos_index!r}")
            return int(self.pos_index)
        if self.pos_label is None:
            if isinstance(classes[0], str | bytes):
                raise InputError(
                    f"say which of the classes {classes} adapts, with pos_index or pos_label"
                )
            return 1
        if self.pos_label not in classes:
            raise InputError(
                f"pos_label={self.pos_label!r} is not among the classes {classes}. Where labels "
                "are recoded, as in cross_val_predict, give pos_index instead"
            )
        return classes.index(self.pos_label)

    def _learner(self, n_features: int, sign: int) -> LinearLearner:
        learner = LinearLearner(
            n_features,
            reg=self.learner_reg,
            loss=_loss(self.loss, "loss"),
            lower=self.learner_lower,
            upper=self.learner_upper,
            intercept=self.fit_intercept,
        )
        past_fits = self._usable_past_fits()
        if past_fits:
            start = _extrapolate(past_fits, self.learner_reg, self.adversary_reg)
            learner.play_(sign * as_tensor(start, "coef_").nan_to_num())
        return learner

    def _usable_past_fits(self) -> list[_PastFit]:
        if not self.warm_start:
            return []
        past_fits = getattr(self, "_past_fits", [])
        return [fit for fit in past_fits if len(fit.weights) == self.n_features_in_ + 1]

    def _adversary(self) -> Adversary:
        choice = choose(ADVERSARIES, self.adversary, "adversary")
        for name in OPTIONAL_ARGUMENTS:
            if getattr(self, name) is not None and name not in choice.arguments:
                raise InputError(f"the {self.adversary} adversary takes no {name}")
        given = {name: getattr(self, name) for name in choice.arguments}
        arguments = {name: value for name, value in given.items() if value is not None}
        if choice.is_priced:
            arguments["reg"] = self.adversary_reg
            arguments["loss"] = _loss(self.adversary_loss, "adversary_loss")
        return choice.player(share=self.share, **arguments)


def _extrapolate(past_fits: list[_PastFit], learner_reg: float, adversary_reg: float) -> np.ndarray:
    """Guess the next weights. Against a cheap adversary they are nearly linear in λ−."""
    older = past_fits[0]
    latest = past_fits[-1]
    same_learner = older.learner_reg == latest.learner_reg == learner_reg
    if not same_learner or older.adversary_reg == latest.adversary_reg:
        return latest.weights
    factor = (adversary_reg - latest.adversary_reg) / (latest.adversary_reg - older.adversary_reg)
    return latest.weights + np.clip(factor, -1, 1) * (latest.weights - older.weights)


def _loss(loss: str | Loss | None, argument: str) -> Loss | None:
    if isinstance(loss, Loss | None):
        return loss
    return choose(NAMED_LOSSES, loss, argument)()
