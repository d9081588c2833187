"""Networks as scorers. An attack on them is a search, and so a heuristic."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from advgame.attacks.attack import Attack
from advgame.attacks.search import Network, searched_rows
from advgame.errors import InputError
from advgame.filter.members.scorer import Scorer

SEARCH_ROUNDS = 4  # more than in training
PROBE_OUTLIER = 10  # in standard deviations
PROBE_RTOL = 1e-6
PROBE_ATOL = 1e-9


class NetworkScorer(Scorer):
    """A scorer that is attacked along each row's own gradients."""

    @abstractmethod
    def gradients(self, x: np.ndarray) -> np.ndarray:
        """Return the gradient of each row's score."""

    def attacked(self, x: Any, attack: Attack, budget: int) -> Any:
        return searched_rows(self, x, attack, budget, self.slopes, SEARCH_ROUNDS)


class MLPScorer(NetworkScorer):
    """One hidden layer of tanh units. The tensors have the names of `MLPLearner`'s layers."""

    kind = "mlp"

    def __call__(self, x: Any) -> np.ndarray:
        return self._hidden(x) @ self.tensors["net.2.weight"][0] + self.tensors["net.2.bias"][0]

    def gradients(self, x: np.ndarray) -> np.ndarray:
        unit_slopes = (1 - self._hidden(x) ** 2) * self.tensors["net.2.weight"][0]
        return unit_slopes @ self.tensors["net.0.weight"]

    def _hidden(self, x: Any) -> np.ndarray:
        return np.tanh(x @ self.tensors["net.0.weight"].T + self.tensors["net.0.bias"])


@dataclass(eq=False)
class CustomScorer(NetworkScorer):
    """A user's `Learner`, which scores only after `attach`.

    `details` has its "class" by name, its constructor's plain "arguments", and if it is built of
    torch's own layers alone, those as "layers". The "probe" is what it made of a few fixed rows.
    """

    kind = "custom"
    network: Network | None = None

    def attach(self, learner: Any) -> None:
        """Rebuild the learner. `learner` is as for `load`."""
        from advgame.filter.custom.restore import restored  # only this scorer needs torch

        self.network = restored(learner, self.details, self.tensors)
        scores = self.probe()  # which fails now if the class does not fit
        expected = self.details.get("probe")
        if expected is not None and not np.allclose(scores, expected, PROBE_RTOL, PROBE_ATOL):
            raise InputError(
                f"{self.details['class']} scores otherwise than when it was trained: pass an "
                "instance with the same arguments and code as then"
            )

    def probe(self) -> np.ndarray:
        """Score fixed rows, which show a difference that the tensors' shapes do not."""
        waves = np.sin(np.arange(1, self.encoder.n_features + 1))
        small = waves / np.sqrt(len(waves))  # which saturates no unit
        rows = np.stack([small, np.abs(small), waves > 0, PROBE_OUTLIER * waves])
        return np.nan_to_num(self(rows))

    def __call__(self, x: Any) -> np.ndarray:
        assert self.network is not None
        return self.network(x)

    def gradients(self, x: np.ndarray) -> np.ndarray:
        assert self.network is not None
        return self.network.gradients(x)
