"""The trained learners, as functions of the feature matrix."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from advgame.errors import InputError

Tensors = dict[str, np.ndarray]
DENSE = 5000  # features up to which a user's network may expect a plain tensor


@dataclass
class Scorer:
    """A learner's parameters. `kind` is "linear", "mlp", or the name of a user's class.

    A user's class scores through `function`, and `arguments` are those of its constructor.
    """

    kind: str
    tensors: Tensors
    n_features: int
    arguments: dict[str, Any] = field(default_factory=dict)
    function: Callable[[Any], np.ndarray] | None = None

    @classmethod
    def linear(cls, action: np.ndarray) -> "Scorer":
        """Take the weights followed by the bias."""
        return cls("linear", {"weight": action[:-1], "bias": action[-1:]}, len(action) - 1)

    def __call__(self, x: Any) -> np.ndarray:
        """Return one score a row."""
        own = self.tensors
        if self.kind == "linear":
            return x @ own["weight"] + own["bias"][0]
        if self.kind == "mlp":
            hidden = np.tanh(x @ own["net.0.weight"].T + own["net.0.bias"])
            return hidden @ own["net.2.weight"][0] + own["net.2.bias"][0]
        if self.function is None:
            raise InputError(
                f"the model was trained with your class {self.kind}, and a model file runs no "
                "code: pass the class as `learner` or --learner"
            )
        return self.function(x)

    @cached_property
    def slopes(self) -> np.ndarray:
        """The weights. For a network, what each feature does to the score all by itself."""
        if self.kind == "linear":
            return self.tensors["weight"]
        units = sparse.eye_array(self.n_features + 1, self.n_features, format="csr")
        scores = self(units.toarray() if self.n_features <= DENSE else units)
        return scores[:-1] - scores[-1]
