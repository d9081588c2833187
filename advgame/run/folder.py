"""A run's folder: the names of its files, and how a run claims one or finds its own again."""

import os
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from advgame.data.corrections import store
from advgame.data.corrections.migration import EARLIER_FILE
from advgame.data.options import RunLog
from advgame.data.stored_texts import messages_file
from advgame.errors import InputError
from advgame.filter.file import NAME
from advgame.run.config import Config
from advgame.run.config_file import StoredConfig, read_config, write_config
from advgame.system.files import write_json
from advgame.system.spreadsheet import write_table

RUNS = Path("runs")
FOLDER_VARIABLE = "ADVGAME_RUN"  # tells the processes that Lightning starts where the run is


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
    def weights(self) -> Path:
        return self.path / "learner.safetensors"

    @property
    def tuning(self) -> Path:
        return self.path / "tuning.json"

    @property
    def fits(self) -> Path:
        return self.path / "fits"

    @property
    def messages(self) -> Path:
        return self.messages_of(rank=0)

    def messages_of(self, rank: int) -> Path:
        return messages_file(self.path, rank)

    def remove_messages_from(self, rank: int) -> None:
        """Delete the shares that a run on more ranks has left."""
        while self.messages_of(rank).exists():
            self.messages_of(rank).unlink()
            rank += 1

    @property
    def corrections(self) -> Path:
        return self.path / store.NAME

    @property
    def previous_model(self) -> Path:
        return self.path / f"previous-{NAME}"

    def has_corrections(self) -> bool:
        if (self.path / EARLIER_FILE).exists():
            return True
        if not self.corrections.exists():
            return False
        with closing(store.CorrectionStore(self.path)) as corrections:
            return any(corrections.corrections())

    @property
    def lock(self) -> Path:
        return self.path / "learn.lock"

    def baseline(self, name: str) -> Path:
        return self.path / "baselines" / f"{name}.safetensors"

    def remove_report(self) -> None:
        """Delete what speaks of a model that has been replaced."""
        for file in (self.path / "report.html", self.path / "report.json"):
            file.unlink(missing_ok=True)

    def write_result(self, content: dict[str, Any]) -> None:
        write_json(self.result, content, private=True)  # its log names rows

    def write_lists(self, log: RunLog) -> None:
        """List every column's role, and every file, row and column that the run does not use."""
        if log.roles:
            write_table(self.path / "columns.csv", [("column", "role"), *log.roles.items()])
        if log.left_out:
            rows = ((name, reason) for reason, names in log.left_out.items() for name in names)
            write_table(self.path / "left_out.csv", [("id", "reason"), *rows], private=True)


def check_vacant(config: Config) -> None:
    """Refuse an `output_dir` that holds the files of another run."""
    if config.output_dir is None:
        return
    folder = _named(config.output_dir)
    files = (folder.config, folder.checkpoint, folder.result, folder.model, folder.messages)
    if any(file.exists() for file in files) or folder.has_corrections():
        remedy = "add mail by advgame learn" if folder.has_corrections() else "resume=true"
        raise InputError(
            f"{folder.path} holds an earlier run: give another output_dir, or {remedy}"
        )


def begin(config: Config, on_minibatches: bool) -> Folder:
    """Claim a folder for a new run, and store its config there."""
    check_vacant(config)
    folder = _dated_folder() if config.output_dir is None else _named(config.output_dir)
    write_config(folder.config, replace(config, output_dir=str(folder.path)), on_minibatches)
    os.environ[FOLDER_VARIABLE] = str(folder.path)
    return folder


def join(config: Config) -> Folder:
    """Return the folder that the run's first process has claimed."""
    return _named(config.output_dir or os.environ.get(FOLDER_VARIABLE, str(RUNS)))


def reopen(asked: Config, has_typed_settings: bool) -> tuple[Folder, StoredConfig]:
    """Find the run to resume. Without an `output_dir`, that is the latest one that fits.

    If the user typed any settings, they must be those of the run.
    """
    if asked.output_dir is None:
        configs = sorted(RUNS.glob("*/config.yaml"), key=os.path.getmtime, reverse=True)
        folders = [Folder(config.parent) for config in configs]
    else:
        folders = [_named(asked.output_dir)]
    if not folders or not folders[0].config.is_file():
        raise InputError(f"resume=true, but {asked.output_dir or RUNS} holds no run")
    for folder in folders:
        stored = read_config(folder.config)
        if not has_typed_settings or not stored.differences(asked):
            return folder, stored
    changed = ", ".join(read_config(folders[0].config).differences(asked))
    raise InputError(
        f"the run in {folders[0].path} has other settings for {changed}: give all of its settings, "
        "or none"
    )


def _named(output_dir: str) -> Folder:
    return Folder(Path(output_dir).expanduser())


def _dated_folder() -> Folder:
    """Make a new folder under `RUNS`. Creating it is what claims it, if runs start together."""
    stamp = datetime.now().strftime("%Y-%m-%d_%H-%M-%S")
    attempt = 1
    while True:
        path = RUNS / (stamp if attempt == 1 else f"{stamp}_{attempt}")
        try:
            path.mkdir(parents=True)
        except FileExistsError:
            attempt += 1
        else:
            return Folder(path)
