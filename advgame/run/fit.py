"""From rows in memory to a filter."""

from collections.abc import Mapping
from tempfile import TemporaryDirectory
from typing import Any

from advgame.data.given import GivenRows
from advgame.filter.model import Filter
from advgame.run.in_memory import InMemoryInputs
from advgame.run.overrides import configure, with_adversary
from advgame.run.train import run_job


def fit(
    rows: Any, labels: Any, *overrides: str, learner: Any = None, adversary: Any = None
) -> Filter:
    """Train a filter on rows in memory, as `advgame train` does on files.

    Args:
        rows: A list of texts, a list of raw messages as bytes, a data frame, a list of
            dictionaries, an array, or a SciPy sparse matrix. A frame may be of pandas, Polars
            or Arrow.
        labels: One for each row: booleans, 0 and 1, or names such as "spam" and "ham". For a data
            frame, also the name of its column of labels.
        *overrides: Settings of `advgame train`, such as "target_fpr=0.005". Without "output_dir=",
            no baselines are trained and no files are left.
        learner: A `Learner` or any other torch module. The features are chosen from the rows, so
            give a class or a function that takes `n_features`, or an instance with lazy layers.
            An instance is copied, and stays untrained.
        adversary: An `Adversary`, in any of the same forms. Or a dictionary of the `adversary.*`
            keys, such as "columns" and "change".

    Raises:
        InputError: The rows or the settings are wrong, or unclear.
        RuntimeError: The solver fell short.
    """
    for override in overrides:
        if not isinstance(override, str):
            raise TypeError("settings are strings: pass players as learner= and adversary=")
    keys = adversary if isinstance(adversary, Mapping) else {}
    player = None if isinstance(adversary, Mapping) else adversary
    given = InMemoryInputs(GivenRows(rows, labels), learner, player)
    with TemporaryDirectory() as folder:
        if not any(override.lstrip("+").startswith("output_dir=") for override in overrides):
            overrides = ("baselines=false", f"output_dir={folder}", *overrides)
        outcome = run_job(with_adversary(configure("train", overrides), keys), overrides, given)
    if outcome.result.status == "interrupted":
        raise KeyboardInterrupt
    if outcome.model is None:
        raise RuntimeError(f"the fit ended as {outcome.result.status}: {outcome.result.reason}")
    return outcome.model
