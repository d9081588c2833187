"""Stage 2: the open settings of the game and of its baselines, and their file `tuning.json`."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from advgame.errors import InputError
from advgame.evaluation import tuning
from advgame.evaluation.baselines import TITLES, tune_baselines
from advgame.evaluation.tuning import Tuned
from advgame.files import checksum, write_json
from advgame.pipeline.prepare import Prepared
from advgame.pipeline.recipe import SolverOptions

TRIAL_OPTIONS = SolverOptions(tol=1e-3, max_steps=60)  # scores settle long before the certificate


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
            return cls(Tuned(**game), {name: Tuned(**entries[name]) for name in TITLES}, digest)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is damaged: delete it to tune again") from error


def tune(prepared: Prepared) -> Tuning:
    """Choose every method's settings on the folds of the training rows."""
    training = prepared.training
    trial_recipe = replace(prepared.recipe, options=TRIAL_OPTIONS)
    return Tuning(
        game=tuning.tune(trial_recipe, training.folds, prepared.objective, "the game"),
        baselines=tune_baselines(training, prepared.objective),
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
