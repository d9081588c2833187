"""Stage 2: the open settings of the game and of its baselines, and their file `tuning.json`."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from advgame.data.options import Notes
from advgame.errors import InputError
from advgame.evaluation import tuning
from advgame.evaluation.baselines.lineup import BASELINES, begin_tuning
from advgame.evaluation.tuning import TrialLog, Tuned
from advgame.files import checksum, write_json
from advgame.pipeline.prepare import Prepared
from advgame.pipeline.recipe import Recipe, SolverOptions
from advgame.progress import progress
from advgame.training.folder import Folder
from advgame.workers import Workers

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


def tune_game(prepared: Prepared, folder: Folder, workers: Workers, notes: Notes) -> Tuning:
    """Choose the game's settings on the folds of the sample, unless the run has done so."""
    if prepared.is_sampled:
        notes.say(f"Settings are tuned on a sample: {prepared.sample.data.describe()}")
    if folder.tuning.exists():
        return _stored(prepared, folder.tuning)
    recipe = for_trials(prepared.recipe)
    folds = []
    if recipe.ladders():
        prepared.sample.encode_folds_(workers)
        folds = prepared.sample.folds
    log = _log(prepared, folder, "game")
    n_expected = tuning.expected_trials(recipe)
    with progress(None, "Tuning", "trials", n_expected) as bar:

        def count_trial() -> None:
            bar.update(1 if bar.n < n_expected else 0)

        game = tuning.tune(recipe, folds, prepared.objective, workers, log, count_trial)
    return _kept(Tuning(game, {}, prepared.digest), folder)


def begin_tuning_baselines(
    chosen: Tuning, prepared: Prepared, folder: Folder, workers: Workers
) -> Callable[[], dict[str, Tuned]]:
    """Choose their settings too, unless the run has done so. Return a function that waits."""
    if chosen.baselines or not prepared.wants_baselines:
        return lambda: chosen.baselines
    logs = partial(_log, prepared, folder)
    wait = begin_tuning(prepared.sample, prepared.objective, workers, logs)
    return lambda: _kept(replace(chosen, baselines=wait()), folder).baselines


def _log(prepared: Prepared, folder: Folder, method: str) -> TrialLog:
    return TrialLog(folder.trials_of(method).resolve(), prepared.digest)


def _kept(chosen: Tuning, folder: Folder) -> Tuning:
    chosen.write(folder.tuning)
    for method in ("game", *chosen.baselines):  # the file has their trials now
        folder.trials_of(method).unlink(missing_ok=True)
    return chosen


def _stored(prepared: Prepared, path: Path) -> Tuning:
    stored = Tuning.read(path)
    if stored.digest != prepared.digest:
        raise InputError(
            f"the data or the settings have changed since {path} was written: start a new run"
        )
    return stored
