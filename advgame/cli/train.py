"""`advgame train`."""

from collections.abc import Sequence

from omegaconf import DictConfig

from advgame.cli.hydra_app import FellShort, launch
from advgame.cli.main import FELL_SHORT, INTERRUPTED
from advgame.system.memory import configure_gc, freeze_new_imports
from advgame.system.terminal import show


def run(arguments: Sequence[str]) -> int:
    return launch("train", _job, arguments)


def _job(config: DictConfig, overrides: list[str]) -> None:
    configure_gc()
    from advgame.cli.summary import summarise
    from advgame.run.in_memory import InMemoryInputs
    from advgame.run.train import run_job  # --help and mistyped keys need not wait for torch

    freeze_new_imports()
    outcome = run_job(config, overrides, InMemoryInputs())
    if outcome.is_first_process:
        show(summarise(outcome.record, outcome.folder))
    if not outcome.result.succeeded:
        raise FellShort(INTERRUPTED if outcome.result.status == "interrupted" else FELL_SHORT)
