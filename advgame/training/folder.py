"""A run's folder."""

import os
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from advgame.errors import InputError
from advgame.files import write_bytes
from advgame.filter.file import NAME
from advgame.spreadsheet import write_table

RUNS = Path("runs")
INHERITED = "ADVGAME_RUN"  # tells the processes that Lightning starts where the run is
FREE_KEYS = ("resume", "output_dir", "max_steps", "trainer")  # these may change on resuming


@dataclass(frozen=True)
class Folder:
    """Names the files of one run."""

    path: Path

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    @property
    def checkpoint(self) -> Path:
        return self.path / "last.ckpt"

    @property
    def result(self) -> Path:
        return self.path / "result.json"

    @property
    def tensorboard(self) -> Path:
        return self.path / "tensorboard"

    @property
    def model(self) -> Path:
        return self.path / NAME

    @property
    def tuning(self) -> Path:
        return self.path / "tuning.json"

    def write_left_out(self, left_out: dict[str, list[str]]) -> None:
        """List every file, row and column that the run does not use."""
        if left_out:
            rows = ((name, reason) for reason, names in left_out.items() for name in names)
            write_table(self.path / "left_out.csv", [("id", "reason"), *rows])

    def stored_settings(self) -> dict[str, Any]:
        """Return the config that the run was begun with."""
        return yaml.safe_load(self.config.read_bytes())


def baseline_file(model: Path, name: str) -> Path:
    """Return where a run keeps one of the baselines of its model."""
    return model.parent / "baselines" / f"{name}.safetensors"


def begin(config: Any, first: bool = True) -> Folder:
    """Claim a folder for a new run, and store its config there. Only the `first` process does."""
    if not first:
        return Folder(Path(config.output_dir or os.environ.get(INHERITED, RUNS)).expanduser())
    if config.output_dir is None:
        folder = Folder(_fresh_directory())
    else:
        folder = Folder(Path(config.output_dir).expanduser())
        check_vacant(config)
    settings = asdict(replace(config, output_dir=str(folder.path)))
    write_bytes(
        folder.config, yaml.safe_dump(settings, sort_keys=False, allow_unicode=True).encode()
    )
    os.environ[INHERITED] = str(folder.path)
    return folder


def check_vacant(config: Any) -> None:
    """Refuse an `output_dir` that holds the files of another run."""
    if config.output_dir is not None:
        folder = Folder(Path(config.output_dir).expanduser())
        if any(
            path.exists()
            for path in (folder.config, folder.checkpoint, folder.result, folder.model)
        ):
            raise InputError(
                f"{folder.path} holds an earlier run: give another output_dir, or resume=true"
            )


def reopen(config: Any, settings_typed: bool) -> tuple[Folder, dict[str, Any]]:
    """Find the run to resume, and return its settings with the free keys taken from `config`.

    Without an `output_dir`, that is the latest run. If the user typed any settings, they must be
    those of the run.
    """
    asked = asdict(config)
    if config.output_dir is None:
        paths = sorted(RUNS.glob("*/config.yaml"), key=lambda p: p.stat().st_mtime, reverse=True)
        folders = [Folder(path.parent) for path in paths]
    else:
        folders = [Folder(Path(config.output_dir).expanduser())]
    if not folders or not folders[0].config.is_file():
        raise InputError(f"resume=true, but {config.output_dir or RUNS} holds no run")
    for folder in folders:
        if not settings_typed or not _differences(folder.stored_settings(), asked):
            free = {key: asked[key] for key in FREE_KEYS if asked[key] is not None}
            return folder, folder.stored_settings() | free
    changed = ", ".join(_differences(folders[0].stored_settings(), asked))
    raise InputError(
        f"the run in {folders[0].path} has other settings for {changed}: give all of its settings, "
        "or none"
    )


def _differences(stored: dict[str, Any], asked: dict[str, Any]) -> list[str]:
    return [key for key in stored if key not in FREE_KEYS and stored[key] != asked.get(key)]


def _fresh_directory() -> Path:
    stamp = datetime.now().strftime("%Y-%m-%d_%H-%M-%S")
    for number in count(1):
        path = RUNS / (stamp if number == 1 else f"{stamp}_{number}")
        try:
            path.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return path
