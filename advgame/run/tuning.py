"""The settings that a run's tuning has chosen, and their file `tuning.json`."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from advgame.data.options import RunLog
from advgame.errors import InputError
from advgame.methods.baselines.lineup import BASELINES
from advgame.methods.problem import Fold
from advgame.run.calibrate import plain_members
from advgame.run.filter_score import FilterScore
from advgame.run.prepare import Prepared
from advgame.run.search import Tuned, expected_trials, tune
from advgame.run.store import FitStore
from advgame.system.files import checksum, write_json
from advgame.system.progress import progress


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


def tune_game(prepared: Prepared, path: Path | None, store: FitStore, log: RunLog) -> Tuning:
    """Choose the game's settings on the folds of the sample, unless `path` has them."""
    if prepared.is_sampled:
        log.say(f"Settings are tuned on a sample: {prepared.sample.data.describe()}")
    if path is not None and path.exists():
        stored = Tuning.read(path)
        if stored.digest != prepared.digest:
            raise InputError(
                f"the data or the settings have changed since {path} was written: start a new run"
            )
        return stored
    method = prepared.method
    grids = method.search_space() | prepared.shares.grids
    folds = prepared.sample.folds(store.workers) if grids else []
    n_expected = expected_trials(grids)
    with progress(None, "Tuning", "trials", n_expected) as bar:

        def count_trial() -> None:
            bar.update(1 if bar.n < n_expected else 0)

        store.prefetch(method.for_trials(), [fold.problem for fold in folds])
        score = _filter_score(prepared, folds, store)
        game = tune(method, folds, prepared.objective, store, count_trial, filter_score=score)
    tuning = Tuning(game, {}, prepared.digest)
    if path is not None:
        tuning.write(path)
    return tuning


def _filter_score(prepared: Prepared, folds: list[Fold], store: FitStore) -> FilterScore | None:
    """Judge all members together if there are shares to weigh, and each fold can show them."""
    shares = prepared.shares
    has_words = bool(prepared.sample.encoder.vocabulary)
    can_judge = all(
        fold.has_both_classes and bool(fold.problem.encoder.vocabulary) == has_words
        for fold in folds
    )
    if not (shares.settings() and folds and can_judge):
        return None
    plain = plain_members(shares, [fold.problem for fold in folds], store)
    return FilterScore(shares, folds, plain, prepared.objective, store.workers)
