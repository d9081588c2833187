"""Stage 2: the open settings of the game and of its baselines, and their file `tuning.json`."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from advgame.errors import InputError
from advgame.evaluation import tuning
from advgame.evaluation.baselines.lineup import BASELINES, tune_baselines
from advgame.evaluation.tuning import Tuned
from advgame.files import checksum, write_json
from advgame.pipeline.prepare import Prepared
from advgame.pipeline.recipe import Recipe, SolverOptions

MAX_TRIAL_STEPS = 60


@dataclass(frozen=True)
class Tuning:
    """What tuning chose, and the `digest` of the `Prepared` that it chose for."""

    game: Tuned
    baselines: dict[str, Tuned]
    digest: str | None

    def write(self, path: Path) -> None:
        game = asdict(self.game) | {"digest": self.digest}
        baselines = {name: asdict(tuned) for name, tuned in self.baselines.items()}
        entries = {"game": game} | baselines
        game["checksum"] = checksum(entries)
        write_json(path, entries)

    @classmethod
    def read(cls, path: Path) -> "Tuning":
        try:
            entries = json.loads(path.read_bytes())
            game = entries["game"]
            stored_checksum = game.pop("checksum", None)
            if "digest" in game and stored_checksum != checksum(entries):
                raise ValueError("the checksum does not match")
            digest = game.pop("digest", None)  # a run of format 1 has neither
            baselines = {name: Tuned(**entries[name]) for name in BASELINES if name in entries}
            return cls(Tuned(**game), baselines, digest)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is damaged: delete it to tune again") from error


def for_trials(recipe: Recipe) -> Recipe:
    """Return the recipe that solves only as far as it takes to compare settings."""
    options = SolverOptions(tol=recipe.threat.trial_tol, max_steps=MAX_TRIAL_STEPS)
    return replace(recipe, options=options)


def tune(prepared: Prepared) -> Tuning:
    """Choose every method's settings on the folds of the training rows."""
    training = prepared.training
    return Tuning(
        game=tuning.tune(
            for_trials(prepared.recipe), training.folds, prepared.objective, "the game"
        ),
        baselines=tune_baselines(training, prepared.objective) if prepared.wants_baselines else {},
        digest=prepared.digest,
    )


def stored_tuning(prepared: Prepared, path: Path) -> Tuning:
    """Return the tuning that a run has stored, if it is still the same run."""
    stored = Tuning.read(path)
    if stored.digest != prepared.digest:
        raise InputError(
            f"the data or the settings have changed since {path} was written: start a new run"
        )
    return stored
